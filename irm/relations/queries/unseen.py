"""Telling a name that is new from one that is mistyped."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from irm.errors import InputError
from irm.relations.listing import some
from irm.remarks import remark
from irm.tables.grid import texts_of
from irm.tables.table import header_key

#: Shorter names are not checked, since many real ones differ by one letter.
_SHORTEST = 4


def admit_unseen(places: Mapping[str, str], known: Iterable[str], new: Any, owner: str) -> None:
    """Refuse a name that looks like a slip for a known one, unless `new` lists it.

    `places` says where each unseen name stands.
    """
    declared = set(texts_of(new))
    doubtful = [name for name in places if name not in declared]
    for name, meant in _slips(doubtful, known).items():
        raise InputError(
            f"{places[name]}: {owner} has no node {name!r}. Did you mean {meant!r}? If it is a new "
            f"one, add --new {name!r} (in Python, new=[{name!r}])."
        )
    if doubtful:
        remark(f"Taken as new, since {owner} has not seen them: {some(sorted(doubtful), 20)}.")


def _slips(names: list[str], known: Iterable[str]) -> dict[str, str]:
    """Names that differ from a known one only in case, punctuation or padding with zeros, or from
    exactly one by a letter. Another number, or a likeness to several, marks the next of a series.
    """
    if not names:
        return {}
    by_form, numbers = defaultdict(set), {_numbers(name) for name in names}
    for name in names:
        for form in _forms(name):
            by_form[form].add(name)
    alike: dict[str, list[str]] = defaultdict(list)
    for other in known:
        if _numbers(other) in numbers:
            for name in set().union(*(by_form.get(form, ()) for form in _forms(other))):
                alike[name] += [other] * (_numbers(name) == _numbers(other))
    slips = {}
    for name in names:
        same = [other for other in alike[name] if _key(other) == _key(name)]
        if same or len(alike[name]) == 1:
            slips[name] = (same or alike[name])[0]
    return slips


def _numbers(name: str) -> tuple[str, ...]:
    return tuple(digits.lstrip("0") for digits in re.findall(r"\d+", name.removesuffix(".0")))


def _key(name: str) -> str:
    return header_key(re.sub(r"(?<!\d)0+(?=\d)", "", name.removesuffix(".0")))


def _forms(name: str) -> set[str]:
    """Variants of a name. Two names share one if a letter was added, left out, changed or moved."""
    key = _key(name)
    letters = [place for place, letter in enumerate(key) if letter.isalpha()]
    shorter = (key[:place] + key[place + 1 :] for place in letters)
    return {key, *(shorter if len(letters) >= _SHORTEST else ())}
