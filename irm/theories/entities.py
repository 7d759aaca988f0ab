"""The entities of one run: those that the theory or the user declares, and those met in trials."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from irm.errors import InputError
from irm.tables.grid import clean, text_of
from irm.theories.model import TRIAL, Ontology

MAX_ENTITIES = 5_000
#: In place of the names or the count of a type, it leaves the type open.
UNKNOWN_COUNT = "?"


def entity_names(kind: str, given: Any, key: str) -> tuple[str, ...]:
    """From a list, a comma list, or a count: 2 of Block are block1 and block2."""
    if isinstance(given, Integral):
        if not 1 <= int(given) <= MAX_ENTITIES:
            raise InputError(f"{key} must be from 1 to {MAX_ENTITIES:,}, not {given}.")
        return tuple(f"{kind.lower()}{number + 1}" for number in range(int(given)))
    listed = given.split(",") if isinstance(given, str) else given
    names = tuple(clean(text_of(name)) for name in listed) if isinstance(listed, Iterable) else ()
    if not 1 <= len({name.casefold() for name in names if name}) == len(names) <= MAX_ENTITIES:
        raise InputError(f"{key} must be a count, or from 1 to {MAX_ENTITIES:,} different names.")
    return names


class Entities:
    """Names by type. Letter case does not tell entities apart; the first spelling stays."""

    def __init__(self, ontology: Ontology, given: Mapping[str, Any] | None = None) -> None:
        self.ontology = ontology
        self.closed = ontology.declared()
        self._leaves = {name: ontology.leaves(name) for name in ontology.types}
        spellings = {name.casefold(): name for name in self._leaves if self._leaves[name] == [name]}
        for kind, names in (given or {}).items():
            leaf = spellings.get(kind.casefold()) or spellings.get(kind.casefold()[:-1])
            if leaf is None or leaf == TRIAL:
                known = ", ".join(name for name in spellings.values() if name != TRIAL)
                raise InputError(f"Entities can be given for {known}, but not for {kind!r}.")
            if isinstance(names, str) and names == UNKNOWN_COUNT:
                self.closed.pop(leaf, None)
            else:
                self.closed[leaf] = entity_names(leaf, names, f"The entities of {leaf}")
        self.closed.pop(TRIAL, None)
        self.by_type: dict[str, list[str]] = {}
        self._known: dict[str, tuple[str, str]] = {}
        for leaf, names in self.closed.items():
            for name in names:
                if found := self.find(name):
                    raise InputError(f"{name!r} cannot be both a {found[1]} and a {leaf}.")
                self._add(name, leaf)

    def _add(self, name: str, leaf: str) -> None:
        self._known[name.casefold()] = name, leaf
        self.by_type.setdefault(leaf, []).append(name)

    def add_nameless(self, leaf: str, total: int) -> list[str]:
        """At least one, and up to this total. No trial or fact can spell a name with a comma."""
        known = len(self.by_type.get(leaf, ()))
        names = [f"{leaf},{number}" for number in range(known, max(total, known + 1))]
        for name in names:
            self._add(name, leaf)
        return names

    def find(self, name: str) -> tuple[str, str] | None:
        """A known entity's spelling and type."""
        return self._known.get(name.casefold())

    def is_a(self, name: str, kind: str) -> bool:
        found = self.find(name)
        return found is not None and found[1] in self._leaves[kind]

    def of(self, kind: str) -> list[str]:
        return self.ontology.members(kind, self.by_type)

    def sort(self) -> None:
        """Put the names that the trials brought in order, with block2 before block10."""
        for leaf, names in self.by_type.items():
            if leaf not in self.closed:
                names.sort(key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name.lower()))

    def implied(self, kind: str) -> str | None:
        """The one entity that goes without saying: the theory has no room for another."""
        leaf, *others = self._leaves[kind]
        alone = (
            len(self.ontology.types[leaf].entities or ()) == len(self.by_type.get(leaf, ())) == 1
        )
        return self.by_type[leaf][0] if alone and not others else None

    def resolve(self, name: str, kind: str) -> str:
        """The entity of this name and type. It is made if the type is open."""
        if found := self.find(name):
            if found[1] not in self._leaves[kind]:
                raise InputError(f"{name!r} is a {found[1]}, but a {kind} is needed here.")
            return found[0]
        open_types = [leaf for leaf in self._leaves[kind] if leaf not in self.closed]
        if not open_types:
            raise InputError(
                f"there is no {kind} {name!r}, only {', '.join(self.of(kind)[:20])}. "
                f"Name yours with --entities {self._leaves[kind][0]}=..."
            )
        if len(open_types) > 1:
            raise InputError(f"{name!r} may be a {' or a '.join(open_types)}. Use --entities.")
        if len(self._known) >= MAX_ENTITIES:
            raise InputError(f"there are more than the limit of {MAX_ENTITIES:,} entities.")
        self._add(name, open_types[0])
        return name

    def __str__(self) -> str:
        return "; ".join(
            f"{kind} {', '.join(names)}" if len(names) <= 8 else f"{len(names)} of {kind}"
            for kind, names in self.by_type.items()
        )
