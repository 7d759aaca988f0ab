"""What each column of a table of trials says, and the words that its cells may use."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from irm.errors import InputError
from irm.tables.groups import PARTICIPANT
from irm.tables.table import Table, header_key
from irm.theories.entities import Entities
from irm.theories.model import TRIAL, Atom, LogicalTheory, Predicate

TRUTH = dict.fromkeys(["yes", "y", "true", "on", "1", "1.0", "1,0", "+", "x", "✓"], True)
TRUTH |= dict.fromkeys(["no", "n", "false", "off", "0", "0.0", "0,0", "-", "−", "–"], False)
TRUTH |= {"active": True, "present": True, "inactive": False, "silent": False, "absent": False}
UNKNOWN = frozenset({"?", "na", "n/a", "#n/a", "nan"})
_NOTHING = frozenset({"", "-", "−", "–", "none", "nothing"})
_SEPARATOR = re.compile(r"[,;+&]|\sand\s")
_CODE = re.compile(r"\w{1,2}|\w*\d\w*")
_ROLES = {
    "label": ("trial", "trial number"),
    "times": ("times", "count", "repeat", "repeats"),
    "condition": ("condition",),
    "note": ("note", "notes", "comment", "comments", "remark", "remarks", "description"),
}


@dataclass(frozen=True)
class Column:
    header: str
    predicate: Predicate
    #: None where the cell, or a column named after the type, supplies the entity.
    arguments: tuple[str | None, ...]


@dataclass(frozen=True)
class ColumnPlan:
    columns: list[Column] = field(default_factory=list)
    #: By type, the column that says which entity of it each row is about.
    subjects: dict[str, str] = field(default_factory=dict)
    #: The header of each of the columns label, times, condition and note.
    roles: dict[str, str] = field(default_factory=dict)
    #: Columns that only go along with the predictions.
    carried: list[str] = field(default_factory=list)


def grouping_columns(table: Table, theory: LogicalTheory) -> dict[str, str]:
    """The headers for participant and condition. A theory may need "subject" for itself."""
    own = [*theory.ontology.types, *theory.causal]
    own += [alias for predicate in theory.causal.values() for alias in predicate.columns]
    names = [name for name in PARTICIPANT if header_key(name) not in map(header_key, own)]
    found = {"participant": table.find(*names), "condition": table.find("condition")}
    return {role: header for role, header in found.items() if header is not None}


def read_layout(table: Table, theory: LogicalTheory, entities: Entities) -> ColumnPlan:
    layout, strangers = ColumnPlan(), []
    names = {header_key(alias): p for p in theory.causal.values() for alias in p.columns}
    names |= {header_key(name): predicate for name, predicate in theory.causal.items()}
    roles = {header_key(alias): role for role, aliases in _ROLES.items() for alias in aliases}
    types = {header_key(name): name for name in theory.ontology.types if name != TRIAL}
    participant = grouping_columns(table, theory).get("participant")
    for header in (header for header in table.header if header != participant):
        key, atom = header_key(header), Atom.parse(header)
        if atom and atom.arguments and header_key(atom.predicate) in names:
            predicate = names[header_key(atom.predicate)]
            layout.columns.append(_column(header, predicate, atom.arguments, entities))
        elif key in names:
            layout.columns.append(_column(header, names[key], (), entities))
        elif key in roles:
            if layout.roles.setdefault(roles[key], header) != header and roles[key] != "note":
                raise InputError(f"{header!r} and {layout.roles[roles[key]]!r} say the same thing.")
        elif key in types:
            layout.subjects[types[key]] = header
        elif (table.frame[header] != "").any() or not re.fullmatch(r"column \d+", header):
            strangers.append(header)

    # A column named after an entity belongs to the one predicate that still lacks a column.
    unlisted = [p for p in theory.causal.values() if all(c.predicate != p for c in layout.columns)]
    for header in strangers:
        fitting = [p for p in unlisted if _takes(p, header, layout, entities)]
        truth = _truth_share(table.frame[header])
        if participant and not (fitting and truth > 0.5):
            layout.carried.append(header)
            continue
        if len(fitting) != 1 or truth < 1:
            raise InputError(
                f"the column {header!r} means nothing in the theory {theory.name}. Columns are "
                f"named {', '.join(theory.causal)}, trial, times, participant, condition or note, "
                "or after an entity, with only yes or no in them. Call it participant or "
                "condition to analyse its groups apart."
            )
        slots = [
            entities.implied(kind) or (None if kind in layout.subjects else header)
            for kind in fitting[0].types
        ]
        layout.columns.append(_column(header, fitting[0], [s or "_" for s in slots], entities))

    seen: dict[object, str] = {}
    for column in layout.columns:
        first = seen.setdefault((column.predicate.name, column.arguments), column.header)
        if first != column.header:
            raise InputError(f"the columns {first!r} and {column.header!r} say the same thing.")
    causes = {law.cause.predicate for law in theory.laws}
    if missing := causes - {column.predicate.name for column in layout.columns}:
        raise InputError(f"there is no column for {min(missing)}.")
    if not any(column.predicate.form for column in layout.columns):
        effects = [name for name, predicate in theory.causal.items() if predicate.form]
        raise InputError(f"there is no column for {' or '.join(effects)}.")
    return layout


def _truth_share(cells: Iterable[str]) -> float:
    fits = [cell.lower() in TRUTH or cell.lower() in UNKNOWN for cell in cells if cell]
    return sum(fits) / len(fits) if fits else 1.0


def _takes(predicate: Predicate, name: str, layout: ColumnPlan, entities: Entities) -> bool:
    """Whether this one name completes the predicate. Only a cause can bring a new entity."""
    unsaid = [k for k in predicate.types if not entities.implied(k) and k not in layout.subjects]
    if not unsaid:
        return name.casefold() in [(entities.implied(k) or "").casefold() for k in predicate.types]
    fits = entities.is_a(name, unsaid[0]) if entities.find(name) else predicate.form is None
    return len(unsaid) == 1 and fits


def _column(header: str, predicate: Predicate, given: Iterable[str], entities: Entities) -> Column:
    """`given` names all the arguments, or those that are not implied, with _ for an open one."""
    names, arguments = list(given), [entities.implied(kind) for kind in predicate.types]
    places = [place for place, implied in enumerate(arguments) if implied is None]
    if len(names) == len(arguments):
        places = list(range(len(arguments)))
    elif names and len(names) != len(places):
        raise InputError(
            f"the column {header!r} does not fit {predicate}. Write _ for an open place."
        )
    for place, name in zip(places, names, strict=False):
        if name != "_":
            arguments[place] = entities.resolve(name, predicate.types[place])
    return Column(header, predicate, tuple(arguments))


def _without_brackets(cell: str) -> str:
    """Experiment software logs a list as ["a","b"], and R as c("a", "b")."""
    listed = re.fullmatch(r"\[(.*)\]|c\((.*)\)", cell)
    if listed is None:
        return cell
    names = (name.strip(" \"'") for name in (listed[1] or listed[2] or "").split(","))
    return "".join(f"{name}," for name in names if name)


class NameLists:
    """Splits the cells of one column into names, and refuses those that read two ways."""

    def __init__(self, cells: Iterable[str], entities: Entities, per_atom: int) -> None:
        self.entities, self.per_atom = entities, per_atom
        distinct = set(map(_without_brackets, cells))
        self.binary = "0" in distinct and distinct <= {"0", "1"}
        self.separated = any(map(_SEPARATOR.search, distinct))
        self.alone = {piece.casefold() for cell in distinct for piece in self._pieces(cell)}
        self.letters = {word for piece in self.alone for word in piece.split() if len(word) == 1}

    @staticmethod
    def _pieces(cell: str) -> list[str]:
        return [" ".join(piece.split()) for piece in _SEPARATOR.split(cell) if piece.strip()]

    def split(self, cell: str) -> list[str]:
        cell = _without_brackets(cell)
        if cell.lower() in _NOTHING and not self.entities.find(cell):
            return []
        answer = self.binary or cell.lower() in ("yes", "no", "true", "false")
        if answer and not self.entities.find(cell):
            raise InputError(f"this column lists names, or none; {cell!r} is not one.")
        names = [name for piece in self._pieces(cell) for name in self._words(piece)]
        for name in names:
            if self._may_be_shorthand(name.casefold()) and not self.entities.find(name):
                raise InputError(
                    f"is {name!r} one name or several? Write {' '.join(name)!r}, or declare the "
                    "names with --entities."
                )
        if len(names) % self.per_atom:
            raise InputError(f"{cell!r} must give names in groups of {self.per_atom}.")
        return names

    def _may_be_shorthand(self, name: str) -> bool:
        """Like "ab" or "xyz": distinct letters that are, or are next to, one-letter names."""
        letters = set(name)
        if not (1 < len(letters) == len(name) and name.isalpha()):
            return False
        known = self.letters | set("abcd")
        return letters <= known | {chr(ord(letter) + 1) for letter in self.letters}

    def _words(self, piece: str) -> list[str]:
        words = piece.split()
        if len(words) == 1 or self.entities.find(piece):
            return [piece]
        if self.per_atom > 1 or all(map(self._is_name, words)):
            return words
        if self.separated and not any(word.casefold() in self.alone for word in words):
            return [piece]
        raise InputError(
            f"is {piece!r} one name or several? Put a + between names, or declare them with "
            "--entities."
        )

    def _is_name(self, word: str) -> bool:
        return bool(
            word.casefold() in self.alone or self.entities.find(word) or _CODE.fullmatch(word)
        )
