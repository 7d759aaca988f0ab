"""Links: a block's probability has a Beta(a, b) prior."""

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
    return Coded(None, slice(None) if values is None else values != 0)


def log_constant(values: Floats, scale: float) -> float:
    return 0.0


def priors(centre: float) -> Priors:
    """Of the log odds of the prior mean, and the log of its strength."""
    return (0.0, 5.0), (-0.5, 1.5)


def first_coordinate(exposure: float, total: float) -> float:
    return math.log((total + 0.5) / (exposure - total + 0.5))


@inlined
def from_coordinates(first: Any, second: Any) -> tuple[Any, Any]:
    return np.exp(second) * (1.0 + np.exp(first)), np.exp(second) * (1.0 + np.exp(-first))


@inlined
def to_coordinates(a: float, b: float) -> tuple[float, float]:
    return math.log(a / b), math.log(a * b / (a + b))


@inlined
def marginal(a: float, b: float, exposure: Lanes, sums: Lanes) -> Lanes:
    x, y = a + sums, b + (exposure - sums)
    above = log_gamma_above(x) + log_gamma_above(y) - log_gamma_above(x + y)
    return above + log(rising(x + y) / (rising(x) * rising(y)))


@inlined
def draw(
    a: float, b: float, exposure: float, sums: float, means: bool, rng: np.random.Generator
) -> tuple[float, float, float]:
    hits, hit_boost = gamma_in_parts(a + sums, means, rng)
    misses, miss_boost = gamma_in_parts(b + (exposure - sums), means, rng)
    log_odds = math.log(hits / misses) + hit_boost - miss_boost
    odds = math.exp(-abs(log_odds))
    return -max(log_odds, 0.0) - (math.log1p(odds) if odds > 1e-9 else odds), log_odds, 0.0


def block_mean(term: Record, stats: Floats) -> Any:
    from scipy.stats import beta

    exposure, sums, _ = stats
    return beta(term["a"] + sums, term["b"] + exposure - sums)


def forecast(term: Record, stats: Floats, weight: Any, values: Floats | None) -> Forecast:
    exposure, sums, _ = stats
    chance = (term["a"] + sums) / (term["a"] + term["b"] + exposure)
    return Forecast.of_links(chance, values)
