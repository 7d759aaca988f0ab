"""Reading what the learner is given: one table or several systems', each perhaps a time series."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.structure.data import doubts, layout
from irm.structure.data.conventions import UNOBSERVED, check_one_header_row, column_of
from irm.structure.data.lags import stack_steps, with_lags
from irm.structure.data.levels import with_background, without_background
from irm.structure.data.observations import Observations, cell_limit, read_observations
from irm.structure.data.steps import times_of
from irm.tables import Table
from irm.tables.files import split_part

MAX_SYSTEMS = 500
#: The options of `read_observations` that name columns. Each holds where its column is.
_BY_COLUMN = (
    *("states", "present", "ignore", "continuous", "discrete", "ordinal"),
    *("interventions", "counts", "ticks"),
)
_RESERVED = re.compile(
    r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|interrupted|.*\.(toml|json|npz|csv|html)", re.IGNORECASE
)


def is_several(source: Any, system: str | None) -> bool:
    return system is not None or isinstance(source, list | tuple | Mapping)


def read_system(
    source: Any,
    lags: int = 0,
    series: str | None = None,
    *,
    group: str | None = None,
    time: str | None = None,
    independent_rows: bool = False,
    transpose: bool = False,
    like: Observations | None = None,
    **options: Any,
) -> Observations:
    """With `lags`, rows are steps. `series` or `group` says whose they are, and `time` when.

    New rows are read `like` a table that was learned from, and raise no questions.
    """
    if not isinstance(lags, int | np.integer) or lags < 0:
        raise InputError(f"lags is a whole number, 0 or more, not {lags!r}.")
    if series is not None and not lags:
        raise InputError("A column of series is for a time series: give the lags too, or --group.")
    if None not in (series, group) and series != group:
        raise InputError("In a time series each group is a series: give only one of the two.")
    if options.get("counts") and (lags or time is not None or group is not None):
        raise InputError("Rows that are counted have no steps or groups: give one row for each.")
    limit = cell_limit([*_listed(options.get("ignore")), *filter(None, (series or group, time))])
    table = layout.table_of(source, options.get("header_rows"), transpose, limit)
    if transpose or not isinstance(source, pd.DataFrame):
        source, options["header_rows"] = table, 1 if transpose else options.get("header_rows")
    if options.get("header_rows") is None:
        check_one_header_row(table)
    if not len(table.body) and (lags or group or time):
        raise InputError(f"{table.name} has a header, but no rows of observations.")
    ignored = _columns(table, options, "ignore")
    declared = _columns(table, options, "states", "continuous", "discrete", "ordinal")
    roles = _columns(table, options, "interventions", "counts", "ticks")
    group, time = (c if c is None else table.require(str(c)) for c in (series or group, time))
    if like is None:
        layout.check_rows_are_cases(table, {*ignored, *declared, group or "", time or ""})

    units, steps = None if group is None else layout.groups_of(table, group)[1], None
    if lags and group is None and (stacked := stack_steps(table, ignored)):
        options["ignore"] = [n for n in _listed(options.get("ignore")) if not table.find(str(n))]
        source = table = stacked[0]
        units, ignored = stacked[1], set()
    spoken = declared | roles | {group or ""}
    if lags:
        units = np.zeros(len(table.body), np.int64) if units is None else units
        time = time or layout.time_column(table, units, spoken, group is not None)
        if time is None and not units.any() and isinstance(source, Table):
            source = table = layout.with_blank_rows(table)
            units = np.zeros(len(table.body), np.int64)
        steps = layout.series_steps(source, table, units, time)
    elif time is not None:
        steps = np.unique(times_of(table, time), return_inverse=True)[1]
    if like is None and not lags:
        layout.check_undated(table, spoken | ignored | {time or ""})
    asks = like is None and not independent_rows and not options.get("counts")
    if asks and lags and group is None:
        doubts.check_one_series(table, ignored, declared, lags)
    options["ignore"] = [*_listed(options.get("ignore")), *filter(None, (group, time))]

    data = replace(read_observations(source, **options), units=units, steps=steps)
    if like is None:
        doubts.check_twins(data, declared)
    if asks:
        doubts.check_copies(data)
    if like is None:
        data = doubts.with_codes_as_categories(data, declared)
    if asks and group is None:
        doubts.check_units(data, table, ignored - {time}, declared, lags)
    if lags:
        data = with_lags(data, lags)
    if data.units is not None or data.steps is not None:
        data = _freed(data, lags, options, like)
    if asks and not lags:
        doubts.check_serial(data, layout.order_in_time(data, table, ignored))
    return data


def _freed(
    data: Observations, lags: int, options: Mapping[str, Any], like: Observations | None
) -> Observations:
    """Of units' levels and of trends, as far as the table that is learned from has them."""
    if not len(data.codes) or (like is not None and like.recorded is None):
        return data
    data = with_background(data, lags)
    if like is not None and like.recorded is not None:
        data = replace(data, has_levels=like.recorded.has_levels and data.units is not None)
    return without_background(data, lags, options.get("measures", True), like)


def _columns(table: Table, options: Mapping[str, Any], *keys: str) -> set[str]:
    """Those that these options name."""
    found = (table.find(str(name)) for key in keys for name in _listed(options.get(key)))
    return set(filter(None, found))


