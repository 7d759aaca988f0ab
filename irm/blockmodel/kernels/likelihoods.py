"""The three conjugate families: a block's marginal likelihood, and draws of its parameters."""

import math

import numpy as np

from irm.blockmodel.kernels.state import (
    BERNOULLI,
    EXPOSURE,
    POISSON,
    SQUARES,
    SUM,
    Floats,
    Record,
)
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, larger, load, spread, total
from irm.compiled.special import LOG_TWO_PI, log, log_gamma_above, rising


@inlined
def block_marginal(
    kind: int, a: float, b: float, centre: float, exposure: Lanes, sums: Lanes, squares: Lanes
) -> Lanes:
    """The log marginal likelihood, plus its value for an empty block.

    The priors are Beta(a, b); Gamma(a, rate b); and precision ~ Gamma(1, rate b) with
    mean ~ Normal(centre, 1 / (a precision)). Uncompiled, it takes any numpy arrays.
    """
    exposure = larger(exposure, 0.0)  # weights can leave rounding error below zero
    if kind == BERNOULLI:
        x, y = a + sums, b + (exposure - sums)
        above = log_gamma_above(x) + log_gamma_above(y) - log_gamma_above(x + y)
        return above + log(rising(x + y) / (rising(x) * rising(y)))
    if kind == POISSON:
        shape = a + sums
        return log_gamma_above(shape) - log(rising(shape)) - shape * log(b + exposure)
    shape, weight, pulled = 1.0 + 0.5 * exposure, a + exposure, a * centre + sums
    rate = b + 0.5 * larger(squares + a * centre * centre - pulled * pulled / weight, 0.0)
    normaliser = 0.5 * (log(weight) + LOG_TWO_PI * exposure)
    return log_gamma_above(shape) - log(rising(shape)) - shape * log(rate) - normaliser


@helper
def sum_marginals(term: Record, gathered: Floats, row: int, count: int) -> float:
    """`block_marginal` over `count` gathered blocks, padded with empty ones to whole lanes."""
    width = gathered.shape[1]
    for padding in range(count, (count + LANES - 1) // LANES * LANES):
        for statistic in range(3):
            gathered[row + statistic, padding] = 0.0
    heat, sums = term["heat"], spread(0.0)
    for at in range(row * width, row * width + count, LANES):
        sums = sums + block_marginal(
            term["kind"],
            term["a"],
            term["b"],
            term["centre"],
            heat * load(gathered, at),
            heat * load(gathered, at + width),
            heat * load(gathered, at + 2 * width),
        )
    return total(sums)


@inlined
def _draw_gamma(rng: np.random.Generator, shape: float, mean: bool) -> tuple[float, float]:
    """x and y such that x exp(y) is a draw (Marsaglia and Tsang 2000), or else the mean."""
    boost = 0.0
    if mean:
        return shape, boost
    if shape < 1.0:
        boost = -rng.standard_exponential() / shape
        shape += 1.0
    d = shape - 1 / 3
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        x = rng.standard_normal()
        root, square = 1.0 + c * x, x * x
        v = root * root * root
        if v > 0.0:
            u = 1.0 - rng.random()
            if u < 1.0 - 0.0331 * square * square or math.log(u) < 0.5 * square + d * (
                1 - v + math.log(v)
            ):
                return d * v, boost


@helper
def draw_log_gamma(rng: np.random.Generator, shape: float) -> float:
    """In log space, since a draw with a shape near 0.01 underflows."""
    draw, boost = _draw_gamma(rng, shape, False)
    return math.log(draw) + boost


@helper
def draw_parameters(
    term: Record,
    stats: Floats,
    block: int,
    parameters: Floats,
    means: bool,
    rng: np.random.Generator,
) -> None:
    """From the posterior, as what a unit of each statistic adds to the heated log likelihood.

    With `means`, posterior means stand in for the draws.
    """
    heat, a, b = term["heat"], term["a"], term["b"]
    exposure, sums = heat * max(stats[block, EXPOSURE], 0.0), heat * stats[block, SUM]
    if term["kind"] == BERNOULLI:
        hits, hit_boost = _draw_gamma(rng, a + sums, means)
        misses, miss_boost = _draw_gamma(rng, b + (exposure - sums), means)
        log_odds = math.log(hits / misses) + hit_boost - miss_boost
        odds = math.exp(-abs(log_odds))
        log_miss = -max(log_odds, 0.0) - (math.log1p(odds) if odds > 1e-9 else odds)
        parameters[block, EXPOSURE] = heat * log_miss
        parameters[block, SUM] = heat * log_odds
    elif term["kind"] == POISSON:
        events, boost = _draw_gamma(rng, a + sums, means)
        log_rate = math.log(events / (b + exposure)) + boost
        parameters[block, EXPOSURE] = -heat * math.exp(log_rate)
        parameters[block, SUM] = heat * log_rate
    else:
        weight, pulled = a + exposure, a * term["centre"] + sums
        spread = heat * stats[block, SQUARES] + a * term["centre"] ** 2 - pulled**2 / weight
        rate = b + 0.5 * max(spread, 0.0)
        precision = _draw_gamma(rng, 1.0 + 0.5 * exposure, means)[0] / rate
        noise = 0.0 if means else rng.standard_normal()
        mean = pulled / weight + noise / math.sqrt(weight * precision)
        parameters[block, EXPOSURE] = 0.5 * heat * (math.log(precision) - precision * mean**2)
        parameters[block, SUM] = heat * precision * mean
        parameters[block, SQUARES] = -0.5 * heat * precision
