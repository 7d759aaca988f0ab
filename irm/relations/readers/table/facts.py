"""What can be seen in a table's cells. Nothing is decided here."""

import re

import numpy as np
from numpy.typing import NDArray

from irm.relations.readers.table.titles import SAMPLE_ROWS
from irm.tables.grid import BLANK, Grid
from irm.tables.numbers import UNOBSERVED, is_value

DASHES = ("-", "--", "–", "—", ".")
_MARKS = UNOBSERVED | {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "x", *DASHES}


def below(grid: Grid, header: bool = True) -> Grid:
    return grid.rows(slice(int(header), None))


def beside(grid: Grid, names: bool = True) -> Grid:
    return grid.columns(slice(int(names), None))


def top_texts(grid: Grid) -> set[str]:
    return set(grid.texts[np.unique(grid.codes[:SAMPLE_ROWS])])


def value_share(grid: Grid, column: int | None = None) -> float:
    """The share of cells, in the top rows, that could be values."""
    columns = slice(SAMPLE_ROWS) if column is None else column
    codes, counts = np.unique(grid.codes[:SAMPLE_ROWS, columns], return_counts=True)
    fits = [is_value(text) or text in DASHES for text in grid.texts[codes]]
    return float(counts[fits].sum() / counts.sum()) if len(codes) else 1.0


def holds_values(grid: Grid, column: int) -> bool:
    """Whether a column is of values. One bad cell does not make it a column of names."""
    return value_share(grid, column) > 0.6 and set(grid.texts[grid.codes[:9, column]]) != {"x"}


def only_marks(grid: Grid) -> bool:
    """Whether every cell says no more than yes or no."""
    return all(text.lower() in _MARKS for text in top_texts(grid))


def only_node_numbers(grid: Grid) -> bool:
    return all(
        re.fullmatch(r"\d+(\.0*)?|\d\.\d+e\+\d+", text) or not is_value(text)
        for text in top_texts(grid)
    )


def is_distinct(codes: NDArray[np.int32]) -> bool:
    """Whether they could be labels: none is blank, and none comes twice."""
    parts = (codes[:SAMPLE_ROWS], codes)
    return all(BLANK not in part and len(np.unique(part)) == len(part) for part in parts)


def counts_up(texts: list[str], start: int | None = None) -> bool:
    first = start if start is not None else int(texts[0]) if texts[0].isdecimal() else 0
    return all(text == str(number) for number, text in enumerate(texts, first))


def is_one_mode_matrix(cells: Grid) -> bool:
    """Whether it is square, and symmetric or with an empty diagonal."""
    if len(cells) != cells.width:
        return False
    empty = set(cells.texts[cells.codes.diagonal()]) <= {"0", "0.0", "", *DASHES}
    return empty or np.array_equal(cells.codes, cells.codes.T)


def names_in(grid: Grid, column: int) -> NDArray[np.intp]:
    return grid.columns(slice(column, column + 1)).used()


def shared(grid: Grid, first: int, second: int) -> NDArray[np.intp]:
    """The codes that two columns have in common."""
    return np.intersect1d(names_in(grid, first), names_in(grid, second), assume_unique=True)