def read_systems(source: Any, system: str | None, **options: Any) -> dict[str, Observations]:
    """By name: from a list or mapping of tables, or one whose column `system` names them."""
    sources = _named(source) if system is None else _split(source, system, options)
    if not 1 <= len(sources) <= MAX_SYSTEMS:
        raise InputError(f"There may be 1 to {MAX_SYSTEMS} systems, not {len(sources):,}.")
    tables = {name: _table(one, options) for name, one in sources.items()}
    for key in _BY_COLUMN:
        for column in _listed(options.get(key)):
            if not any(_has(table, column) for table in tables.values()):
                next(iter(tables.values())).require(str(column))
    systems, spellings = {}, dict[str, str]()
    for name, table in tables.items():
        own = {
            key: _found(value, table) if key in _BY_COLUMN and value is not None else value
            for key, value in options.items()
        }
        own = {key: value for key, value in own.items() if value is not None}
        # A column that is blank throughout is another system's variable.
        kept = {
            table.find(str(c)) for key in ("ticks", "interventions") for c in _listed(own.get(key))
        }
        unseen = [
            column
            for column in (table.header if len(table.body) else ())
            if column not in kept
            and UNOBSERVED.issuperset(map(str.lower, column_of(table, column)[0]))
        ]
        own["ignore"] = [*_listed(own.get("ignore")), *unseen, *_listed(system)]
        data = read_system(sources[name], **own)
        # Names that differ only in case are one variable, unless a table has both.
        folded = Counter(map(str.casefold, data.names))
        names = [
            spellings.setdefault(n.casefold(), n) if folded[n.casefold()] == 1 else n
            for n in data.names
        ]
        from_file = system is None and isinstance(sources[name], str | os.PathLike)
        where = data.source if from_file else f"system {name}"
        systems[name] = replace(data, names=tuple(names), source=where)
    return systems


def folder_names(names: Sequence[str]) -> list[str]:
    """For each system, a name that is safe and distinct on any file system."""
    taken, folders = set(), []
    for name in names:
        base = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^[.\s]|[.\s]$', "_", name[:60]) or "_"
        folder = base = f"_{base}_" if _RESERVED.fullmatch(base) else base
        number = 1
        while folder.casefold() in taken:
            number += 1
            folder = f"{base}-{number}"
        taken.add(folder.casefold())
        folders.append(folder)
    return folders


def _table(source: Any, options: Mapping[str, Any]) -> Table:
    return layout.table_of(source, options.get("header_rows"), options.get("transpose", False))


def _listed(columns: Any) -> list[Any]:
    return [columns] if isinstance(columns, str) else list(() if columns is None else columns)


def _has(table: Table, column: Any) -> bool:
    """A time series may have a column for each step of the variable."""
    return bool(table.find(str(column))) or any(h.startswith(f"{column}[") for h in table.header)


def _found(columns: Any, table: Table) -> Any:
    if isinstance(columns, str):
        return columns if _has(table, columns) else None
    if isinstance(columns, Mapping):
        return {name: value for name, value in columns.items() if _has(table, name)}
    return [name for name in columns if _has(table, name)]


def _split(source: Any, column: str, options: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(source, list | tuple | Mapping):
        raise InputError("Give either several tables, or one with a column that names the system.")
    if options.get("transpose"):
        raise InputError("Variables in rows have no column of systems: give a table for each.")
    table = _table(source, options)
    if options.get("header_rows") is None:
        check_one_header_row(table)
    names, which = layout.groups_of(table, column)
    if len(names) > MAX_SYSTEMS:
        raise InputError(f"{column!r} names {len(names):,} systems; the most is {MAX_SYSTEMS}.")
    if isinstance(source, pd.DataFrame) and len(source) == len(which):  # keeps the types
        return {name: source[which == number] for number, name in enumerate(names)}
    rows = (table.body.rows(which == number) for number in range(len(names)))
    return {name: Table(table.header, body) for name, body in zip(names, rows, strict=True)}


def _named(sources: Mapping[Any, Any] | Sequence[Any]) -> dict[str, Any]:
    """A file goes by its name, or by its folder's if others have that name; the rest by number."""
    listed = list(sources.values() if isinstance(sources, Mapping) else sources)
    for source in listed:
        if not isinstance(source, str | os.PathLike | pd.DataFrame | np.ndarray):
            raise InputError(f"Each system is a file or a DataFrame, not {source!r:.60}.")
    if isinstance(sources, Mapping):
        return dict(zip(_distinct(list(map(str, sources))), listed, strict=True))
    choices = [_choices(source, number) for number, source in enumerate(listed, 1)]
    for number, source in enumerate(listed):
        if choices[number] in choices[:number]:
            raise InputError(f"{source} is given twice.")
    names = []
    for own in choices:
        rivals = [other for other in choices if other is not own and other[0] == own[0]]
        unique = (n for depth, n in enumerate(own) if all([n] != r[depth:][:1] for r in rivals))
        names.append(next(unique, own[0]))
    return dict(zip(_distinct(names), listed, strict=True))


def _choices(source: Any, number: int) -> list[str]:
    if not isinstance(source, str | os.PathLike):
        return [str(number)]
    path, sheet = split_part(source)
    stem = Path(path.name.removesuffix(".gz")).stem
    folders = [folder.name for folder in path.resolve().parents if folder.name]
    return [*([sheet] if sheet else []), stem, *folders, path.name]


def _distinct(names: list[str]) -> list[str]:
    return names if len(set(names)) == len(names) else folder_names(names)
