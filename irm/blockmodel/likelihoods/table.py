"""The list of likelihoods, and the one place where kernels choose among them."""

import math
from typing import Any

import numpy as np

from irm.blockmodel.kernels.state import EXPOSURE, SQUARES, SUM, Floats, Record
from irm.blockmodel.likelihoods import bernoulli, normal, poisson
from irm.blockmodel.likelihoods.common import Likelihood
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, larger, load, spread, total

#: A term's `kind` is its likelihood's place here. Kernels give NaN for one that they lack.
LIKELIHOODS: tuple[Likelihood, ...] = (bernoulli, poisson, normal)
BERNOULLI, POISSON, NORMAL = range(len(LIKELIHOODS))


@inlined
def block_marginal(
    term: Record, a: Any, b: Any, exposure: Lanes, sums: Lanes, squares: Lanes
) -> Lanes:
    """The log marginal likelihood, plus its value for an empty block.

    Uncompiled, it takes any numpy arrays.
    """
    exposure = larger(exposure, 0.0)  # weights can leave rounding error below zero
    if term["kind"] == BERNOULLI:
        return bernoulli.marginal(a, b, exposure, sums)
    if term["kind"] == POISSON:
        return poisson.marginal(a, b, exposure, sums)
    if term["kind"] == NORMAL:
        return normal.marginal(a, b, exposure, sums, squares)
    return exposure * math.nan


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
    drawn = math.nan, math.nan, math.nan
    if term["kind"] == BERNOULLI:
        drawn = bernoulli.draw(a, b, exposure, sums, means, rng)
    elif term["kind"] == POISSON:
        drawn = poisson.draw(a, b, exposure, sums, means, rng)
    elif term["kind"] == NORMAL:
        drawn = normal.draw(a, b, exposure, sums, heat * stats[block, SQUARES], means, rng)
    for statistic in range(3):
        parameters[block, statistic] = heat * drawn[statistic]


@inlined
def from_coordinates(kind: int, first: Any, second: Any) -> tuple[Any, Any]:
    """(a, b) from the two coordinates on which their prior is normal."""
    if kind == BERNOULLI:
        return bernoulli.from_coordinates(first, second)
    if kind == POISSON:
        return poisson.from_coordinates(first, second)
    if kind == NORMAL:
        return normal.from_coordinates(first, second)
    return math.nan, math.nan


@inlined
def to_coordinates(kind: int, a: float, b: float) -> tuple[float, float]:
    if kind == BERNOULLI:
        return bernoulli.to_coordinates(a, b)
    if kind == POISSON:
        return poisson.to_coordinates(a, b)
    if kind == NORMAL:
        return normal.to_coordinates(a, b)
    return math.nan, math.nan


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
            term,
            term["a"],
            term["b"],
            heat * load(gathered, at),
            heat * load(gathered, at + width),
            heat * load(gathered, at + 2 * width),
        )
    return total(sums)
