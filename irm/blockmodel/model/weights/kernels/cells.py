"""The cells of one term of weights, as flat arrays, and the steps that all such terms share.

Each cell has a latent *grade*. Grade 0 is its block's own distribution, each higher one is
`STEP` times wider, and the last is wild: it has nothing to do with the block.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Indices, Ints
from irm.blockmodel.model.arrays import Record, Scratch, State, signed
from irm.blockmodel.model.likelihoods.table import draw_parameters
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, largest, load, store, total
from irm.compiled.special import exp

#: As many as there are lanes, so that a cell's grades are weighed at once.
GRADES = LANES
WILD = GRADES - 1
STEP = 4.0
#: What each grade multiplies: a count, or a real value's variance.
FACTORS = STEP ** np.arange(GRADES)


@dataclass(frozen=True, eq=False)
class WeightCells(Bundle):
    # Shared by all chains, and never changed.
    #: By cell and position.
    nodes: Indices
    values: Floats
    #: The log density of each value, were it wild.
    background: Floats
    #: The distinct counts once a grade's factor is divided out, and by cell and grade which it is.
    levels: Floats
    level: Indices
    #: By position: a node's strength is at `first_strength + node`.
    first_strength: Ints
    #: Entries `starts[s]` onwards of `members` are the cells that strength s multiplies.
    starts: Ints
    members: Indices
    # One chain's own.
    grades: NDArray[np.uint8]
    #: The log of each grade's prior probability.
    log_shares: Floats
    #: Latent events that are added to a count or, if negative, to its shape.
    padding: Floats
    #: Logs, and in an array of one their standard deviation.
    strengths: Floats
    spread: Floats
    # Scratch. Vector loops need the first three padded with zeros to whole lanes.
    #: 1, or 0 for a wild cell; and the count that the block sees.
    inlier: Floats
    counts: Floats
    #: A count's mean divided by r, and the part of its log that is due to strengths.
    odds: Floats
    log_strength: Floats
    blocks: Indices
    #: By grade.
    scratch: Floats
    #: By level, how many inlier cells hold it, and the log of its binomial coefficient.
    tallies: Floats


@helper
def draw_blocks(
    state: State,
    work: Scratch,
    term: Record,
    cells: Any,
    parameters: Floats,
    rng: np.random.Generator,
) -> int:
    """The parameters of the blocks that hold cells, which are marked and listed in `work`.

    It reads the bundle's `nodes`, and fills its `blocks`.
    """
    stride, count = term["stride"], 0
    for cell in range(len(cells.nodes)):
        block = term["first_block"]
        for position in range(term["arity"]):
            block += stride[position] * signed(state.classes[cells.nodes[cell, position]])
        if term["symmetric"]:
            first = signed(state.classes[cells.nodes[cell, 0]])
            excess = max(first - signed(state.classes[cells.nodes[cell, 1]]), 0)
            block -= excess * (stride[0] - stride[1])
        cells.blocks[cell] = block
        if not work.marked[block]:
            work.marked[block], work.blocks[1, count] = 1, block
            count += 1
            draw_parameters(term, state.stats, block, parameters, rng)
    return count


@inlined
def unmark(work: Scratch, count: int) -> None:
    for at in range(count):
        work.marked[work.blocks[1, at]] = 0


@inlined
def draw_grade(cells: WeightCells, cell: int, logs: Lanes, rng: np.random.Generator) -> float:
    """Given the cell's log density under each grade. Returns that with the grade summed out."""
    logs = logs + load(cells.log_shares, 0)
    top = largest(logs)
    odds = exp(logs - top)
    store(cells.scratch, 0, odds)
    together = total(odds)
    left, grade = rng.random() * together - cells.scratch[0], 0
    while left >= 0.0 and grade < WILD:
        grade += 1
        left -= cells.scratch[grade]
    cells.grades[cell] = grade
    return top + math.log(together)
