"""Known features of variables. Each class has its own distribution over each feature's values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Floats, Ints
from irm.errors import InputError
from irm.relations.listing import some
from irm.remarks import remark
from irm.schemas.model import ClassGraph
from irm.structure.arrays import IMPOSSIBLE
from irm.structure.data.conventions import UNOBSERVED
from irm.structure.data.observations import folded
from irm.tables import Table, read_table
from irm.tables.numbers import NotANumber, is_number, parse_numbers
from irm.tables.table import header_key

MAX_ATTRIBUTES, MAX_VALUES = 100, 64
#: Numbers with more distinct values than this are cut at their quartiles.
MAX_NUMBERS = 10
#: An attribute's Dirichlet prior is worth so many variables, shared equally among its values.
WEIGHT = 1.5
UNKNOWN = -1
_BIN = re.compile(r"up to (-?[\d.]+(?:e[+-]?\d+)?)")


@dataclass(frozen=True, eq=False)
class Attributes:
    names: Sequence[str]
    #: All attributes' values, end to end, and the attribute that each belongs to.
    values: Sequence[str]
    owner: Ints
    #: By variable and attribute: a place in `values`, or UNKNOWN.
    codes: Ints

    @classmethod
    def none(cls, variables: int) -> "Attributes":
        return cls((), (), np.zeros(0, np.int64), np.zeros((variables, 0), np.int64))

    @classmethod
    def from_plain(cls, plain: Sequence[Any]) -> "Attributes":
        return cls(plain[0], plain[1], np.array(plain[2], np.int64), np.array(plain[3], np.int64))

    def to_plain(self) -> list[Any]:
        return [self.names, self.values, self.owner.tolist(), self.codes.tolist()]

    @property
    def plain_shapes(self) -> Floats:
        return WEIGHT / np.bincount(self.owner)[self.owner]

    def totals(self, by_value: Floats | Ints) -> Floats:
        """The last axis, summed within each attribute."""
        return by_value @ (self.owner[:, None] == np.arange(len(self.names)))

    def score(self, log_chances: Floats) -> Floats:
        """By variable and class, from log probabilities by class and value."""
        return np.pad(log_chances, ((0, 0), (0, 1)))[:, self.codes].sum(axis=2).T

    def stated(self, schema: ClassGraph, classes: Sequence[int]) -> Floats:
        """What a schema says, by class and value; NaN where it is silent."""
        stated = np.full((len(classes), len(self.values)), np.nan)
        for row, number in zip(stated, classes, strict=True):
            said = {header_key(k): v for k, v in schema.classes[number].attributes.items()}
            for attribute, name in enumerate(self.names):
                if values := said.get(header_key(name)):
                    shares = {folded(value): share for value, share in values.items()}
                    for place in np.flatnonzero(self.owner == attribute).tolist():
                        row[place] = shares.get(folded(self.values[place]), -1)
                    unlisted = row == -1
                    left = 0 if schema.learned else max(round(1 - sum(values.values()), 9), 0)
                    row[unlisted] = left / max(unlisted.sum(), 1)
        return stated

    def binding_score(self, stated: Floats) -> Floats:
        """By variable and class, under a written schema's probabilities."""
        stated = stated / np.maximum(self.totals(np.nan_to_num(stated)), 1)[:, self.owner]
        for place in np.intersect1d(np.flatnonzero((stated == 0).all(axis=0)), self.codes):
            name, value = self.names[self.owner[place]], self.values[place]
            raise InputError(f"No class of the schema allows {name} to be {value!r}.")
        with np.errstate(divide="ignore"):
            return self.score(np.maximum(np.log(np.nan_to_num(stated, nan=1)), IMPOSSIBLE))


