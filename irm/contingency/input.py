"""Contingencies from text and from tables."""

import re
from dataclasses import dataclass

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.contingency.model import COUNT_NAMES, cells_of, first_fault
from irm.errors import InputError
from irm.tables import Table

_COUNT = r"(\d{1,3}(?:,\d{3})+|\d{1,20})"
_FRACTION = re.compile(rf"\s*{_COUNT}\s*(?:/|of|out of)\s*{_COUNT}\s*")
_FRACTION_COLUMNS = (("with_cause", "with"), ("without_cause", "without"))


def is_fraction(text: str) -> bool:
    return bool(_FRACTION.fullmatch(text))


def parse_fraction(text: str, where: str = "") -> tuple[int, int]:
    """Effects and trials from "40/100"."""
    match = _FRACTION.fullmatch(text)
    if not match:
        raise InputError(f"{where}{text!r} is not effects/trials in whole numbers, such as 40/100.")
    return int(match[1].replace(",", "")), int(match[2].replace(",", ""))


@dataclass(frozen=True, eq=False)
class Contingencies:
    cells: Ints
    #: Which rows a `framing` column calls preventive; None without that column.
    preventive: Bools | None
    #: The columns that held whole counts.
    count_columns: list[str]


def read_contingencies(table: Table) -> Contingencies:
    if not len(table.frame):
        raise InputError(f"{table.name} has a header and no rows.")
    fractions = [column for names in _FRACTION_COLUMNS if (column := table.find(*names))]
    columns = []
    if any(map(table.find, COUNT_NAMES)):
        columns = [table.require(name) for name in COUNT_NAMES]
        counts = np.column_stack([_counts(table, column) for column in columns])
    elif all(map(table.find, "abcd")):
        columns = [table.require(name) for name in "abcd"]
        counts = np.column_stack([_counts(table, column) for column in columns])
        counts[:, 1::2] += counts[:, ::2]
    elif len(fractions) == 2:
        rows = [
            [number for text in texts for number in parse_fraction(text, f"{table.where(row)}: ")]
            for row, texts in enumerate(table.frame[fractions].to_numpy())
        ]
        counts = np.array(rows, dtype=np.float64)
    else:
        raise InputError(
            f"{table.name} needs the columns with_cause and without_cause (such as 40/100), or "
            f"{', '.join(COUNT_NAMES)}, or a, b, c, d. Its columns: {', '.join(table.header[:20])}."
        )
    if fault := first_fault(counts):
        raise InputError(f"{table.where(fault[0])}: {fault[1]}")
    last = len(counts) - 1
    called_total = any(re.search(r"total|\bsum\b", text.lower()) for text in table.body.row(last))
    if called_total and last > 1 and (counts[last] == counts[:last].sum(axis=0)).all():
        raise InputError(f"{table.where(last)}: this row is a total of the others. Remove it.")
    return Contingencies(cells_of(counts), _framing(table), columns)


def _counts(table: Table, column: str) -> Floats:
    grouped = table.frame[column].str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}").to_numpy(bool)
    if grouped.any():
        row = int(grouped.argmax())
        raise InputError(
            f"{table.where(row)}: the mark in {table.frame[column][row]!r} may be for thousands "
            "or for decimals. Write counts as plain digits."
        )
    return table.numbers(column)


def _framing(table: Table) -> Bools | None:
    column = table.find("framing")
    if column is None:
        return None
    words = table.frame[column].str.lower().replace("preventative", "preventive")
    known = words.isin(["generative", "preventive"]).to_numpy()
    if not known.all():
        row = int(known.argmin())
        raise InputError(
            f"{table.where(row)}: {column!r} must be generative or preventive, "
            f"not {table.frame[column][row]!r}."
        )
    return (words == "preventive").to_numpy()
