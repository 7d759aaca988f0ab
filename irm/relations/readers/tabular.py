"""Tell a table that is a list of links from one that is a matrix, and read it."""

import csv
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.listing import Listing, Names, counted, first_repeat, name_array, some
from irm.relations.options import Reading
from irm.relations.readers import headers
from irm.relations.readers.lists import check_no_blanks, list_listing
from irm.relations.readers.matrices import Labels, matrix_listing
from irm.tables.grid import BLANK, Grid, clean, grid_of_frame, text_of
from irm.tables.numbers import UNOBSERVED, is_number, is_value
from irm.tables.table import header_key

_WIDEST_LIST = 4
_MARKS = UNOBSERVED | {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "x"}
_TOTALS = ("total", "totals", "sum", "all", "grandtotal")


def grid_listing(grid: Grid, reading: Reading) -> Listing:
    if grid.width < (reading.arity or 2) and reading.layout != "matrix":
        raise InputError(
            f"{grid.name} has {counted(grid.width, 'column')}, and a link needs "
            f"{reading.arity or 2}. Separate cells with commas, semicolons, tabs, bars or spaces."
        )
    grid = _below_stray_rows(grid)
    wants_list = reading.columns or reading.value_column or reading.relation_column
    layout = reading.layout or ("list" if wants_list or reading.arity not in (None, 2) else None)
    if layout != "list":
        grid = _labels_first(grid)
    if layout == "matrix" or (layout is None and _is_matrix(grid, reading)):
        return _grid_matrix(grid, reading)
    return list_listing(*split_header(grid, reading), reading)


def split_header(grid: Grid, reading: Reading) -> tuple[list[str] | None, Grid]:
    """A list's column names, if it has any, and its rows."""
    header = reading.header
    if header is None and reading.known.intersection(grid.row(0)):
        header = headers.named_ends(grid.row(0)) is not None
    if header is None:
        stated = (*(reading.columns or ()), *(reading.domains or ()))
        stated += (reading.value_column or "", reading.relation_column or "")
        names = [header_key(name) for name in stated if name and not name.isdecimal()]
        header = headers.find_column(grid.row(0), names) is not None or headers.has_header(grid)
    if not header:
        return _comment_header(grid), grid
    body = grid.rows(slice(1, None))
    again = np.flatnonzero(body.codes[:, -1] == grid.codes[0, -1])
    again = again[(body.codes[again] == grid.codes[0]).all(axis=1)]
    if len(again) and grid.unit == "line":
        body = body.rows(np.delete(np.arange(len(body)), again)).noting("skipped a repeated header")
    return grid.row(0), body


def _comment_header(grid: Grid) -> list[str] | None:
    """SNAP and others keep the header in the last comment."""
    if not grid.comments:
        return None
    line = grid.comments[-1].lstrip("#% ")
    split = (
        line.split()
        if grid.separator == " "
        else next(csv.reader([line], delimiter=grid.separator), [])
    )
    names = [name.strip() for name in split]
    return names if len(names) == grid.width and headers.named_ends(names) else None


def _below_stray_rows(grid: Grid) -> Grid:
    """Leave out titles that are as wide as the table, above a header such as `source,target`."""
    if grid.width > 100 or not len(grid) or headers.named_ends(grid.row(0)):
        return grid
    for row in range(1, min(len(grid), 10)):
        ends = headers.named_ends(grid.row(row))
        if ends and np.isin(grid.codes, grid.codes[row, list(ends)]).sum() == 2:
            note = f"skipped the title above {grid.unit} {grid.lines[row]}"
            return grid.rows(slice(row, None)).noting(note)
    return grid


def _labels_first(grid: Grid) -> Grid:
    """A square matrix whose row names are not in front, or that has columns of remarks too."""
    if not 2 < len(grid) <= grid.width <= len(grid) + 10:
        return grid
    titles = grid.codes[0]
    for column in map(int, np.flatnonzero(np.isin(grid.codes[1], titles))):
        names = grid.codes[1:, column]
        own = np.isin(titles, names) & (np.arange(grid.width) != column)
        if own.sum() == len(set(names)) == len(names) and not headers.holds_values(grid, column):
            remarks = [int(other) for other in np.flatnonzero(~own) if other != column]
            body = grid.rows(slice(1, None))
            if any(headers.holds_values(body, c) and body.codes[:, c].all() for c in remarks):
                break
            if remarks:
                grid = grid.noting(f"ignored column {some(grid.texts[titles[remarks]])}")
            return grid.columns([column, *np.flatnonzero(own)])
    return grid


