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
from irm.probability import beta_binomial

STATISTICS = 2
OF_RATES = True
from_coordinates, to_coordinates = beta_binomial.from_coordinates, beta_binomial.to_coordinates


def code(values: Floats | None, cells: int, unlisted_zeros: bool) -> Coded:
    return Coded(None, slice(None) if values is None else values != 0)


def log_constant(values: Floats, scale: float) -> float:
    return 0.0


def priors(centre: float) -> Priors:
    """Of the log odds of the prior mean, and the log of its strength."""
    return beta_binomial.ODDS_PRIOR, beta_binomial.STRENGTH_PRIOR


def first_coordinate(exposure: float, total: float) -> float:
    return math.log((total + 0.5) / (exposure - total + 0.5))


@inlined
def marginal(a: float, b: float, exposure: Lanes, sums: Lanes) -> Lanes:
    x, y = a + sums, b + (exposure - sums)
    above = log_gamma_above(x) + log_gamma_above(y) - log_gamma_above(x + y)
    return above + log(rising(x + y) / (rising(x) * rising(y)))


@inlined
def draw(
    a: float, b: float, exposure: float, sums: float, rng: np.random.Generator
) -> tuple[float, float, float]:
    hits, hit_boost = gamma_in_parts(a + sums, rng)
    misses, miss_boost = gamma_in_parts(b + (exposure - sums), rng)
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
