"""A file or DataFrame, taken through the three steps."""

from dataclasses import replace

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.listing import Listing, name_array
from irm.relations.options import Reading
from irm.relations.readers.matrices import Labels, matrix_listing
from irm.relations.readers.table import facts
from irm.relations.readers.table.cells import from_the_header_on, with_lists_spread
from irm.relations.readers.table.data import listing_by_plan
from irm.relations.readers.table.layout import decide, index_names_rows, worded_plan
from irm.tables.grid import Grid, clean, grid_of_frame, text_of, texts_of


def grid_listing(grid: Grid, reading: Reading) -> Listing:
    if reading.header is not False:
        grid = from_the_header_on(grid)
    if reading.layout in (None, "adjacency") and not reading.columns:
        grid = with_lists_spread(grid)
    return listing_by_plan(grid, decide(grid, reading), reading)


def frame_listing(frame: pd.DataFrame, reading: Reading, name: str = "the DataFrame") -> Listing:
    """Ordered factors give their order to the listing's words."""
    listing = _frame_listing(frame, reading, name)
    factors = (own for own in frame.dtypes if isinstance(own, pd.CategoricalDtype) and own.ordered)
    scales = [texts_of(own.categories) for own in factors if listing.words]
    return replace(listing, scale=next((s for s in scales if set(listing.words) <= set(s)), ()))


def _frame_listing(frame: pd.DataFrame, reading: Reading, name: str) -> Listing:
    if isinstance(frame.index, pd.MultiIndex) and not frame.index.equals(frame.columns):
        frame = frame.reset_index()
    if not frame.shape[1]:
        raise InputError(f"{name} has no columns.")
    unnamed = list(frame.columns) == list(range(frame.shape[1]))
    if index_names_rows(frame, reading):
        numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
        if numeric and not (reading.missing or reading.zero):
            return _numeric_matrix(frame, unnamed, reading, name)
        grid = grid_of_frame(frame.reset_index(names="", allow_duplicates=True), name)
        valued = numeric or facts.value_share(facts.beside(facts.below(grid))) > 0.7
        if valued or worded_plan(grid, replace(reading, header=True)):
            return grid_listing(grid, replace(reading, header=True, layout="matrix"))
    grid = facts.below(grid_of_frame(frame, name), unnamed)
    if not len(grid):
        raise InputError(f"{name} has no rows.")
    return grid_listing(grid, replace(reading, header=not unnamed))


def _numeric_matrix(frame: pd.DataFrame, unnamed: bool, reading: Reading, name: str) -> Listing:
    rows, columns = (name_array(clean(text_of(label)) for label in axis) for axis in frame.axes)
    titles = text_of(frame.index.name) or "row", text_of(frame.columns.name) or "column"
    labels = Labels(rows, columns, domains=titles if len(set(titles)) == 2 else Labels.domains)
    if unnamed and list(frame.index) == list(range(len(frame))):
        labels = Labels()
    values = frame.to_numpy(np.float64, na_value=np.nan)
    # pandas reads blank cells as NaN, so NaN follows the rule for blanks.
    return matrix_listing(name, values, labels, reading, np.isnan(values))
