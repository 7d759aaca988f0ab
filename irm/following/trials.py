"""A table of trials: which object touched which, and whether it lit up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Ints
from irm.errors import InputError
from irm.relations.listing import counted, some
from irm.relations.readers.sources import frame_of_rows
from irm.relations.readers.table import titles
from irm.relations.readers.table.cells import from_the_header_on
from irm.remarks import remark
from irm.tables import Table, read_table
from irm.tables.grid import texts_of
from irm.tables.groups import PARTICIPANT, filler_rows, group_rows, remark_on_fillers
from irm.tables.margins import read_grid
from irm.tables.numbers import UNOBSERVED
from irm.tables.questions import Question
from irm.tables.table import header_key
from irm.theories.columns import TRUTH

MAX_OBJECTS = 200
MAX_TRIALS = 10_000
#: The value of a trial that only asks for a prediction, and the number of an untested object.
ASKED = UNSEEN = -1
_PLAIN = ("source", "target", "value")
_VALUE = ("value", "lit", "lit up", "lights", "light", "active", "activated", "outcome", "result")
_BACK = ("source lit", "value back", "lit back")
_OUTCOMES = TRUTH | {"lit": True, "dark": False, "unlit": False}
_PERSON = re.compile(r".*id|name|code|worker|user|person|ppt?|sub|child|respondent|learner")
_RUNS = ("condition", "session", "world", "game", "run")


@dataclass(frozen=True, eq=False)
class TrialRun:
    """One participant's trials."""

    rows: NDArray[np.intp]
    #: Source, target and value. Objects are numbered as they are first tested.
    tests: Ints
    #: Each object's name as text, and its id as it was given.
    names: list[str]
    ids: list[Any]
    #: The places of the first two trials that gave one pair different results.
    conflict: tuple[int, int] | None
    #: Whether each two tests are one touch, and so are both predicted before it.
    paired: bool = False


@dataclass(frozen=True, eq=False)
class TrialRows:
    """A table with two columns of objects."""

    table: Table
    #: The same rows and columns: a DataFrame's own values, or else text.
    given: pd.DataFrame
    ends: list[str]

    @cached_property
    def names(self) -> NDArray[np.object_]:
        return self.table.frame[self.ends].to_numpy(object)

    def only(self, which: NDArray[np.intp]) -> "TrialRows":
        table = Table(self.table.header, self.table.body.rows(which))
        return TrialRows(table, self.given.iloc[which], self.ends)

    def both_ways(self, value: str, back: str) -> "TrialRows":
        """Each row twice: the second has the ends exchanged, and the outcome `back`."""
        twice = self.only(np.repeat(np.arange(len(self.given)), 2))
        places = [self.table.header.index(name) for name in (*self.ends, value, back)]
        order = np.arange(len(self.table.header))
        order[places] = np.array(places)[[1, 0, 3, 2]]
        codes, given = twice.table.body.codes, twice.given.to_numpy(object, copy=True)
        codes[1::2], given[1::2] = codes[1::2, order], given[1::2, order]
        return replace(twice, given=pd.DataFrame(given, columns=self.given.columns).infer_objects())

    def values_of(self, columns: Sequence[str]) -> pd.DataFrame:
        places = [self.table.header.index(column) for column in columns]
        return self.given.iloc[:, places].set_axis(list(columns), axis=1).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Trials:
    rows: TrialRows
    #: The columns that tell the runs apart.
    by: list[str]
    runs: list[TrialRun]
    description: str
    #: The rows as given, if each holds both outcomes of a touch and so is two of `rows`.
    touches: pd.DataFrame | None = None


