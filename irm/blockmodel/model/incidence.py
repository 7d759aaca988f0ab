"""Sorting cells by node, in time linear in their number."""

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Ints
from irm.compiled.jit import kernel


@kernel
def index_cells(
    cells: NDArray[np.int32],
    first_nodes: Ints,
    position: int,
    mirrored: bool,
    starts: Ints,
    others: NDArray[np.uint32],
    cell_of: NDArray[np.uint32],
    first_cell: int,
) -> None:
    """Fill one view; `starts` comes zeroed. A `mirrored` cell is listed under both its nodes."""
    arity, ends = cells.shape[1], 2 if mirrored else 1
    for cell in range(len(cells)):
        for end in range(ends):
            starts[cells[cell, position + end]] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for cell in range(len(cells) - 1, -1, -1):
        for own in range(position, position + ends):
            starts[cells[cell, own]] -= 1
            entry = starts[cells[cell, own]]
            if len(cell_of):
                cell_of[entry] = first_cell + cell
            at = entry * (arity - 1)
            for other in range(arity):
                if other != own:
                    others[at] = first_nodes[other] + cells[cell, other]
                    at += 1