def read_attributes(
    source: Any, variables: Sequence[str], schema: ClassGraph | None = None
) -> Attributes:
    """From a table with a row for each variable, or a mapping from variables to their features."""
    table = _as_table(source)
    key, rows = _rows_of(table, variables)
    columns = [name for name in table.header if name != key and table.frame[name].any()]
    if not 1 <= len(columns) <= MAX_ATTRIBUTES:
        raise InputError(
            f"{table.name} needs a column of variables, and 1 to {MAX_ATTRIBUTES} of attributes."
        )
    values: list[str] = []
    owner, codes = [], np.full((len(variables), len(columns)), UNKNOWN)
    for attribute, name in enumerate(columns):
        known = [
            value
            for node_class in (schema.classes if schema else ())
            for stated, listed in node_class.attributes.items()
            if header_key(stated) == header_key(name)
            for value in listed
        ]
        cells = table.frame[name].tolist()
        texts = {v: cells[r] for v, r in rows.items() if cells[r].lower() not in UNOBSERVED}
        words = [variable for variable, text in texts.items() if not is_number(text)]
        if len(words) == 1 and len(texts) > 3 and texts[words[0]] not in known:
            where, text = table.where(rows[words[0]]), texts[words[0]]
            raise InputError(
                f"{where}: {name!r} holds numbers, but here {text!r}. Mend or blank it."
            )
        texts = dict(zip(texts, _binned(list(texts.values()), known), strict=True))
        spelling = {folded(text): text for text in [*sorted(texts.values()), *known]}
        if len(spelling) > MAX_VALUES:
            raise InputError(
                f"{table.name}: {name!r} has {len(spelling)} different values, and an attribute "
                f"has at most {MAX_VALUES}. Remove the column, or group its values."
            )
        order = sorted(spelling)
        for variable, text in texts.items():
            codes[variable, attribute] = len(values) + order.index(folded(text))
        values += [spelling[key] for key in order]
        owner += [attribute] * len(order)
    lacking = [name for number, name in enumerate(variables) if number not in rows]
    but = f" It has no row for {some(lacking, 10)}." if lacking else ""
    remark(f"Read {table.name}: {', '.join(columns)}, for {len(rows)} variables.{but}")
    return Attributes(columns, values, np.array(owner, np.int64), codes)


def _as_table(source: Any) -> Table:
    if isinstance(source, Mapping):
        rows = {k: v if isinstance(v, Mapping) else {"attribute": v} for k, v in source.items()}
        source = pd.DataFrame.from_dict(rows, orient="index").rename_axis("variable").reset_index()
    elif isinstance(source, pd.Series):
        source = source.to_frame(source.name or "attribute")
    elif not isinstance(source, str | PathLike | pd.DataFrame):
        raise InputError("Attributes are a file, a DataFrame or a mapping from variables.")
    if isinstance(source, pd.DataFrame) and not pd.api.types.is_integer_dtype(source.index):
        source = source.reset_index(drop=source.index.name in source.columns)
    return read_table(source, name="the attributes")


def _rows_of(table: Table, variables: Sequence[str]) -> tuple[str, dict[int, int]]:
    """The column that names most variables, and each one's row. Other rows are other systems'."""
    numbers = {folded(name): n for n, name in enumerate(variables)}
    numbers |= {name: n for n, name in enumerate(variables)}

    def number(text: str) -> int | None:
        return numbers.get(text, numbers.get(folded(text)))

    key = max(table.header, key=lambda name: len(set(map(number, table.frame[name])) - {None}))
    rows: dict[int, int] = {}
    for row, variable in enumerate(map(number, table.frame[key])):
        if variable is not None:
            first = rows.setdefault(variable, row)
            if table.body.row(first) != table.body.row(row):
                raise InputError(f"{table.where(row)}: {variables[variable]!r} is listed twice.")
    if not rows:
        raise InputError(
            f"{table.name} names none of the variables ({', '.join(variables[:5])}, ...). "
            "It needs a row for each variable, and a column for each attribute."
        )
    if number(key) is not None and number(key) not in rows:
        raise InputError(f"{table.name}: the first row looks like data. Add a row of names.")
    return key, rows


def _binned(texts: list[str], known: Sequence[str]) -> list[str]:
    """Numbers in their plain form or, if they are many, in bins: the schema's, if it has any."""
    try:
        numbers = parse_numbers(np.array(texts, dtype=object), any("," in t for t in texts), False)
    except NotANumber:
        return texts
    cuts = sorted({float(found[1]) for found in map(_BIN.fullmatch, known) if found})
    if not cuts and (known or len(set(numbers)) <= MAX_NUMBERS):
        return [f"{number:.15g}" for number in numbers]
    cuts = cuts or sorted({float(f"{cut:.6g}") for cut in np.quantile(numbers, (0.25, 0.5, 0.75))})
    labels = [*(f"up to {cut:.6g}" for cut in cuts), f"above {cuts[-1]:.6g}"]
    return [labels[place] for place in np.searchsorted(cuts, numbers)]
