"""Matrix Market. Nodes count from 1."""

import io
import re
from dataclasses import replace

import numpy as np

from irm.relations.listing import Listing, check_node_count
from irm.relations.options import Reading
from irm.relations.readers.matrices import Labels, array_listing, sparse_listing
from irm.tables.encoding import as_utf8
from irm.tables.files import parsed_as
from irm.tables.grid import check_cells


def read(content: bytes, source: str, part: str | None, reading: Reading) -> Listing:
    from scipy.io import mminfo, mmread

    # Network Repository's files begin with one % in place of two.
    content = as_utf8(content, source).replace("\N{NO-BREAK SPACE}".encode(), b" ")
    content = re.sub(rb"(?i)\A\s*%+\s*MatrixMarket", b"%%MatrixMarket", content) + b"\n"
    with parsed_as("Matrix Market", source):
        rows, columns, entries, _, _, symmetry = mminfo(io.BytesIO(content))
        check_node_count(max(rows, columns), source)
        check_cells(source, entries)
        matrix = mmread(io.BytesIO(content))
    listing_of = array_listing if isinstance(matrix, np.ndarray) else sparse_listing
    listing = listing_of(source, matrix, Labels(first=1), reading)
    if symmetry != "symmetric" or not listing.one_mode or listing.directed is not None:
        return listing
    upper = np.flatnonzero(listing.cells[:, 0] <= listing.cells[:, 1])
    return replace(listing.take(upper), directed=False, zeros_stated=False)
