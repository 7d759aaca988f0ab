"""Whether a table has a row for each observation, and which unit and step each row belongs to."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Floats, Ints
from irm.errors import InputError
from irm.remarks import remark
from irm.structure.data.conventions import column_of
from irm.structure.data.doubts import is_named_as_unit
from irm.structure.data.observations import Observations, folded
from irm.structure.data.steps import (
    holds_dates,
    is_named_as_time,
    repeated_time,
    steps_of,
    times_of,
)
from irm.tables import Table, read_table
from irm.tables.delimited import NO_OWN_LIMIT, CellLimit
from irm.tables.files import read_bytes, split_part
from irm.tables.grid import BLANK
from irm.tables.numbers import is_number, is_value
from irm.tables.questions import Answer, Question
from irm.tables.table import header_key

#: Tetrad's: the number of rows, the names, and the first variance on a line of its own.
_COVARIANCES = re.compile(rb"\W*(covariance\s+)?\d+\s*\n[^\n]*[A-Za-z][^\n]*\n\s*[\d.]+[\s,]")
_NAMES_VARIABLES = re.compile(r"(gene|probe|protein|variable|feature|metabolite|symbol|otu)\w*")
_NOT_ROWS = (
    "{} holds covariances or correlations. The learner needs the rows that they were computed "
    "from, with a column for each variable."
)


def table_of(
    source: Any, header_rows: int | None, transpose: bool = False, limit: CellLimit = NO_OWN_LIMIT
) -> Table:
    source = pd.DataFrame(source) if isinstance(source, np.ndarray) else source
    if transpose and isinstance(source, pd.DataFrame):
        labelled = len(source.columns) and isinstance(source.index, pd.RangeIndex)
        if labelled and not pd.api.types.is_numeric_dtype(source.iloc[:, 0]):
            source = source.set_index(source.columns[0])
        source, transpose = source.T, False
    try:
        table = read_table(source, header_rows=header_rows or 1, limit=limit)
    except InputError:
        is_file = isinstance(source, str | PathLike) and split_part(source)[0].is_file()
        if is_file and _COVARIANCES.match(read_bytes(split_part(source)[0])):
            raise InputError(_NOT_ROWS.format(source)) from None
        raise
    if not transpose:
        return table
    names, codes = table.body.column(0), table.body.codes[:, 1:].T
    if (again := pd.Index(names).duplicated() | (names == "")).any():
        row = int(again.argmax())
        raise InputError(
            f"{table.where(row)}: each row needs a name of its own, not {names[row]!r}."
        )
    body = replace(table.body, codes=codes, lines=np.arange(len(codes)) + 2, unit="column")
    return Table(tuple(names), body)


def check_rows_are_cases(table: Table, settled: Collection[str]) -> None:
    """Not the rows of a covariance matrix, nor variables. The user has spoken of `settled`."""
    rows, first = len(table.body), table.header[0]
    if 2 <= rows <= len(table.header) <= rows + 1:
        square = table.body.codes[:, -rows:]
        lower = np.tril(square, -1)
        mirrored = (square == square.T).all() or (not np.triu(square, 1).any() and lower.any())
        if mirrored and any("." in text or "," in text for text in table.body.texts[lower[1:, 0]]):
            raise InputError(_NOT_ROWS.format(table.name))
    if first in settled or rows < 2 or len(table.header) < 4 or holds_dates(table, first):
        return
    names, cells = column_of(table, first)[0], table.body.codes[:20, 1:200]
    if len(names) < rows or any(map(is_number, names[:20])):
        return
    stems = {re.sub(r"\d+", "", name) for name in table.header[1:]}
    likely = (
        len(table.header) > rows or len(stems) <= 3 or _NAMES_VARIABLES.match(header_key(first))
    )
    if likely and all(map(is_value, table.body.texts[np.unique(cells)])):
        raise Question(
            f"{table.name}: {first!r} gives each of {rows:,} rows a name, such as {names[0]!r}, "
            "so these are row ids or the names of variables.",
            ("each row is an observation", {"ignore": [first]}),
            ("each row is a variable", {"transpose": True}),
        )


def groups_of(table: Table, column: str) -> tuple[list[str], Ints]:
    """The column's values in the order met, whatever their letter case, and each row's."""
    texts, places = column_of(table, table.require(column))
    if "" in texts:
        row = int(np.argmax(places == texts.index("")))
        raise InputError(f"{table.where(row)}: {column!r} is blank.")
    merged = pd.factorize(np.array(list(map(folded, texts)), object))[0]
    return [texts[first] for first in np.unique(merged, return_index=True)[1]], merged[places]


def time_column(table: Table, units: Ints, spoken: Collection[str], grouped: bool) -> str | None:
    """Of a time series: a column of dates, or one that is called a step and counts like one."""
    free = [name for name in table.header if name not in spoken]
    dated = [name for name in free if holds_dates(table, name)]
    if len(dated) > 1:
        raise Question(
            f"{table.name}: more than one column holds dates or times. If two together give the "
            "time, join them.",
            *((f"{n} orders the rows", {"time": n, "ignore": [*{*dated} - {n}]}) for n in dated),
        )
    for name in dated or filter(is_named_as_time, free):
        try:
            times = times_of(table, name)
        except InputError:
            if dated:
                raise
            continue
        if dated:
            return name
        if (times % 1).any() or len(np.unique(times)) < 2:
            continue
        if repeated_time(times, units) is None:
            moves = pd.Series(times).groupby(units).diff().dropna()
            dense = np.median(gaps := np.diff(np.unique(times))) == gaps.min()
            if dense or (moves > 0).all() or (moves < 0).all():
                return name
        elif not grouped and any(map(is_named_as_unit, _telling_apart(table, times, name))):
            return name
    return None


def _telling_apart(table: Table, times: Floats, time: str) -> list[str]:
    """The columns of few values in each of which a time comes only once."""
    columns = {name: column_of(table, name)[1] for name in table.header if name != time}
    found = [
        name
        for name, places in columns.items()
        if places.max() < len(places) / 2 and repeated_time(times, places) is None
    ]
    return sorted(found, key=lambda name: (not is_named_as_unit(name), columns[name].max()))


def _check_times_differ(table: Table, time: str, times: Floats, units: Ints) -> None:
    if (row := repeated_time(times, units)) is None:
        return
    text = table.body.column(table.header.index(time))[row]
    doubt = f"{table.where(row)}: {time!r} is {text!r} again, but a series has one row for a step."
    for name in _telling_apart(table, times, time)[:1] if not units.any() else ():
        raise Question(doubt, (f"{name} says which series each row belongs to", {"series": name}))
    raise InputError(f"{doubt} Name each row's series (--series), or keep one row for each step.")


def check_undated(table: Table, spoken: Collection[str]) -> None:
    """Without lags, a date may order the rows or describe them."""
    for name in table.header:
        texts = column_of(table, name)[0] if name not in spoken else []
        if len(texts) > 10 and holds_dates(table, name):
            answers: list[Answer] = [
                ("the rows are steps in time, each affected by the last", {"lags": 1}),
                ("they are separate cases, which may drift with time", {"time": name}),
                ("the dates have no bearing on the other columns", {"ignore": [name]}),
            ]
            raise Question(f"{table.name}: {name!r} holds dates.", *answers)


def series_steps(source: Any, table: Table, units: Ints, time: str | None) -> Ints:
    """By the column `time`, by a DataFrame's index of dates, or else by the rows' order."""
    index = source.index if isinstance(source, pd.DataFrame) and time is None else None
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        dates = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
        table = read_table(pd.DataFrame({(time := "the index"): dates}))
    if time is None:
        return pd.Series(units).groupby(units).cumcount().to_numpy()
    _check_times_differ(table, time, times := times_of(table, time), units)
    remark(f"The steps follow {time}.")
    return steps_of(times, units, time)


def with_blank_rows(table: Table) -> Table:
    """In one series without times, a row of blank cells is a step at which nothing was seen."""
    body = table.body
    blank = np.array(body.blank_lines, int)
    if not len(blank):
        return table
    places = np.searchsorted(body.lines, blank)
    codes, lines = (
        np.insert(body.codes, places, BLANK, axis=0),
        np.insert(body.lines, places, blank),
    )
    return replace(table, body=replace(body, codes=codes, lines=lines))


def order_in_time(data: Observations, table: Table, ignored: Collection[str]) -> Ints:
    """The rows by unit, and by step or else by dates that were left out."""
    keys = [key for key in (data.steps, data.units) if key is not None]
    for name in sorted(ignored) if not keys and len(table.body) == len(data.codes) else ():
        with suppress(InputError):
            if holds_dates(table, name):
                return np.argsort(times_of(table, name), kind="stable")
    return np.lexsort([np.arange(len(data.codes)), *keys])