def _texts(grid: Grid) -> set[str]:
    return set(grid.texts[np.unique(grid.codes[: headers.SAMPLE_ROWS])])


def _only_marks(grid: Grid) -> bool:
    return all(text.lower() in _MARKS for text in _texts(grid))


def _labels_agree(grid: Grid) -> bool:
    """Whether the first row and the first column hold the same distinct names."""
    if len(grid) != grid.width:
        return False
    rows, columns = set(grid.codes[1:, 0]), set(grid.codes[0, 1:])
    return rows == columns and len(rows) == len(grid) - 1


def _is_matrix(grid: Grid, reading: Reading) -> bool:
    if len(grid) == 1:
        return False
    first, body = grid.row(0), grid.rows(slice(1, None))
    inner = body.columns(slice(1, None))
    if not headers.holds_values(inner, 0) or headers.value_share(inner) < 0.7:
        return False
    numbered_rows = headers.holds_values(body, 0)
    if _labels_agree(grid) and not is_number(first[0]):
        return True
    ends = headers.named_ends(first)
    if ends:
        return 0 not in ends and not numbered_rows and _only_marks(inner)
    if not numbered_rows:
        distinct = len(np.unique(body.codes[:, 0])) == len(body)
        if not first[0] or grid.width > _WIDEST_LIST or (_only_marks(inner) and distinct):
            return True
        names_a_value = headers.find_column(first[2:], headers.VALUE + headers.RELATION) is not None
        return distinct and grid.width > 2 and not names_a_value and not is_number(first[1])
    return _numbers_are_matrix(grid, reading)


def _numbers_are_matrix(grid: Grid, reading: Reading) -> bool:
    """A table of numbers alone, perhaps under a header."""
    first = grid.row(0)
    headed = reading.header or not first[0] or not all(map(is_value, first))
    cells = grid.rows(slice(1, None)) if headed else grid
    if headed and _has_row_labels(first[0], cells):
        cells, first = cells.columns(slice(1, None)), first[1:]
    if cells.width == 1:
        return True
    square = len(cells) == cells.width
    ends = cells.columns(slice(2))
    if headed and headers.find_column(first, headers.VALUE + headers.RELATION) not in (None, 0, 1):
        return False
    if _only_marks(ends) and (
        square or headed or len(cells) > 3 or _only_marks(cells) and cells.width > 2
    ):
        return True
    if not all(_is_node_number(text) for text in _texts(ends)):
        return not all(text.isdecimal() for text in _texts(ends) - {""}) or cells.width > 2
    if cells.width > _WIDEST_LIST:
        return square or not headed or not headers.numbered_ends(first[:2]) or _counts_on(first)
    if not square or cells.width == 2:
        return False
    if set(cells.texts[cells.codes.diagonal()]) <= {"0", ""}:
        return True
    if np.array_equal(cells.codes, cells.codes.T):
        return True
    pairs = {tuple(pair) for pair in ends.codes if pair[0] != pair[1]}
    if len(pairs) < len(cells):
        raise InputError(
            f"{grid.name} could be a {cells.width} x {cells.width} matrix or a list of "
            f"{cells.width} links. Add --layout matrix or --layout list."
        )
    return False


def _is_node_number(text: str) -> bool:
    try:
        return float(text).is_integer() and float(text) >= 0
    except ValueError:
        return bool(text) and not is_value(text)


def _counts_on(names: list[str]) -> bool:
    """V1, V2, V3 head a matrix; id1, id2, time head a list."""
    return len({name.rstrip("0123456789") for name in names}) == 1


def _has_row_labels(corner: str, body: Grid) -> bool:
    if not headers.holds_values(body, 0) or header_key(corner) in ("", "unnamed0"):
        return True
    if body.width < 3 or len(np.unique(body.codes[:, 0])) < len(body):
        return False
    if _only_marks(body.columns(slice(1, None))) and not _only_marks(body.columns([0])):
        return len(body) != body.width
    return header_key(corner) in headers.NODE_NAME


def _has_column_labels(grid: Grid) -> bool:
    first = grid.row(0)
    if not all(map(is_value, first[1:])) or (_labels_agree(grid) and not is_number(first[0])):
        return True
    distinct = len(set(first[1:])) == grid.width - 1 and all(first[1:])
    if not distinct or is_number(first[0]) or len(grid) == 1:
        return False
    if not first[0]:
        # A blank diagonal also leaves the corner blank.
        return len(grid) != grid.width or bool(grid.codes.diagonal().any())
    return grid.width > 3 and (
        headers.is_column_noun(first[0])
        or _only_marks(grid.rows(slice(1, None)).columns(slice(1, None)))
    )


