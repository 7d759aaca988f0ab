"""Categories: a block's probabilities have a Dirichlet prior.

One category is *implied*, as a non-link is: it has no statistic, and b pseudo-counts. The others
divide a pseudo-counts by the term's `shares`, which have a flat prior. Fixed at the categories'
frequencies, they would let blocks of one cell each fit noise better than one block does.
"""

import math
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SUM, Record
from irm.blockmodel.model.likelihoods import bernoulli
from irm.blockmodel.model.likelihoods.common import (
    Blocks,
    Coded,
    Coding,
    Forecast,
    Given,
    exposure_of,
    statistic,
)
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, larger, spread, total
from irm.compiled.random import log_gamma_draw, log_sum
from irm.compiled.slicing import slice_within
from irm.compiled.special import log, log_gamma_above, rising

OF_RATES = True
#: The bound on ab / (a + b), which is about a category's pseudo-count. Without one, noise would
#: let all blocks be alike, and then classes cost nothing.
STRONGEST = 2.0

priors, log_constant = bernoulli.priors, bernoulli.log_constant


def code(given: Given) -> Coding:
    """The implied category is that of unlisted cells, or else the commonest."""
    places = given.values.astype(np.int64)
    seen = np.bincount(places, minlength=max(2, given.categories))
    order = np.argsort(-seen, kind="stable")
    if given.unlisted_zeros:
        order = np.append(0, order[order > 0])
    adds_to, weights = np.argsort(order)[places], seen[order[1:]] + 0.5
    coded = Coded(
        statistics=len(order),
        sums=len(order) - 1,
        adds_to=adds_to[adds_to > 0],
        order=tuple(order.tolist()),
        shares=(0.0, *(weights / weights.sum()).tolist()),
    )
    return coded, adds_to > 0


def first_coordinate(totals: Floats) -> float:
    return bernoulli.first_coordinate(np.array([totals[EXPOSURE], totals[SUM:].sum()]))


@inlined
def from_coordinates(first: Any, second: Any) -> tuple[Any, Any]:
    return bernoulli.from_coordinates(first, -np.log(np.exp(-second) + 1 / STRONGEST))


@inlined
def to_coordinates(a: float, b: float) -> tuple[float, float]:
    return math.log(a / b), -math.log(1 / a + 1 / b - 1 / STRONGEST)


@inlined
def marginal(term: Record, blocks: Blocks) -> Lanes:
    left = exposure_of(blocks)
    whole = term["a"] + term["b"] + left
    logs, product = 0.0 - log_gamma_above(whole), 1.0 / rising(whole)
    for category in range(term["statistics"] - 1, -1, -1):
        if category:
            count = statistic(blocks, category)
            left, x = left - count, term["a"] * term["shares"][category] + count
        else:
            x = term["b"] + larger(left, 0.0)
        logs, product = logs + log_gamma_above(x), product * rising(x)
        if category % 2 == 0:  # two factors share a logarithm; more could overflow
            logs, product = logs - log(product), 0.0 * product + 1.0
    return logs


@inlined
def chance_of_cell(term: Record, held: Floats, added: Floats) -> float:
    left, whole = held[EXPOSURE], term["a"] + term["b"] + held[EXPOSURE]
    for category in range(SUM, term["statistics"]):
        if added[category]:
            return (term["a"] * term["shares"][category] + held[category]) / whole
        left -= held[category]
    return (term["b"] + left) / whole


@helper
def draw(term: Record, stats: Floats, drawn: Floats, rng: np.random.Generator) -> None:
    power, left, log_total = term["inverse_temperature"], stats[EXPOSURE], -math.inf
    for category in range(SUM, term["statistics"]):
        left -= stats[category]
        shape = term["a"] * term["shares"][category] + power * stats[category]
        drawn[category] = log_gamma_draw(shape, rng)
        log_total = log_sum(log_total, drawn[category])
    implied = log_gamma_draw(term["b"] + power * max(left, 0.0), rng)
    drawn[EXPOSURE] = power * (implied - log_sum(log_total, implied))
    for category in range(SUM, term["statistics"]):
        drawn[category] = power * (drawn[category] - implied)


@helper
def _pair_density(
    share: float, term: Record, gathered: Floats, count: int, first: int, both: float
) -> float:
    """If this category has that share, and the next one the rest of `both`."""
    if not 0.0 < share < both:
        return -math.inf
    sums, priors = spread(0.0), (term["a"] * share, term["a"] * (both - share))
    for at in range(0, count, LANES):
        blocks = gathered, at, term["inverse_temperature"]
        x, y = priors[0] + statistic(blocks, first), priors[1] + statistic(blocks, first + 1)
        sums = sums + log_gamma_above(x) + log_gamma_above(y) - log(rising(x) * rising(y))
    empty = math.lgamma(priors[0]) + math.lgamma(priors[1])
    return total(sums) - (count + LANES - 1) // LANES * LANES * empty


@helper
def update_shares(term: Record, gathered: Floats, count: int, rng: np.random.Generator) -> None:
    """Each with the next, given `count` gathered blocks that are padded to whole lanes."""
    shares = term["shares"]
    for first in range(SUM, term["statistics"] - 1):
        both = shares[first] + shares[first + 1]
        given = term, gathered, count, first, both
        share, _ = slice_within(_pair_density, given, shares[first], (0.0, both), rng)
        shares[first], shares[first + 1] = share, both - share


def pseudo_counts(coded: Coded, term: Record, stats: Floats) -> Floats:
    """Each block's Dirichlet posterior, with a last axis in the order of the categories."""
    counts = np.moveaxis(stats, 0, -1) + term["a"] * term["shares"][: len(stats)]
    counts[..., EXPOSURE] += term["b"] - stats[SUM:].sum(axis=0)
    return counts[..., np.argsort(coded.order)]


def forecast(
    coded: Coded, term: Record, stats: Floats, weight: Any, values: Floats | None
) -> Forecast:
    counts = pseudo_counts(coded, term, stats)
    return Forecast.of_categories(counts / counts.sum(axis=-1, keepdims=True), values)
