"""Trials from a table, or from shorthand such as "ab+ ab+ a-"."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from irm.errors import InputError
from irm.tables import Table, read_table
from irm.tables.groups import filler_rows, remark_on_fillers
from irm.theories.columns import TRUTH, UNKNOWN, Column, ColumnPlan, NameLists, read_layout
from irm.theories.entities import Entities
from irm.theories.model import Atom, LogicalTheory

MAX_TRIALS = 10_000
_SHORTHAND = re.compile(r"(\d{0,6})([^\W\d_]*)([-+?−])")

#: A predicate with some of its arguments; None stands for every entity.
Pattern = tuple[str, tuple[str | None, ...]]


@dataclass
class Trial:
    #: Such as "trials.csv, line 7".
    where: str
    #: What happened, in short.
    text: str = ""
    #: The causal atoms that are true.
    present: set[Atom] = field(default_factory=set)
    #: The effects that were watched. Those not in `present` stayed off.
    watched: list[Pattern] = field(default_factory=list)
    #: The effects to predict.
    asked: list[Pattern] = field(default_factory=list)
    #: The cells of the columns that go along with its predictions.
    carried: dict[str, str] = field(default_factory=dict)


def trials_table(source: Any, theory: LogicalTheory) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_table(source.map(_joined), name="the trials")
    if isinstance(source, list | tuple):
        source = " ".join(map(str, source))
    elif not isinstance(source, str | os.PathLike):
        raise InputError('The trials must be a file, a DataFrame or shorthand such as "ab+ a-".')
    if isinstance(source, str) and not os.path.exists(source):
        words = source.replace(",", " ").split()
        matches = [match for word in words if (match := _SHORTHAND.fullmatch(word))]
        if words and len(matches) == len(words):
            return _shorthand_table(matches, theory)
        if matches:
            odd = next(word for word in words if not _SHORTHAND.fullmatch(word))
            raise InputError(f"{odd!r} is not a trial in shorthand, such as ab+, b- or 3a+.")
    table = read_table(source, spaces=False)
    if not len(table.frame):
        raise InputError(f"{table.name} has a header and no trials.")
    return table


def _joined(cell: Any) -> Any:
    if isinstance(cell, list | tuple | set):
        return "".join(f"{name}," for name in (sorted(cell) if isinstance(cell, set) else cell))
    return cell


def _shorthand_table(matches: list[re.Match[str]], theory: LogicalTheory) -> Table:
    entities = Entities(theory.ontology)
    unsaid = [[k for k in p.types if not entities.implied(k)] for p in theory.causal.values()]
    if list(map(len, unsaid)) != [1, 0]:
        raise InputError(f"Shorthand is for blocks on one detector; {theory.name} needs a table.")
    rows = [(" ".join(match[2]), match[3], match[1] or "1") for match in matches]
    table = read_table(pd.DataFrame(rows, columns=[*theory.causal, "times"]), name="the shorthand")
    table.body.lines[:] += 1
    return table


def read_trials(
    table: Table, theory: LogicalTheory, entities: Entities, whole: Table
) -> list[Trial]:
    """The trials of `table`, which is `whole` or one run in it. Adds to `entities`."""
    try:
        layout = read_layout(whole, theory, entities)
    except InputError as fault:
        raise InputError(f"{table.name}: {fault}") from None
    if label := layout.roles.get("label"):
        keys = table.frame[[label, *layout.subjects.values()]]
        again = (keys.duplicated() & (keys[label] != "")).to_numpy()
        if again.any():
            row = int(again.argmax())
            raise InputError(
                f"{table.where(row)}: trial {keys[label][row]} is listed again. Put each trial on "
                "one row, and tell runs apart in a participant or condition column."
            )
    reader = _RowReader(whole, layout, theory, entities)
    trials: list[Trial] = []
    times = table.numbers(layout.roles["times"], True) if "times" in layout.roles else None
    fillers = filler_rows(table, [column.header for column in layout.columns])
    # A blank list of effects says that none came about.
    fillers &= bool(layout.carried) and not all(
        column.header in reader.lists for column in layout.columns
    )
    remark_on_fillers(table, fillers)
    for row, cells in enumerate(table.frame.to_dict("records")):
        if fillers[row]:
            continue
        count = 1 if times is None or not cells[layout.roles["times"]] else times[row]
        if not (count >= 0 and count == int(count)):
            raise InputError(f"{table.where(row)}: {layout.roles['times']!r} needs a whole number.")
        if len(trials) + count > MAX_TRIALS:
            raise InputError(f"{table.where(row)}: more than the limit of {MAX_TRIALS:,} trials.")
        trials += [reader.read(cells, table.where(row))] * int(count)
    return trials


class _RowReader:
    def __init__(
        self, table: Table, layout: ColumnPlan, theory: LogicalTheory, entities: Entities
    ) -> None:
        self.layout, self.entities = layout, entities
        self.causes = {law.cause.predicate for law in theory.laws}
        self.lists = {
            column.header: NameLists(table.frame[column.header], entities, len(places))
            for column in layout.columns
            if (places := self._listed_places(column))
        }
        self.says_no = {
            column.header: any(
                TRUTH.get(c.lower()) is False for c in set(table.frame[column.header])
            )
            for column in layout.columns
        }

    def _listed_places(self, column: Column) -> list[int]:
        """The arguments that the cell must supply."""
        pairs = enumerate(zip(column.arguments, column.predicate.types, strict=True))
        return [i for i, (name, kind) in pairs if name is None and kind not in self.layout.subjects]

    def read(self, cells: dict[str, str], where: str) -> Trial:
        trial = Trial(where, carried={header: cells[header] for header in self.layout.carried})
        subjects = {}
        said: dict[bool, list[str]] = {False: [], True: []}
        try:
            for kind, header in self.layout.subjects.items():
                if not cells[header]:
                    raise InputError(f"it needs the name of a {kind}.")
                subjects[kind] = self.entities.resolve(cells[header], kind)
            for column in self.layout.columns:
                header = column.header
                pairs = zip(column.arguments, column.predicate.types, strict=True)
                arguments = tuple(name or subjects.get(kind) for name, kind in pairs)
                if words := self._cell(trial, column, arguments, cells[header]):
                    said[column.predicate.form is not None].append(words)
        except InputError as fault:
            raise InputError(f"{where}, column {header!r}: {fault}") from None
        opening = "".join(f"{name}: " for name in subjects.values())
        trial.text = f"{opening}{' + '.join(said[False]) or 'nothing'} -> {', '.join(said[True])}"
        return trial

    def _cell(
        self, trial: Trial, column: Column, arguments: tuple[str | None, ...], cell: str
    ) -> str:
        """Enter one cell into the trial, and put it into words."""
        predicate, listed = column.predicate, column.header in self.lists
        unknown = cell.lower() in UNKNOWN and not (listed and self.entities.find(cell))
        if not cell and not listed and predicate.form:
            if not self.says_no[column.header]:
                raise InputError("a blank may mean no or unknown. Write no or ?.")
            unknown = True
        if unknown:
            if predicate.name in self.causes or not predicate.form:
                raise InputError(
                    f"{predicate.name} is a cause, so it must be known on every trial."
                )
            trial.asked.append((predicate.name, arguments))
            return "?"
        if predicate.form:
            trial.watched.append((predicate.name, arguments))
        if not listed:
            truth = TRUTH.get(cell.lower() or "no")
            if truth is None:
                raise InputError(f"{cell!r} must be yes, no or ? (or 1 and 0, or + and -).")
            if truth:
                self._add(trial, column, arguments)
            return column.header if truth else f"not {column.header}" if predicate.form else ""
        names, places = self.lists[column.header].split(cell), self._listed_places(column)
        groups = []
        for first in range(0, len(names), len(places)):
            filled = list(arguments)
            for place, name in zip(places, names[first:], strict=False):
                filled[place] = self.entities.resolve(name, predicate.types[place])
            self._add(trial, column, tuple(filled))
            groups.append(" ".join(str(filled[place]) for place in places))
        words = " + ".join(groups)
        return f"{column.header} {words or 'none'}" if predicate.form else words

    @staticmethod
    def _add(trial: Trial, column: Column, arguments: tuple[Any, ...]) -> None:
        atom = column.predicate.atom(arguments)
        if atom is None:
            raise InputError(f"{Atom(column.predicate.name, arguments)} names one entity twice.")
        trial.present.add(atom)
