"""Counts: a block's rate has a Gamma(a, rate b) prior."""

import math
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import Record
from irm.blockmodel.model.likelihoods.common import Coded, Forecast, Priors
from irm.compiled.jit import inlined
from irm.compiled.lanes import Lanes
from irm.compiled.random import gamma_in_parts
from irm.compiled.special import log, log_gamma_above, rising

STATISTICS = 2
OF_RATES = True


def code(values: Floats | None, cells: int, unlisted_zeros: bool) -> Coded:
    values = np.ones(cells) if values is None else values
    counts = values[values != 0]
    return Coded(counts, values != 0, centre=math.log(counts.mean()) if len(counts) else 0.0)


def log_constant(values: Floats, scale: float) -> float:
    counts, repeats = np.unique(values, return_counts=True)
    return -float(repeats @ np.array([math.lgamma(count + 1) for count in counts]))


def priors(centre: float) -> Priors:
    """Of the logs of the prior mean and of a."""
    return (centre, 5.0), (-0.5, 1.5)


def first_coordinate(exposure: float, total: float) -> float:
    return math.log((total + 0.5) / (exposure + 0.5))


@inlined
def from_coordinates(first: Any, second: Any) -> tuple[Any, Any]:
    return np.exp(second), np.exp(second - first)


@inlined
def to_coordinates(a: float, b: float) -> tuple[float, float]:
    return math.log(a / b), math.log(a)


@inlined
def marginal(a: float, b: float, exposure: Lanes, sums: Lanes) -> Lanes:
    shape = a + sums
    return log_gamma_above(shape) - log(rising(shape)) - shape * log(b + exposure)


@inlined
def draw(
    a: float, b: float, exposure: float, sums: float, rng: np.random.Generator
) -> tuple[float, float, float]:
    events, boost = gamma_in_parts(a + sums, rng)
    log_rate = math.log(events / (b + exposure)) + boost
    return -math.exp(log_rate), log_rate, 0.0


def block_mean(term: Record, stats: Floats) -> Any:
    from scipy.stats import gamma

    exposure, sums, _ = stats
    return gamma(term["a"] + sums, scale=1 / (term["b"] + exposure))


def forecast(term: Record, stats: Floats, weight: Any, values: Floats | None) -> Forecast:
    from scipy.special import gammaln, xlogy

    exposure, sums, _ = stats
    shape, odds = term["a"] + sums, weight / (term["b"] + exposure)
    log_zero, log_density = -shape * np.log1p(odds), None
    if values is not None:
        ways = gammaln(shape + values) - gammaln(shape) - gammaln(values + 1)
        log_density = ways + log_zero + xlogy(values, odds / (1 + odds))
    return Forecast(-np.expm1(log_zero), shape * odds, log_density)
