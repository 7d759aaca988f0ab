"""The scripts in `experiments/`: their names, their options, and loading them."""

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from irm.bundled import bundled
from irm.errors import InputError

# This makes each script a submodule of this one, so that a worker in another process can
# import the functions that a script hands out.
__path__ = [str(bundled("experiments"))]

# The chapter's order, then the lecture, then the longer analyses. Other scripts follow.
_ORDER = (
    *("figure3", "figure7", "figure9", "table1", "figure12", "figure13", "causal-support"),
    *("animals", "umls", "alyawarra", "nations", "learning-curves", "hidden-class"),
    "schema-transfer",
)


@dataclass(frozen=True)
class Option:
    name: str
    annotation: Any
    default: Any
    help: str


def in_order(names: list[str]) -> list[str]:
    return [name for name in _ORDER if name in names] + sorted(set(names) - set(_ORDER))


def _scripts() -> dict[str, Path]:
    return {path.stem.replace("_", "-"): path for path in Path(__path__[0]).glob("[!_.]*.py")}


def names() -> list[str]:
    return in_order(list(_scripts()))


def canonical(name: str) -> str:
    spelled = name.lower().replace("_", "-")
    if spelled not in _scripts():
        raise InputError(f"There is no experiment {name!r}. Choose from {', '.join(names())}.")
    return spelled


def summary(name: str) -> str:
    """The first line of the script's docstring, read without running the script."""
    return (ast.get_docstring(ast.parse(_scripts()[name].read_bytes())) or "").partition("\n")[0]


def load(name: str) -> Callable[..., Any]:
    """The script's `run`."""
    return import_module(f"{__name__}.{_scripts()[name].stem}").run


def options(name: str) -> list[Option]:
    """The keyword-only arguments of the script's `run`."""
    run = load(name)
    hints = get_type_hints(run, include_extras=True)
    found = []
    for key, parameter in inspect.signature(run).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            hint = hints[key]
            annotation, text = get_args(hint)[:2] if get_origin(hint) is Annotated else (hint, "")
            found.append(Option(key, annotation, parameter.default, text))
    return found
