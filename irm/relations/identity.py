"""What a source says of its nodes beside their links: their own ids, and their attributes.

Readers keep both by the node's name, which is its id as text, until the nodes are numbered.
"""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.tables.grid import Grid


def id_index(ids: Iterable[Any]) -> pd.Index:
    """Whole numbers as int64, and anything else as it is. Tuples make no MultiIndex."""
    values = ids if isinstance(ids, np.ndarray) else np.fromiter(ids, object)
    if pd.api.types.infer_dtype(values, skipna=False) == "integer":
        fits = values.min(initial=0) >= -(2**63) and values.max(initial=0) < 2**63
        return pd.Index(values, dtype=np.int64 if fits else object)
    return pd.Index(values, dtype=object, tupleize_cols=False)


def ids_by_name(names: Any, ids: Iterable[Any]) -> pd.Series:
    index = id_index(ids)
    return pd.Series(index.to_numpy(), pd.Index(names, dtype=object), index.dtype)


def attributes_by_name(names: Any, records: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    """A column for each attribute that is a text, a number or a truth value wherever it is set."""
    columns = {}
    for key in dict.fromkeys(key for record in records for key in record):
        values = [record.get(key) for record in records]
        if isinstance(key, str) and all(value is None or np.isscalar(value) for value in values):
            columns[key] = typed(values)
    return pd.DataFrame(columns, range(len(records))).set_axis(pd.Index(names, dtype=object))


def attributes_of_columns(names: Any, body: Grid, columns: Mapping[str, int]) -> pd.DataFrame:
    """From a table with a row for each name. Of two rows for one name, the first counts."""
    found = {title: _attribute(body.columns([column])) for title, column in columns.items()}
    table = pd.DataFrame(found, range(len(body))).set_axis(pd.Index(names, dtype=object))
    return table[~table.index.duplicated()]


def _attribute(column: Grid) -> pd.Series:
    """Numbers if all are, but a code such as 007 is text."""
    texts = column.column(0)
    if column.originals:
        return typed(map(column.originals[0].to_dict().get, texts))
    if not any(re.match(r"0\d|\d{16}", text) for text in column.texts[column.used()]):
        with contextlib.suppress(InputError):
            numbers = column.numbers()[:, 0]
            if not np.isnan(numbers).all():
                whole = not (np.nan_to_num(numbers) % 1).any()
                return typed(int(n) if whole and n == n else n for n in numbers.tolist())
    return typed(text or None for text in texts)


def typed(values: Iterable[Any]) -> pd.Series:
    """Numbers as numbers; whole ones stay whole beside a gap."""
    column = pd.Series(np.fromiter(values, object), dtype=object)
    kind, gaps = pd.api.types.infer_dtype(column), column.isna()
    if kind == "integer" and column[~gaps].abs().max() < 2**63:
        return column.astype("Int64" if gaps.any() else np.int64)
    if kind in ("floating", "mixed-integer-float"):
        return column.where(~gaps, np.nan).astype(float)
    return (
        column.astype(bool) if kind == "boolean" and not gaps.any() else column.where(~gaps, None)
    )


def ids_in_order(parts: Sequence[pd.Series], names: pd.Index) -> pd.Index:
    """Each node's id from the first part that has it, or else its name."""
    if np.array_equal(parts[0].index, names):
        return id_index(parts[0].to_numpy())
    ids = names.to_numpy(object, copy=True)
    for part in reversed(parts):
        places = names.get_indexer(part.index)
        ids[places[places >= 0]] = part.to_numpy(object)[places >= 0]
    return id_index(ids)


def attributes_in_order(parts: Sequence[pd.DataFrame], names: pd.Index) -> pd.DataFrame:
    """A row for each node, with each value from the first part that has one."""
    if len(parts) == 1 and parts[0].index.equals(names):
        return parts[0].set_axis(names)
    columns: dict[str, Any] = {}
    for part in reversed(parts):
        places = names.get_indexer(part.index)
        for key, column in part.items():
            given = (places >= 0) & column.notna().to_numpy()
            merged = columns.setdefault(key, np.full(len(names), None))
            merged[places[given]] = column.to_numpy(object)[given]
    keys = dict.fromkeys(key for part in parts for key in part)
    return pd.DataFrame({k: typed(columns[k]) for k in keys}, range(len(names))).set_axis(names)
