"""A mistyped keyword gets the nearest right one."""

import inspect
import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import wraps
from typing import Any, TypeVar, cast

from irm.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

#: What scikit-learn, networkx, PyMC and Stan call the same things.
_OTHER_NAMES = {
    "seed": ("random_state", "random_seed", "rng", "random"),
    "jobs": ("n_jobs", "cores", "threads", "workers", "processes", "n_threads"),
    "draws": ("samples", "n_samples", "num_samples", "n_iter", "niter", "iterations", "iter"),
    "max_sweeps": ("max_iter", "maxiter", "max_iterations"),
    "degree_corrected": ("deg_corr",),
    "value_column": ("weight", "weights"),
    "classes": ("k", "n_clusters", "n_classes", "clusters", "blocks"),
    "ax": ("axes", "axis"),
}


class UnknownKeyword(InputError, TypeError):
    """A `TypeError` too, as Python's own is."""


def nearest_keyword(word: str, keywords: Collection[str]) -> str | None:
    meanings = {other: own for own in keywords for other in (own, *_OTHER_NAMES.get(own, ()))}
    close = get_close_matches(word.lower(), meanings, 1, 0.7)
    return meanings[close[0]] if close else None


def _keywords(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    named = [p.name for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [name for name in named if name != "self"]


def suggesting(function: Function) -> Function:
    @wraps(function)
    def checked(*arguments: Any, **given: Any) -> Any:
        try:
            return function(*arguments, **given)
        except TypeError as error:
            refusal = re.match(r"(\S+)\(\) got an unexpected keyword argument '(\w+)'", str(error))
            if refusal is None or refusal[2] not in given:
                raise
            keywords, word = _keywords(function), refusal[2]
            if refusal[1] in ("read", "Reading.__init__"):  # to which the others are passed on
                from irm.api.read import read

                keywords += [name for name in _keywords(read) if name not in (*keywords, word)]
            near = nearest_keyword(word, keywords)
            hint = (
                f"Did you mean {near!r}?" if near else f"It has: {', '.join(keywords) or 'none'}."
            )
            raise UnknownKeyword(f"{function.__name__}() has no keyword {word!r}. {hint}") from None

    return cast(Function, checked)


def suggesting_methods(kind: Class) -> Class:
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if not name.startswith("_") and inspect.isfunction(inspect.getattr_static(kind, name)):
            setattr(kind, name, suggesting(method))
    return kind
