"""Find the table in a file: leave out titles and blank margins, and find ragged rows."""

import csv
import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from irm.errors import InputError
from irm.output import unguard_formula
from irm.tables import spreadsheet
from irm.tables.delimited import NO_OWN_LIMIT, CellLimit, Records, split_records
from irm.tables.encoding import as_utf8
from irm.tables.files import read_bytes, split_part, suffix_of
from irm.tables.grid import BLANK, Grid, check_cells, clean, grid_of_frame, vocabulary
from irm.tables.numbers import is_number, is_value
from irm.tables.statistical import statistical_frame

WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NO_TABLES = {
    **{".json": "JSON", ".pkl": "pickle", ".pickle": "pickle", ".sas7bdat": "SAS", ".xpt": "SAS"},
    **{".h5": "HDF5", ".hdf5": "HDF5", ".mat": "MATLAB", ".npy": "NumPy", ".npz": "NumPy"},
    **{".dot": "Graphviz", ".gv": "Graphviz", ".lgl": "LGL", ".gdf": "GDF", ".gt": "graph-tool"},
}
COUNT_NOTE = "skipped the count of rows"
_TOP_ROWS = 30
_UNCLEAN = re.compile(r"[^!-&(-~]")


def read_grid(
    source: str | PathLike[str], spaces: bool = True, limit: CellLimit = NO_OWN_LIMIT
) -> Grid:
    """The cells of a file's table, its header among them if it has one."""
    path, sheet = split_part(source)
    content, name = read_bytes(path), str(source)
    if (frame := statistical_frame(content, name, sheet)) is not None:
        labelled = frame.select_dtypes("category").items()
        kinds = {str(title): own.cat.remove_unused_categories().dtype for title, own in labelled}
        indexed = frame.index.name is not None  # pandas saves a column of ids so
        return replace(
            grid_of_frame(frame.reset_index() if indexed else frame, name), labelled=kinds
        )
    check_is_table(name)
    if content.startswith(WORKBOOK_MARKS):
        grid = lay_out(spreadsheet.sheet_records(content, name, sheet), name)
    else:
        grid = lay_out(split_records(as_utf8(content, name), name, spaces, limit=limit), name)
    if grid.ragged:
        raise InputError(grid.ragged)
    return grid


def check_is_table(name: str) -> None:
    if kind := _NO_TABLES.get(suffix_of(split_part(name)[0])):
        raise InputError(f"{name} is a {kind} file, which is not read as a table. Save it as CSV.")


def with_comment_as_header(grid: Grid) -> Grid | None:
    """With the last comment as a first row, if it has a cell for each column."""
    if not grid.comments or grid.comments[-1].lower().startswith(("sep=", '"sep=')):
        return None
    line = grid.comments[-1].strip()
    cells = line.lstrip("#%").split()
    if grid.separator != " ":
        cells = next(csv.reader([line[:100_000]], delimiter=grid.separator, skipinitialspace=True))
    if len(cells) != grid.width:
        return None
    merged, texts = vocabulary([*grid.texts, *map(clean, cells)])
    codes = np.vstack([merged[len(grid.texts) :], grid.codes])
    return replace(grid, codes=codes, texts=texts, lines=np.insert(grid.lines, 0, -1))


def lay_out(records: Records, name: str, titled: bool = True) -> Grid:
    """Unless `titled`, short rows at the top are part of the table."""
    merged, texts = vocabulary(_cleaned(records.texts))
    widths, widest = records.widths, int(records.widths.max())
    check_cells(name, len(widths) * widest)
    if widths.min() == widest:
        codes = merged[records.codes].reshape(-1, widest)
    else:
        codes = np.zeros((len(widths), widest), np.int32)
        codes[np.arange(widest) < widths[:, None]] = merged[records.codes]
    unit = "line" if records.separator else "row"
    grid = Grid(name, codes, texts, records.lines, unit, records.separator, records.comments)
    if not codes.all():
        filled = np.asarray(codes.any(axis=1))
        if not filled.any():
            raise InputError(f"{name} holds no table.")
        blank = grid.lines[~filled & (widths == widest)]
        grid, widths = grid.rows(filled), widths[filled]
        if titled and _opens_with_count(grid, widths):
            grid, widths = grid.rows(slice(1, None)).noting(COUNT_NOTE), widths[1:]
        titles = _title_rows(grid) if titled else 0
        if titles:
            grid = grid.noting(f"skipped the title above line {grid.lines[titles]}")
            grid, widths = grid.rows(slice(titles, None)), widths[titles:]
        grid = replace(grid, blank_lines=tuple(blank[blank > grid.lines[0]].tolist()))
        grid = _check_widths(grid, widths, records.quoted)
        filled = np.asarray(grid.codes.any(axis=0))
        grid = grid if filled.all() else grid.columns(filled)
    return grid


