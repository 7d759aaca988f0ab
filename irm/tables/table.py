"""A table with a header."""

import re
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd

from irm.arrays import Floats
from irm.errors import InputError
from irm.tables.delimited import NO_OWN_LIMIT, CellLimit
from irm.tables.grid import Grid, grid_of_frame
from irm.tables.margins import read_grid, with_comment_as_header
from irm.tables.numbers import is_number

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame


def header_key(text: str) -> str:
    """A column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of text cells under a header. Rows count from 0."""

    header: tuple[str, ...]
    body: Grid

    @property
    def name(self) -> str:
        return self.body.name

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Every cell as text: "" where blank, and `NA` as "NA"."""
        cells = self.body.texts[self.body.codes]
        return pd.DataFrame(cells, columns=list(self.header), dtype=object)

    def where(self, row: int) -> str:
        """Such as "trials.csv, line 7"."""
        return self.body.where(row)

    def find(self, *names: str) -> str | None:
        """The column that has one of these names, ignoring case, spaces and punctuation."""
        by_key = {header_key(column): column for column in reversed(self.header)}
        found = (name if name in self.header else by_key.get(header_key(name)) for name in names)
        return next(filter(None, found), None)

    def require(self, *names: str) -> str:
        column = self.find(*names)
        if column is None:
            shown = ", ".join(self.header[:20]) + (", ..." if len(self.header) > 20 else "")
            raise InputError(f"{self.name} has no column {names[0]!r}. Its columns: {shown}.")
        return column

    def numbers(self, column: str, allow_missing: bool = False) -> Floats:
        """A column's finite numbers. With `allow_missing`, a blank or `NA` is NaN."""
        values = self.body.columns([self.header.index(self.require(column))]).numbers()[:, 0]
        if not allow_missing and np.isnan(values).any():
            row = int(np.isnan(values).argmax())
            raise InputError(f"{self.where(row)}: {column!r} needs a number.")
        return values


def read_table(
    source: "TableSource | Table",
    *,
    name: str = "the DataFrame",
    spaces: bool = True,
    header_rows: int = 1,
    limit: CellLimit = NO_OWN_LIMIT,
) -> Table:
    """Read a file, or a DataFrame (called `name` in messages).

    The first rows are the header. An unnamed first column of row numbers, as R and pandas write,
    is left out; another unnamed column is called "column N". With `spaces=False` a space never
    separates cells, which suits a file that may have only one column.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        grid = grid_of_frame(source, name)
    else:
        grid = read_grid(source, spaces, limit)
        if grid.comments and _starts_with_data(grid):
            grid = with_comment_as_header(grid) or grid
    if not grid.width:
        raise InputError(f"{grid.name} has no columns.")
    grid = without_row_numbers(grid)
    if not isinstance(header_rows, int | np.integer) or not 1 <= header_rows <= len(grid):
        raise InputError(f"{grid.name} cannot have a header of {header_rows!r} rows.")
    titles = _titles([grid.row(row) for row in range(header_rows)])
    header = tuple(text or f"column {place + 1}" for place, text in enumerate(titles))
    repeated = pd.Index(header).duplicated()
    if repeated.any():
        raise InputError(f"{grid.where(0)}: two columns are named {header[repeated.argmax()]!r}.")
    return Table(header, grid.rows(slice(header_rows, None)))


def _titles(rows: list[list[str]]) -> list[str]:
    """The first row that names every column, or else all the rows joined."""
    whole = (row for row in rows if all(row) and len(set(row)) == len(row))
    return next(whole, [" ".join(filter(None, parts)) for parts in zip(*rows, strict=True)])


def _starts_with_data(grid: Grid) -> bool:
    """If so, a line such as `# of kids,smoker` above it is the header."""
    again = (grid.codes[1:1000] == grid.codes[0]).any(axis=0)
    usual = [again[place] or is_number(text) for place, text in enumerate(grid.row(0))]
    return 2 * sum(usual) >= len(usual)


def without_row_numbers(grid: Grid) -> Grid:
    if grid.width < 2 or grid.row(0)[0] not in ("", "Unnamed: 0"):
        return grid
    if not all(text.isdecimal() for text in grid.column(0)[1:]):
        return grid
    return grid.columns(slice(1, None))
