"""The grades of real values."""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SQUARES, SUM, Scratch, State
from irm.blockmodel.model.likelihoods.normal import PRECISION
from irm.blockmodel.model.weights.kernels.cells import (
    FACTORS,
    STEP,
    WILD,
    WeightCells,
    draw_blocks,
    draw_grade,
    unmark,
)
from irm.compiled.jit import kernel
from irm.compiled.lanes import load
from irm.compiled.special import LOG_TWO_PI

_PRECISIONS = 1 / FACTORS


@kernel
def redraw_reals(
    state: State,
    work: Scratch,
    t: int,
    cells: WeightCells,
    parameters: Floats,
    blur: float,
    rng: np.random.Generator,
) -> float:
    """Returns the cells' log density, less the part that the blocks' new statistics carry."""
    unmark(work, draw_blocks(state, work, state.terms[t], cells, parameters, rng))
    rest, logs = 0.0, cells.scratch
    for cell in range(len(cells.nodes)):
        drawn, value = parameters[cells.blocks[cell]], cells.values[cell]
        peak = drawn[EXPOSURE] - 0.5 * LOG_TWO_PI
        fall = drawn[PRECISION] + value * drawn[SUM] + (value * value + blur) * drawn[SQUARES]
        for grade in range(WILD):
            logs[grade] = peak + fall * _PRECISIONS[grade] - 0.5 * grade * math.log(STEP)
        logs[WILD] = cells.background[cell]
        rest += draw_grade(cells, cell, load(logs, 0), rng)
        if cells.grades[cell] != WILD:
            rest -= peak + fall * _PRECISIONS[cells.grades[cell]]
    return rest