def _grid_matrix(grid: Grid, reading: Reading) -> Listing:
    headed = _has_column_labels(grid) if reading.header is None else reading.header
    body = grid.rows(slice(1, None)) if headed else grid
    corner = grid.row(0)[0] if headed else "0"
    labelled = _has_row_labels(corner, body) if headed else not headers.holds_values(body, 0)
    labelled = labelled or (headed and _labels_agree(grid))
    rows = columns = None
    if labelled:
        check_no_blanks(body.columns([0]), "the row has no name.")
        rows = body.column(0)
        if (repeat := first_repeat(rows)) is not None:
            raise InputError(
                f"{body.where(repeat)}: an earlier row is also named {rows[repeat]!r}. "
                "If this is no matrix, add --layout list."
            )
        body = body.columns(slice(1, None))
    if headed:
        columns = name_array(grid.row(0)[labelled:])
        if not all(columns):
            place = list(columns).index("") + labelled + 1
            raise InputError(f"{grid.where(0)}: column {place} has no name.")
    body = _without_dashes(body)
    values, blank = body.numbers(truth=True), body.codes == BLANK
    notes = list(grid.notes)
    if rows is not None and _is_total(rows, values):
        rows, values, blank = rows[:-1], values[:-1], blank[:-1]
        notes.append("skipped the row of totals")
    if columns is not None and _is_total(columns, values.T):
        columns, values, blank = columns[:-1], values[:, :-1], blank[:, :-1]
        notes.append("skipped the column of totals")
    named = labelled and headed and header_key(corner) not in ("", "unnamed0", "column")
    labels = Labels(rows, columns, domains=(corner if named else "row", "column"))
    return matrix_listing(grid.name, values, labels, reading, blank, body.where).noting(*notes)


def _without_dashes(body: Grid) -> Grid:
    """A dash, as often marks the diagonal, is a blank."""
    dashes = np.flatnonzero(np.isin(body.texts, ["-", "--", "–", "—", "."]))
    if not len(dashes):
        return body
    return replace(body, codes=np.where(np.isin(body.codes, dashes), BLANK, body.codes))


def _is_total(names: Names, values: Any) -> bool:
    if len(names) < 3 or header_key(names[-1]) not in _TOTALS:
        return False
    given = ~np.isnan(values[-1])
    return bool(np.allclose(np.nansum(values[:-1], axis=0)[given], values[-1][given]))


def frame_listing(frame: pd.DataFrame, reading: Reading, name: str = "the DataFrame") -> Listing:
    if isinstance(frame.index, pd.MultiIndex):
        frame = frame.reset_index()
    if not frame.shape[1]:
        raise InputError(f"{name} has no columns.")
    unnamed = list(frame.columns) == list(range(frame.shape[1]))
    if reading.layout != "list" and not reading.columns and _index_labels_rows(frame):
        rows, columns = (name_array(clean(text_of(label)) for label in axis) for axis in frame.axes)
        if all(dtype.kind in "biuf" for dtype in frame.dtypes):
            values = frame.to_numpy(np.float64, na_value=np.nan)
            titles = text_of(frame.index.name) or "row", text_of(frame.columns.name) or "column"
            labels = Labels(
                rows, columns, domains=titles if len(set(titles)) == 2 else Labels.domains
            )
            if unnamed and list(frame.index) == list(range(len(frame))):
                labels = Labels()
            # pandas reads blank cells as NaN, so NaN follows the rule for blanks.
            return matrix_listing(name, values, labels, reading, np.isnan(values))
        labelled = grid_of_frame(frame.reset_index(names="", allow_duplicates=True), name)
        if headers.value_share(labelled.rows(slice(1, None)).columns(slice(1, None))) > 0.7:
            return _grid_matrix(labelled, replace(reading, header=True))
    grid = grid_of_frame(frame, name)
    if unnamed:
        grid = grid.rows(slice(1, None))
    if not len(grid):
        raise InputError(f"{name} has no rows.")
    return grid_listing(grid, replace(reading, header=not unnamed))


def _index_labels_rows(frame: pd.DataFrame) -> bool:
    """Whether the index names a matrix's rows, rather than counting a list's."""
    if len(frame) == frame.shape[1]:
        labels = {text_of(label) for label in frame.columns}
        if labels == {text_of(label) for label in frame.index}:
            return all(dtype.kind in "biuf" for dtype in frame.dtypes) or "0" not in labels
    if frame.index.dtype.kind in "iu":
        return frame.columns.name is not None
    ends = headers.named_ends([text_of(label) for label in frame.columns])
    return len(frame) > 0 and not (ends and frame.shape[1] <= _WIDEST_LIST)
