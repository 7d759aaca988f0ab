"""The cells of all terms of one position, listed node by node.

Under views a table is a term for each column. An index for each term would take memory, and a
visit to each would take time, in proportion to rows times columns.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Indices, Ints
from irm.blockmodel.model.arrays import MARK, NONE, RUN, Record, State, signed
from irm.compiled.jit import inlined


class MarkRun(NamedTuple):
    """Some of one term's marks."""

    #: Each one's node or, past the last node, its sheet.
    rows: NDArray[Any]
    term: int
    statistic: int
    amount: float
    first_value: int = NONE


def index_marks(parts: Sequence[MarkRun], rows: int) -> tuple[Ints, Any, Any, Indices]:
    """`first_marks`, `marks`, `runs` and `marked_nodes`."""
    owners = np.concatenate([np.empty(0, np.uint32), *(p.rows.astype(np.uint32) for p in parts)])
    places = np.empty(len(owners), np.uint32)
    places[np.argsort(owners, kind="stable")] = np.arange(len(owners), dtype=np.uint32)
    marks, runs, done = np.empty(len(owners), MARK), np.empty(len(parts), RUN), 0
    for number, (own, term, statistic, amount, first_value) in enumerate(parts):
        at = places[done : done + len(own)]
        runs[number] = term, statistic, first_value, done, done + len(own), amount
        marks[at] = term, statistic, NONE, amount
        if first_value != NONE:
            marks["cell"][at] = first_value + np.arange(len(own))
        done += len(own)
    return np.append(0, np.bincount(owners, minlength=rows).cumsum()), marks, runs, owners


@inlined
def marks_of(state: State, row: int) -> range:
    return range(state.first_marks[row], state.first_marks[row + 1])


@inlined
def sheet_marks(state: State, sheet: int) -> range:
    return marks_of(state, len(state.classes) + sheet)


@inlined
def holds(state: State, sheet: int, node: int) -> bool:
    return bool(state.present[state.layers[sheet]["present"] + node])


@inlined
def amount_of(state: State, mark: Record) -> float:
    cell = signed(mark["cell"])
    return np.float64(mark["amount"]) if cell == NONE else state.values[cell]
