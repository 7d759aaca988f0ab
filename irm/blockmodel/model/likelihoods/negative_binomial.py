"""Counts more spread out than Poisson's: a cell of mean m has the variance m + m^2 / r.

The blocks share r, the term's `shape`. A block's mean has the prior mean a / b, and its prior
tends to Poisson's Gamma(a, rate b) as r grows. Values are stored less `shift`, the least one.
"""

import math
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SUM, Record
from irm.blockmodel.model.likelihoods import bernoulli, poisson
from irm.blockmodel.model.likelihoods.common import (
    Blocks,
    Coded,
    Coding,
    Given,
    exposure_of,
    statistic,
    tempered,
)
from irm.compiled.jit import inlined
from irm.compiled.lanes import Lanes

OF_RATES = False

priors, first_coordinate = poisson.priors, poisson.first_coordinate


def code(given: Given) -> Coding:
    """Where there are zeros, a term of links explains them, and these counts start at 1."""
    excess = given.values - given.unlisted_zeros
    centre = math.log(np.median(excess) + 0.5) if len(excess) else 0.0
    return Coded(values=excess, shift=float(given.unlisted_zeros), centre=centre), slice(None)


def log_constant(values: Floats, scale: float) -> float:
    """None: the binomial coefficients depend on r."""
    return 0.0


@inlined
def beta_prior(a: float, b: float, shape: float) -> tuple[float, float]:
    """Of m / (m + r). A block is then Bernoulli's, with r misses for each cell."""
    return a + a * a / (b * shape), 1.0 + a + b * shape


@inlined
def marginal(term: Record, blocks: Blocks) -> Lanes:
    hits, misses = beta_prior(term["a"], term["b"], term["shape"])
    misses_seen = term["shape"] * exposure_of(blocks)
    return bernoulli.log_beta(hits + statistic(blocks, SUM), misses + misses_seen)


@inlined
def draw(term: Record, stats: Floats, drawn: Floats, rng: np.random.Generator) -> None:
    power, exposure, sums = tempered(term, stats)
    hits, misses = beta_prior(term["a"], term["b"], term["shape"])
    log_miss, log_odds = bernoulli.draw_beta(hits + sums, misses + term["shape"] * exposure, rng)
    drawn[EXPOSURE], drawn[SUM] = power * (term["shape"] * log_miss), power * (log_odds + log_miss)


def _posterior(term: Record, stats: Floats) -> tuple[Floats, Floats]:
    exposure, sums = stats[:2]
    hits, misses = beta_prior(term["a"], term["b"], term["shape"])
    return hits + sums, misses + term["shape"] * exposure


def draw_means(term: Record, stats: Floats, size: Any, rng: np.random.Generator) -> Floats:
    hits, misses = (rng.standard_gamma(own, size) for own in _posterior(term, stats))
    return term["shape"] * hits / misses


def excess_mean(term: Record, stats: Floats) -> Floats:
    hits, misses = _posterior(term, stats)
    return term["shape"] * hits / (misses - 1)


def log_mass(term: Record, stats: Floats, weight: Floats, count: Any) -> Floats:
    """Exact at a weight of 1. Another weight adds the change in Laplace's approximation."""
    from scipy.special import betaln

    (hits, misses), shape = _posterior(term, stats), term["shape"]

    def peak(factor: Any) -> Floats:
        """The integrand is log-concave in the log odds, and its mode solves a quadratic."""
        square, constant = factor * (misses + shape), hits + count
        linear = misses - count + factor * (shape - hits)
        root = np.abs(linear) + np.sqrt(linear**2 + 4 * square * constant)
        odds = np.where(linear > 0, 2 * constant / root, root / (2 * square))
        height, curvature = constant * np.log(odds) + count * np.log(factor), 0.0
        for power, own in ((hits + misses, odds), (count + shape, factor * odds)):
            height = height - power * np.log1p(own)
            curvature = curvature + power * own / (1 + own) ** 2
        return height - 0.5 * np.log(curvature)

    ways = -betaln(count + 1, shape) - np.log(count + shape)
    exact = ways + betaln(hits + count, misses + shape) - betaln(hits, misses)
    return exact if np.all(weight == 1) else exact + (peak(weight) - peak(1.0))
