"""Hand each kind of source to its reader."""

import sys
from collections.abc import Hashable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.relations.identity import ids_by_name
from irm.relations.listing import Listing
from irm.relations.options import Reading
from irm.relations.readers import arrays
from irm.relations.readers.formats.recognise import format_of
from irm.relations.readers.graphs import networkx_listing
from irm.relations.readers.matrices import Labels, sparse_listing
from irm.relations.readers.table.cells import file_cells
from irm.relations.readers.table.steps import frame_listing, grid_listing
from irm.relations.summary import is_relation_domain
from irm.tables.files import read_bytes, split_part, suffix_of
from irm.tables.grid import clean, text_of
from irm.tables.margins import check_is_table
from irm.tables.statistical import statistical_frame


def listing_of(source: Any, reading: Reading) -> Listing:
    listing = _read(source, reading)
    if listing.is_matrix and not isinstance(source, str | PathLike):
        listing = _with_axis_ids(listing, source)
    # That name is kept for clustered relations.
    if reading.domains and any(map(is_relation_domain, reading.domains[:-1] or reading.domains)):
        raise InputError("A domain named 'relation' can only come last, after the nodes'.")
    free = tuple(f"{name}s" if is_relation_domain(name) else name for name in listing.domains)
    listing = listing.in_domains(reading.domains or free)
    return listing if listing.one_mode else replace(listing, directed=None)


def _with_axis_ids(listing: Listing, source: Any) -> Listing:
    if listing.numbered:
        ids = [(d, ids_by_name(own, np.arange(len(own)))) for d, own in listing.nodes.items()]
        return replace(listing, ids=tuple(ids))
    if not isinstance(source, pd.DataFrame):
        return listing
    # The rows are named by the index or else by the first column.
    axes = zip((0, 0, 1), (source.iloc[:, 0], source.index, source.columns), strict=True)
    ids = []
    for position, labels in axes:
        domain, names = listing.domains[position], [clean(text_of(label)) for label in labels]
        if len(set(names)) == len(names) and (position or set(names) <= set(listing.nodes[domain])):
            ids.append((domain, ids_by_name(names, labels)))
    return replace(listing, ids=tuple(ids))


def is_rows(source: Any) -> bool:
    """Whether a list holds rows of plain values, rather than networks."""
    return all(
        isinstance(row, tuple | list)
        and len(row) > 0
        and isinstance(row[0], Hashable)
        and not (isinstance(row, list) and isinstance(row[0], tuple))
        for row in source[:9]
    )


def frame_of_rows(rows: Any) -> pd.DataFrame:
    for place, row in enumerate(rows):
        if not isinstance(row, tuple | list) or len(row) != len(rows[0]):
            raise InputError(f"The list, row {place}: {row!r} is not like the first, {rows[0]!r}.")
    return pd.DataFrame(list(rows), dtype=object)


def _read(source: Any, reading: Reading) -> Listing:
    if isinstance(source, str | PathLike):
        return _read_file(source, reading)
    if isinstance(source, pd.Series):
        source = source.rename("value").reset_index()
    if isinstance(source, pd.DataFrame):
        return frame_listing(source, reading)
    if isinstance(source, np.ndarray):
        return arrays.ndarray_listing("the array", source, Labels(), reading)
    if isinstance(source, list | tuple) and source and is_rows(source):
        frame = frame_of_rows(source)
        if isinstance(source[0], tuple):
            reading = replace(reading, layout=reading.layout or "list")
        return frame_listing(frame.infer_objects(), reading, "the list")
    # Whoever holds such an object has imported its library already.
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(source):
        return sparse_listing("the sparse matrix", source, Labels(), reading)
    if "networkx" in sys.modules and isinstance(source, sys.modules["networkx"].Graph):
        return networkx_listing(source, reading)
    raise InputError(
        f"Cannot read a {type(source).__name__} as a network. Give a path, a DataFrame, an array, "
        "a sparse matrix, a networkx graph or a list of pairs."
    )


def _read_file(source: str | PathLike[str], reading: Reading) -> Listing:
    path, part = split_part(source)
    content, ending = read_bytes(path), suffix_of(path)
    if found := format_of(content, str(source), ending):
        return found.read(content, str(source), part, reading)
    if (frame := statistical_frame(content, str(source), part)) is not None:
        return frame_listing(frame, reading, str(source))
    check_is_table(str(source))
    if ending == ".adjlist" and reading.layout is None:
        reading = replace(reading, layout="adjacency")
    grid = file_cells(content, str(source), part, reading.layout == "adjacency")
    return grid_listing(grid, reading)
