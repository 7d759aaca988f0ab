"""Counts: a block's rate has a Gamma(a, rate b) prior."""

import math
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SUM, Record
from irm.blockmodel.model.likelihoods.common import (
    Blocks,
    Coded,
    Coding,
    Forecast,
    Given,
    Priors,
    exposure_of,
    statistic,
    tempered,
)
from irm.compiled.jit import inlined
from irm.compiled.lanes import Lanes
from irm.compiled.random import gamma_in_parts
from irm.compiled.special import log, log_gamma_above, rising

OF_RATES = True


def code(given: Given) -> Coding:
    kept = given.values != 0
    counts = given.values[kept]
    return Coded(values=counts, centre=math.log(counts.mean()) if len(counts) else 0.0), kept


def log_constant(values: Floats, scale: float) -> float:
    counts, repeats = np.unique(values, return_counts=True)
    return -float(repeats @ np.array([math.lgamma(count + 1) for count in counts]))


def priors(centre: float) -> Priors:
    """Of the logs of the prior mean and of a."""
    return (centre, 5.0), (-0.5, 1.5)


def first_coordinate(totals: Floats) -> float:
    return math.log((totals[SUM] + 0.5) / (totals[EXPOSURE] + 0.5))


@inlined
def from_coordinates(first: Any, second: Any) -> tuple[Any, Any]:
    return np.exp(second), np.exp(second - first)


@inlined
def to_coordinates(a: float, b: float) -> tuple[float, float]:
    return math.log(a / b), math.log(a)


@inlined
def marginal(term: Record, blocks: Blocks) -> Lanes:
    shape, rate = term["a"] + statistic(blocks, SUM), term["b"] + exposure_of(blocks)
    return log_gamma_above(shape) - log(rising(shape)) - shape * log(rate)


@inlined
def draw(term: Record, stats: Floats, drawn: Floats, rng: np.random.Generator) -> None:
    power, exposure, sums = tempered(term, stats)
    events, boost = gamma_in_parts(term["a"] + sums, rng)
    log_rate = math.log(events / (term["b"] + exposure)) + boost
    drawn[EXPOSURE], drawn[SUM] = -power * math.exp(log_rate), power * log_rate


def block_mean(term: Record, stats: Floats) -> Any:
    from scipy.stats import gamma

    exposure, sums = stats
    return gamma(term["a"] + sums, scale=1 / (term["b"] + exposure))


def forecast(
    coded: Coded, term: Record, stats: Floats, weight: Any, values: Floats | None
) -> Forecast:
    from scipy.special import gammaln, xlogy

    exposure, sums = stats
    shape, odds = term["a"] + sums, weight / (term["b"] + exposure)
    log_zero, log_density = -shape * np.log1p(odds), None
    if values is not None:
        ways = gammaln(shape + values) - gammaln(shape) - gammaln(values + 1)
        log_density = ways + log_zero + xlogy(values, odds / (1 + odds))
    return Forecast(-np.expm1(log_zero), shape * odds, log_density)
