"""Under degree correction, the nodes' strengths, which multiply the mean of a count.

The moves take the blocks' log odds as given, and have the padding summed out.
"""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import Record, Scratch, State
from irm.blockmodel.model.columns import list_blocks
from irm.blockmodel.model.likelihoods.negative_binomial import beta_prior
from irm.blockmodel.model.weights.kernels.cells import WeightCells
from irm.compiled.jit import helper, inlined
from irm.compiled.random import accept, log_sum
from irm.compiled.slicing import CUT_OFF, log_normal_prior, slice_within

#: The mean and deviation of the log of the strengths' spread.
SPREAD_PRIOR = (-1.0, 1.0)
#: The column of a block's parameters that holds log(mean / r).
LOG_ODDS = 0


@inlined
def log_block_prior(log_odds: float, prior: tuple[float, float]) -> float:
    return prior[0] * log_odds - (prior[0] + prior[1]) * log_sum(0.0, log_odds)


@helper
def set_odds(cells: WeightCells, parameters: Floats) -> None:
    for cell in range(len(cells.nodes)):
        log_strength = 0.0
        for position in range(len(cells.first_strength)):
            log_strength += cells.strengths[
                cells.first_strength[position] + cells.nodes[cell, position]
            ]
        cells.log_strength[cell] = log_strength
        cells.odds[cell] = math.exp(parameters[cells.blocks[cell], LOG_ODDS] + log_strength)


@inlined
def _gain(cells: WeightCells, cell: int, shape: float, step: float, factor: float) -> float:
    """In log likelihood, if a cell's mean grew by the factor, whose log is `step`."""
    count, odds = cells.counts[cell], cells.odds[cell]
    growth = math.log((1.0 + odds * factor) / (1.0 + odds))
    return cells.inlier[cell] * (count * step - (count + shape) * growth)


@helper
def stretch(cells: WeightCells, parameters: Floats, shape: float, rng: np.random.Generator) -> None:
    """All strengths together with their spread, which would crawl where cells say little."""
    step, before = rng.standard_normal() * 30.0 ** -rng.random(), math.log(cells.spread[0])
    gain = log_normal_prior(before + step, SPREAD_PRIOR) - log_normal_prior(before, SPREAD_PRIOR)
    factor = math.exp(step)
    for cell in range(len(cells.nodes)):
        own = cells.log_strength[cell] * (factor - 1.0)
        gain += _gain(cells, cell, shape, own, math.exp(own))
    if accept(gain, rng):
        cells.spread[0] *= factor
        for s in range(len(cells.strengths)):
            cells.strengths[s] *= factor
        set_odds(cells, parameters)


@helper
def step_each(cells: WeightCells, shape: float, rng: np.random.Generator) -> None:
    """A Metropolis step for each strength, scaled by its counts. `log_strength` goes stale."""
    precision = 1.0 / cells.spread[0] ** 2
    for s in range(len(cells.strengths)):
        members, information = cells.members[cells.starts[s] : cells.starts[s + 1]], precision
        for cell in members:
            count = cells.counts[cell]
            information += cells.inlier[cell] * count * shape / (count + shape)
        step = 2.4 * rng.standard_normal() / math.sqrt(information)
        gain, factor = -precision * step * (cells.strengths[s] + 0.5 * step), math.exp(step)
        for cell in members:
            gain += _gain(cells, cell, shape, step, factor)
        if accept(gain, rng):
            cells.strengths[s] += step
            for cell in members:
                cells.odds[cell] *= factor


@helper
def shift_classes(
    state: State,
    work: Scratch,
    term: Record,
    cells: WeightCells,
    parameters: Floats,
    rng: np.random.Generator,
) -> None:
    """Raise a class's strengths and lower its blocks alike, which changes no cell's mean."""
    prior, spread = beta_prior(term["a"], term["b"], term["shape"]), cells.spread[0]
    blocks, sums = work.blocks[0], work.numbers
    for position in range(term["arity"]):
        if term["symmetric"] and position == 1:
            continue
        d, first = term["domain"][position], cells.first_strength[position]
        domain, mirrored = state.domains[d], term["symmetric"] and position == 0
        count = domain["count"]
        for k in range(count):
            sums[k] = 0.0
        for node in range(domain["first_node"], domain["stop_node"]):
            sums[state.classes[node]] += cells.strengths[first + node]
        for k in range(count):
            size, columns = state.sizes[d, k], list_blocks(state, term, position, k, blocks)
            step = 2.0 * rng.standard_normal() / math.sqrt(size / spread**2 + term["a"] * columns)
            gain = -step * (sums[k] + 0.5 * size * step) / spread**2
            for column in range(columns):
                if work.marked[blocks[column]]:
                    log_odds = parameters[blocks[column], LOG_ODDS]
                    drop = 2.0 * step if mirrored and column % count == k else step
                    gain += log_block_prior(log_odds - drop, prior)
                    gain -= log_block_prior(log_odds, prior)
            sums[k] = step if accept(gain, rng) else 0.0
            for column in range(columns):
                twice = mirrored and column % count == k
                parameters[blocks[column], LOG_ODDS] -= 2.0 * sums[k] if twice else sums[k]
        for node in range(domain["first_node"], domain["stop_node"]):
            cells.strengths[first + node] += sums[state.classes[node]]


@helper
def _spread_density(x: float, strengths: int, squares: float) -> float:
    return log_normal_prior(x, SPREAD_PRIOR) - strengths * x - 0.5 * squares * math.exp(-2.0 * x)


@helper
def redraw_spread(cells: WeightCells, rng: np.random.Generator) -> None:
    squares, reach = 0.0, CUT_OFF * SPREAD_PRIOR[1]
    for s in range(len(cells.strengths)):
        squares += cells.strengths[s] ** 2
    given, bracket = (
        (len(cells.strengths), squares),
        (SPREAD_PRIOR[0] - reach, SPREAD_PRIOR[0] + reach),
    )
    x, _ = slice_within(_spread_density, given, math.log(cells.spread[0]), bracket, rng)
    cells.spread[0] = math.exp(x)