def read_rows(source: Any, columns: Any = None, value_column: str | None = None) -> TrialRows:
    table, given = _table(source)
    ends = [table.require(name) for name in _listed(columns)]
    if not ends:
        found = titles.named_ends(table.header) or titles.numbered_ends(table.header)
        ends = [table.header[place] for place in found or ()]
    if len(set(ends)) != 2 or len(ends) != 2:
        raise InputError(
            f"{table.name} needs two columns of objects, and has {some(table.header, 20)}. Head "
            "them source and target, or name them with --columns SOURCE,TARGET."
        )
    fillers = filler_rows(table, [*ends, *filter(None, [_outcome_column(table, value_column)])])
    remark_on_fillers(table, fillers)
    rows = TrialRows(table, given, ends).only(np.flatnonzero(~fillers))
    for faulty, fault in (
        ((rows.names == "").any(axis=1), "an object's name is blank"),
        (rows.names[:, 0] == rows.names[:, 1], "an object cannot be tested on itself"),
    ):
        if faulty.any():
            raise InputError(f"{rows.table.where(int(faulty.argmax()))}: {fault}.")
    return rows


def read_trials(
    source: Any,
    directed: bool,
    columns: Any = None,
    value_column: str | None = None,
    by: Any = None,
    back_column: str | None = None,
) -> Trials:
    rows = read_rows(source, columns, value_column)
    table = rows.table
    if not len(table.frame):
        raise InputError(f"{table.name} has a header and no trials.")
    value = _outcome_column(table, value_column)
    if value is None or value in rows.ends:
        raise InputError(
            f"{table.name} needs a column that says whether the target lit up. Head it value, or "
            f"name it with --value-column. Its columns: {some(table.header, 20)}."
        )
    people = [column for name in PARTICIPANT if (column := table.find(name))]
    people = [column for column in people if column not in rows.ends][:1]
    named = [name for name in _listed(by) if name.lower() != "none" or table.find(name)]
    apart = list(dict.fromkeys([*people, *map(table.require, named)]))
    if not people and not _listed(by):
        _check_one_person(rows)
    back, touches = table.require(back_column) if back_column else table.find(*_BACK), None
    if back in (value, *rows.ends):
        raise InputError(f"{table.name}: {back!r} cannot also say whether the source lit up.")
    if back is not None:
        _values(table, back)  # so that a bad cell is reported under its own column
        touches, rows = rows.given, rows.both_ways(value, back)
        table = rows.table
    values, ids = _values(table, value), rows.values_of(rows.ends).to_numpy(object)
    groups = group_rows(table, apart).values()
    runs = [replace(_run(rows, ids, values, own, directed), paired=bool(back)) for own in groups]
    _point_out(rows, apart, runs)
    arrow = "lights up" if directed else "goes with"
    description = (
        f"Read {len(values):,} trials of whether {rows.ends[0]!r} {arrow} {rows.ends[1]!r}, from "
        f"{value!r}"
        + f" and, the other way, {back!r}" * bool(back)
        + f", in {counted(len(runs), 'run')} by {some(apart)}" * bool(apart)
        + "."
    )
    return Trials(rows, apart, runs, description, touches)


def _outcome_column(table: Table, stated: str | None) -> str | None:
    return table.require(stated) if stated else table.find(*_VALUE, "target lit", "link", "linked")


def _check_one_person(rows: TrialRows) -> None:
    """One learner for two people would predict the second from the first one's trials."""
    for column in rows.table.header:
        cells = rows.table.frame[column]
        if column in rows.ends or not _PERSON.fullmatch(header_key(column)):
            continue
        stretches = (cells != cells.shift()).sum()
        if 1 < cells.nunique() <= len(cells) / 2 and (
            stretches == cells.nunique() or header_key(column) == "id"
        ):
            raise Question(
                f"{rows.table.name}: the column {column!r} holds {some(cells.unique(), 3)}.",
                ("each is a participant", {"by": column}),
                ("one learner has all the trials", {"by": "none"}),
            )


def _listed(names: Any) -> tuple[str, ...]:
    return texts_of(names.split(",") if isinstance(names, str) else names)