def _cleaned(texts: list[str]) -> Iterable[str]:
    """One search spares the millions of plain names in a long list two calls each."""
    if not _UNCLEAN.search("".join(texts)):
        return texts
    return (unguard_formula(clean(text)) for text in texts)


def _extents(codes: NDArray[np.int32]) -> NDArray[np.intp]:
    """Each row's length up to its last filled cell."""
    return codes.shape[1] - (codes[:, ::-1] != BLANK).argmax(axis=1)


def _opens_with_count(grid: Grid, widths: NDArray[np.int32]) -> bool:
    if len(widths) < 3 or widths[0] > 1 or not 1 < widths[1:].min() == widths.max():
        return False
    return grid.row(0)[0] == str(len(grid) - 1)


def _title_rows(grid: Grid) -> int:
    top = grid.codes[: 4 * _TOP_ROWS]
    extents, filled = _extents(top), np.count_nonzero(top, axis=1)
    if filled.max() == 1:
        return 0
    start = 0
    # Export details: a block above a blank row, with no row as long as the table's.
    for below in np.flatnonzero(np.diff(grid.lines[:_TOP_ROWS]) > 1) + 1:
        usual = np.bincount(extents[below:]).argmax()
        unlike = not np.isin(extents[:below], (usual, extents[below])).any()
        if extents[below] >= usual and unlike and filled[:below].max() < filled[below]:
            start = int(below)
    while filled[start] == 1 and filled[start:].max() > 1:
        place = extents[start] - 1
        heads_one_column = filled[start:].max() == 2 and top[start:, :place].any()
        if heads_one_column or is_number(grid.texts[top[start, place]]):
            break
        start += 1
    return start


def _check_widths(grid: Grid, widths: NDArray[np.int32], quoted: bool) -> Grid:
    steps = np.diff(widths[1:])
    triangle = len(widths) > 3 and abs(steps[0]) == 1 and (steps == steps[0]).all()
    if widths.min() == widths.max() or (triangle and grid.width >= len(widths) - 1):
        return grid
    extents, one_short = _extents(grid.codes), (widths[1:] == widths[0] + 1).all()
    if one_short and extents.max() > widths[0] and _has_row_names(grid, int(widths[0]), quoted):
        grid.codes[0] = np.roll(grid.codes[0], 1)
        return grid
    ragged = (extents > widths[0]) | (widths < extents[0])
    if ragged.any():
        row = int(ragged.argmax())
        # Where most rows are longer, it is the first that is odd, and quotes would not help.
        usual = 2 * np.count_nonzero(widths == widths[0]) >= len(widths)
        quote = f" Quote any cell that holds {grid.separator!r}."
        hint = quote if usual and widths[row] > widths[0] else ""
        cells = f"{widths[row]} cell{'s' * int(widths[row] != 1)}"
        fault = f"{grid.where(row)}: {cells}, but line {grid.lines[0]} has {widths[0]}.{hint}"
        return replace(grid, ragged=fault)
    return grid


def _has_row_names(grid: Grid, header_width: int, quoted: bool) -> bool:
    """R's `write.table` gives the column of row names no header cell."""
    names = list(grid.column(0)[1:])
    if len(set(names)) < len(names):
        return False
    numbered = names == [str(number + 1) for number in range(len(names))]
    heads = set(names) == set(grid.row(0)[:header_width])
    if numbered or heads or (quoted and grid.separator in " \t"):
        return True
    body = grid.texts[np.unique(grid.codes[1:_TOP_ROWS, 1:])]
    apart = not any(map(is_number, names)) or set(body) <= {"0", "1", "NA"} or header_width > 2
    return apart and all(map(is_value, body))
