"""The list of likelihoods, and the one place where kernels choose among them."""

import math
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, PRECISION, SQUARES, SUM, Record
from irm.blockmodel.model.likelihoods import (
    bernoulli,
    negative_binomial,
    normal,
    poisson,
    scaled_normal,
)
from irm.blockmodel.model.likelihoods.common import BlockLikelihood, Conjugate
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, larger, load, spread, total

CONJUGATE: tuple[Conjugate, ...] = (bernoulli, poisson, normal)
#: A term's `kind` is its likelihood's place here. Kernels give NaN for one that they lack.
LIKELIHOODS: tuple[BlockLikelihood, ...] = (*CONJUGATE, negative_binomial, scaled_normal)
BERNOULLI, POISSON, NORMAL, NEGATIVE_BINOMIAL, SCALED_NORMAL = range(len(LIKELIHOODS))


@inlined
def block_marginal(
    term: Record, a: Any, b: Any, exposure: Lanes, sums: Lanes, squares: Lanes
) -> Lanes:
    """The log marginal likelihood, plus its value for an empty block.

    Uncompiled, it takes any numpy arrays.
    """
    return _marginal(term, a, b, exposure, sums, squares, exposure)


@inlined
def _marginal(
    term: Record, a: Any, b: Any, exposure: Lanes, sums: Lanes, squares: Lanes, precisions: Lanes
) -> Lanes:
    exposure = larger(exposure, 0.0)  # weights can leave rounding error below zero
    if term["kind"] == NEGATIVE_BINOMIAL:
        a, b = negative_binomial.beta_prior(a, b, term["shape"])
        exposure = term["shape"] * exposure + sums
    if term["kind"] == BERNOULLI or term["kind"] == NEGATIVE_BINOMIAL:
        return bernoulli.marginal(a, b, exposure, sums)
    if term["kind"] == POISSON:
        return poisson.marginal(a, b, exposure, sums)
    if term["kind"] == NORMAL or term["kind"] == SCALED_NORMAL:
        return normal.marginal(a, b, exposure, sums, squares, larger(precisions, 0.0))
    return exposure * math.nan


@inlined
def _precisions(term: Record) -> int:
    """The statistic that holds the cells' total precision."""
    return PRECISION if term["statistics"] > PRECISION else EXPOSURE


@helper
def draw_parameters(
    term: Record,
    stats: Floats,
    block: int,
    parameters: Floats,
    rng: np.random.Generator,
) -> None:
    """From the posterior, as what a unit of each statistic adds to the log likelihood."""
    inverse_temperature, a, b = term["inverse_temperature"], term["a"], term["b"]
    exposure, sums = (
        inverse_temperature * max(stats[block, EXPOSURE], 0.0),
        inverse_temperature * stats[block, SUM],
    )
    drawn = math.nan, math.nan, math.nan
    if term["kind"] == NEGATIVE_BINOMIAL:
        a, b = negative_binomial.beta_prior(a, b, term["shape"])
        a, b, exposure, sums = a + sums, b + term["shape"] * exposure, 0.0, 0.0
    if term["kind"] == BERNOULLI or term["kind"] == NEGATIVE_BINOMIAL:
        drawn = bernoulli.draw(a, b, exposure, sums, rng)
        if term["kind"] == NEGATIVE_BINOMIAL:  # a cell is r misses, and each event one hit
            drawn = term["shape"] * drawn[EXPOSURE], drawn[SUM] + drawn[EXPOSURE], 0.0
    elif term["kind"] == POISSON:
        drawn = poisson.draw(a, b, exposure, sums, rng)
    elif term["kind"] == NORMAL or term["kind"] == SCALED_NORMAL:
        column = _precisions(term)
        squares, precisions = (
            inverse_temperature * stats[block, SQUARES],
            inverse_temperature * max(stats[block, column], 0.0),
        )
        parts = normal.draw(a, b, exposure, sums, squares, precisions, rng)
        parameters[block, column] = inverse_temperature * parts[PRECISION]
        shared = parts[PRECISION] if column == EXPOSURE else 0.0
        drawn = parts[EXPOSURE] + shared, parts[SUM], parts[SQUARES]
    for statistic in range(3):
        parameters[block, statistic] = inverse_temperature * drawn[statistic]


@inlined
def from_coordinates(kind: int, first: Any, second: Any) -> tuple[Any, Any]:
    """(a, b) from the two coordinates on which their prior is normal."""
    if kind == BERNOULLI:
        return bernoulli.from_coordinates(first, second)
    if kind in (POISSON, NEGATIVE_BINOMIAL):
        return poisson.from_coordinates(first, second)
    if kind in (NORMAL, SCALED_NORMAL):
        return normal.from_coordinates(first, second)
    return math.nan, math.nan


@inlined
def to_coordinates(kind: int, a: float, b: float) -> tuple[float, float]:
    if kind == BERNOULLI:
        return bernoulli.to_coordinates(a, b)
    if kind in (POISSON, NEGATIVE_BINOMIAL):
        return poisson.to_coordinates(a, b)
    if kind in (NORMAL, SCALED_NORMAL):
        return normal.to_coordinates(a, b)
    return math.nan, math.nan


@helper
def sum_marginals(term: Record, gathered: Floats, row: int, count: int) -> float:
    """`block_marginal` over `count` gathered blocks, padded with empty ones to whole lanes."""
    width = gathered.shape[1]
    for statistic in range(term["statistics"]):
        for padding in range(count, (count + LANES - 1) // LANES * LANES):
            gathered[row + statistic, padding] = 0.0
    inverse_temperature, sums = term["inverse_temperature"], spread(0.0)
    for at in range(row * width, row * width + count, LANES):
        sums = sums + _marginal(
            term,
            term["a"],
            term["b"],
            inverse_temperature * load(gathered, at),
            inverse_temperature * load(gathered, at + width),
            inverse_temperature * load(gathered, at + 2 * width),
            inverse_temperature * load(gathered, at + _precisions(term) * width),
        )
    return total(sums)