def _table(source: Any) -> tuple[Table, pd.DataFrame]:
    if isinstance(source, str | PathLike):
        grid = read_grid(source)
        if not grid.originals and _lacks_header(grid.row(0)):
            table = Table(_PLAIN[: grid.width], grid)
        else:
            table = read_table(
                source, header_rows=1 + max(len(grid) - len(from_the_header_on(grid)), 0)
            )
        return table, table.frame
    if not isinstance(source, pd.DataFrame):
        try:
            source = frame_of_rows([tuple(row) for row in source])
        except TypeError as error:
            raise InputError("Give a file, a DataFrame or a list of tuples.") from error
    if list(source.columns) in ([0, 1], [0, 1, 2]):
        source = source.set_axis(_PLAIN[: source.shape[1]], axis=1)
    table = read_table(source, name="the trials")
    return table, source.iloc[:, source.shape[1] - len(table.header) :]


def _lacks_header(first: list[str]) -> bool:
    if titles.named_ends(first):
        return False
    if len(first) == 2:
        return not (titles.numbered_ends(first) and len(first[0]) > 4)
    outcome = first[-1].lower()
    return len(first) == 3 and outcome not in _VALUE and (outcome in _OUTCOMES or outcome == "?")


def _values(table: Table, column: str) -> Ints:
    cells = table.frame[column].str.lower()
    values = cells.map(dict.fromkeys(UNOBSERVED - {"none"}, ASKED) | _OUTCOMES)
    if values.isna().any():
        row = int(values.isna().argmax())
        raise InputError(
            f"{table.where(row)}: {table.frame[column][row]!r} in {column!r} must be 1, 0 or ? "
            "(or yes and no, or + and -)."
        )
    if (cells == "").any() and cells.isin(("x", "✓")).any() and not (values == 0).any():
        where = table.where(int((cells == "").argmax()))
        raise InputError(f"{where}: a blank beside ticks may mean no or unknown. Write no or ?.")
    return np.asarray(values.to_numpy(np.int64))


def _run(
    rows: TrialRows, ids: NDArray[Any], values: Ints, own: NDArray[np.intp], directed: bool
) -> TrialRun:
    if len(own) > MAX_TRIALS:
        where = rows.table.where(own[MAX_TRIALS])
        raise InputError(f"{where}: more than the limit of {MAX_TRIALS:,} trials in one run.")
    numbers: dict[str, int] = {}
    firsts: dict[tuple[int, ...], int] = {}
    tests, given, conflict = [], [], None
    for place, row in enumerate(own):
        for name, node in zip(rows.names[row], ids[row], strict=True):
            if values[row] != ASKED and name not in numbers:
                numbers[name] = len(numbers)
                given.append(node)
        if len(numbers) > MAX_OBJECTS:
            raise InputError(
                f"{rows.table.where(row)}: more than the limit of {MAX_OBJECTS} objects in one "
                "run. `irm fit --unlisted missing` takes any number."
            )
        pair = [numbers.get(name, UNSEEN) for name in rows.names[row]]
        tests.append((*pair, values[row]))
        if values[row] != ASKED and conflict is None:
            first = firsts.setdefault(tuple(pair if directed else sorted(pair)), place)
            conflict = (first, place) if values[own[first]] != values[row] else None
    return TrialRun(own, np.array(tests, np.int64), list(numbers), given, conflict)


def _point_out(rows: TrialRows, by: list[str], runs: list[TrialRun]) -> None:
    """What may be meant, but is more often a slip."""
    names = pd.Series(pd.unique(rows.names.ravel()))
    twins = names[names.str.casefold().duplicated(keep=False)]
    if len(twins):
        remark(f"Names that differ only in letter case are different objects: {some(twins)}.")
    for column in filter(None, map(rows.table.find, _RUNS)):
        cells = rows.table.frame[column].to_numpy()
        if column not in by and any(len(set(cells[run.rows]) - {""}) > 1 for run in runs):
            remark(f"One learner goes through every {column!r}. --by {column} starts each afresh.")
    if counter := rows.table.find("trial", "trial number"):
        order = pd.to_numeric(rows.table.frame[counter], errors="coerce").to_numpy()
        if any((np.diff(order[run.rows]) < 0).any() for run in runs):
            remark(f"Trials are taken in the order of the rows, though {counter!r} does not rise.")
