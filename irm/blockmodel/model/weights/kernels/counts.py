"""The shape r of counts, their grades, and the padding that hides nodes' strengths.

A block sees a count divided by its grade's factor, rounded down. Any remainder is as likely.

With p = m / (m + r) for a block of mean m, a count x whose strengths multiply to c has a
likelihood proportional to p^x (1 - p)^r (1 - p + c p)^-(x + r). The last factor is a negative
binomial series in (1 - c) p if c < 1, and otherwise in (1 - 1 / c) (1 - p). Given which term of
the series, the *padding*, it is one more power of p or of 1 - p, and the block stays conjugate.
"""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SUM, Record, Scratch, State
from irm.blockmodel.model.likelihoods.negative_binomial import beta_prior
from irm.blockmodel.model.weights.kernels.cells import (
    STEP,
    WILD,
    WeightCells,
    draw_blocks,
    draw_grade,
    unmark,
)
from irm.blockmodel.model.weights.kernels.strengths import (
    LOG_ODDS,
    log_block_prior,
    redraw_spread,
    set_odds,
    shift_classes,
    step_each,
    stretch,
)
from irm.compiled.jit import helper, kernel
from irm.compiled.lanes import LANES, load, spread, total
from irm.compiled.random import gamma_in_parts, log_sum
from irm.compiled.slicing import log_normal_prior, shrink
from irm.compiled.special import log

#: The mean and deviation of log r.
SHAPE_PRIOR = (1.0, 2.5)
#: More columns of a block's parameters: log(1 - p), and p.
LOG_MISS, CHANCE = 1, 2


@helper
def _shape_density(
    x: float, term: Record, work: Scratch, blocks: int, cells: WeightCells, parameters: Floats
) -> float:
    """Of log r, with every mean held. It leaves the levels' coefficients in `tallies`."""
    shape, step = math.exp(x), math.log(term["shape"]) - x
    density, empty = log_normal_prior(x, SHAPE_PRIOR), math.lgamma(shape)
    for level in range(len(cells.levels)):
        count = cells.levels[level]
        cells.tallies[level, 1] = math.lgamma(count + shape) - empty - math.lgamma(count + 1.0)
        density += cells.tallies[level, 0] * (cells.tallies[level, 1] + count * step)
    sums, factor = spread(0.0), math.exp(step)
    for at in range(0, len(cells.odds), LANES):
        trials = load(cells.inlier, at) * (load(cells.counts, at) + shape)
        sums = sums + trials * log(1.0 + factor * load(cells.odds, at))
    prior = beta_prior(term["a"], term["b"], shape)
    log_beta = math.lgamma(prior[0]) + math.lgamma(prior[1]) - math.lgamma(prior[0] + prior[1])
    for at in range(blocks):
        log_odds = parameters[work.blocks[1, at], LOG_ODDS]
        density += log_block_prior(log_odds + step, prior) - log_beta
    return density - total(sums)


@helper
def _redraw_shape(
    term: Record,
    work: Scratch,
    blocks: int,
    cells: WeightCells,
    parameters: Floats,
    rng: np.random.Generator,
) -> None:
    before, given = math.log(term["shape"]), (term, work, blocks, cells, parameters)
    height = _shape_density(before, *given) + math.log(1.0 - rng.random())
    # From the width of a sharp posterior to that of the prior.
    width = 10.0 * (1.0 + len(cells.nodes)) ** (-0.5 * rng.random())
    low = before - width * rng.random()
    x, _ = shrink(_shape_density, given, before, height, (low, low + width), rng)
    term["shape"] = math.exp(x)
    for at in range(blocks):
        block = work.blocks[1, at]
        parameters[block, LOG_ODDS] += before - x
        parameters[block, LOG_MISS] = -log_sum(0.0, parameters[block, LOG_ODDS])
        parameters[block, CHANCE] = -math.expm1(parameters[block, LOG_MISS])


@helper
def _apply_grades(cells: WeightCells) -> None:
    for level in range(len(cells.levels)):
        cells.tallies[level, 0] = 0.0
    for cell in range(len(cells.nodes)):
        level = cells.level[cell, cells.grades[cell]]
        cells.inlier[cell], cells.counts[cell] = cells.grades[cell] != WILD, cells.levels[level]
        cells.tallies[level, 0] += cells.inlier[cell]


@kernel
def redraw_counts(
    state: State,
    work: Scratch,
    t: int,
    cells: WeightCells,
    parameters: Floats,
    searching: bool,
    rng: np.random.Generator,
) -> float:
    """Returns the cells' log density, less the part that the blocks' new statistics carry."""
    term = state.terms[t]
    _apply_grades(cells)
    blocks = draw_blocks(state, work, term, cells, parameters, rng)
    for at in range(blocks):
        drawn = parameters[work.blocks[1, at]]
        drawn[LOG_ODDS] = drawn[SUM] - drawn[EXPOSURE] / term["shape"]
    set_odds(cells, parameters)
    if len(cells.strengths):
        stretch(cells, parameters, term["shape"], rng)
        step_each(cells, term["shape"], rng)
        if not searching:  # a search keeps strengths blind to classes, so they can merge
            shift_classes(state, work, term, cells, parameters, rng)
        redraw_spread(cells, rng)
    unmark(work, blocks)
    _redraw_shape(term, work, blocks, cells, parameters, rng)
    if len(cells.strengths):
        set_odds(cells, parameters)
    shape, logs = term["shape"], cells.scratch
    rest = log_normal_prior(math.log(shape), SHAPE_PRIOR)
    for cell in range(len(cells.nodes)):
        drawn, log_strength, level = (
            parameters[cells.blocks[cell]],
            cells.log_strength[cell],
            cells.level[cell],
        )
        log_miss = drawn[LOG_MISS] if log_strength == 0.0 else -math.log(1.0 + cells.odds[cell])
        log_hit = drawn[LOG_ODDS] + log_strength + log_miss
        for grade in range(WILD):
            logs[grade] = cells.tallies[level[grade], 1] + cells.levels[level[grade]] * log_hit
            logs[grade] += shape * log_miss - grade * math.log(STEP)
        logs[WILD] = cells.background[cell]
        rest += draw_grade(cells, cell, load(logs, 0), rng)
        cells.padding[cell] = extra = 0.0
        if cells.grades[cell] == WILD:
            continue
        count = cells.levels[level[cells.grades[cell]]]
        if log_strength != 0.0:
            ratio = -math.expm1(-abs(log_strength)) * (
                drawn[CHANCE] if log_strength < 0.0 else 1.0 - drawn[CHANCE]
            )
            rate, boost = gamma_in_parts(count + shape, rng)
            rate *= math.exp(boost) if boost else 1.0
            extra = float(rng.poisson(rate * ratio / (1.0 - ratio)))
            cells.padding[cell] = extra if log_strength < 0.0 else -extra
        hits = count + extra if log_strength < 0.0 else count
        rest -= hits * drawn[LOG_ODDS] + (count + shape + extra) * drawn[LOG_MISS]
    return rest
