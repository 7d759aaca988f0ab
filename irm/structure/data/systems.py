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

from irm.arrays import Ints
from irm.errors import InputError
from irm.structure.data.conventions import UNOBSERVED, check_one_header_row, column_of
from irm.structure.data.lags import stack_steps, with_lags
from irm.structure.data.observations import Observations, folded, read_observations
from irm.tables import Table, read_table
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
    source: Any, lags: int = 0, series: str | None = None, **options: Any
) -> Observations:
    """With `lags`, rows are steps in time, and the column `series` says whose."""
    if not isinstance(lags, int | np.integer) or lags < 0:
        raise InputError(f"lags is a whole number, 0 or more, not {lags!r}.")
    if not lags:
        if series is not None:
            raise InputError("A column of series is for a time series: give the lags too.")
        return read_observations(source, **options)
    table = _table(source, options)
    ignored = _listed(options.get("ignore"))
    if series is not None:
        which = _groups(table, series)[1]
        options["ignore"] = [*ignored, series]
    elif stacked := stack_steps(table, [table.find(str(name)) or "" for name in ignored]):
        source, which = stacked
        options["ignore"] = [name for name in ignored if not table.find(str(name))]
    else:
        which = np.zeros(len(table.body), np.int64)
    return with_lags(read_observations(source, **options), lags, which)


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
    source = pd.DataFrame(source) if isinstance(source, np.ndarray) else source
    return read_table(source, header_rows=options.get("header_rows") or 1)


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


def _groups(table: Table, column: str) -> tuple[list[str], Ints]:
    """The column's values in the order met, whatever their letter case, and each row's."""
    cells = table.frame[table.require(column)]
    if (blank := cells == "").any():
        raise InputError(f"{table.where(int(blank.argmax()))}: {column!r} is blank.")
    places, texts = pd.factorize(cells)
    which = pd.factorize(texts.map(folded))[0][places]
    return cells.groupby(which).first().tolist(), which


def _split(source: Any, column: str, options: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(source, list | tuple | Mapping):
        raise InputError("Give either several tables, or one with a column that names the system.")
    table = _table(source, options)
    if options.get("header_rows") is None:
        check_one_header_row(table)
    names, which = _groups(table, column)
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
