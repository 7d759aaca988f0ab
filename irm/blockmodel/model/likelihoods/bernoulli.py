"""Links: a block's probability has a Beta(a, b) prior."""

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
from irm.probability import beta_binomial

OF_RATES = True
from_coordinates, to_coordinates = beta_binomial.from_coordinates, beta_binomial.to_coordinates


def code(given: Given) -> Coding:
    return Coded(), slice(None) if given.values.all() else given.values != 0


def log_constant(values: Floats, scale: float) -> float:
    return 0.0


def priors(centre: float) -> Priors:
    """Of the log odds of the prior mean, and the log of its strength."""
    return beta_binomial.ODDS_PRIOR, beta_binomial.STRENGTH_PRIOR


def first_coordinate(totals: Floats) -> float:
    return math.log((totals[SUM] + 0.5) / (totals[EXPOSURE] - totals[SUM] + 0.5))


@inlined
def log_beta(x: Lanes, y: Lanes) -> Lanes:
    above = log_gamma_above(x) + log_gamma_above(y) - log_gamma_above(x + y)
    return above + log(rising(x + y) / (rising(x) * rising(y)))


@inlined
def marginal(term: Record, blocks: Blocks) -> Lanes:
    sums = statistic(blocks, SUM)
    return log_beta(term["a"] + sums, term["b"] + (exposure_of(blocks) - sums))


@inlined
def chance_of_cell(term: Record, held: Floats, added: Floats) -> float:
    alike = term["a"] + held[SUM] if added[SUM] else term["b"] + (held[EXPOSURE] - held[SUM])
    return alike / (term["a"] + term["b"] + held[EXPOSURE])


@inlined
def draw_beta(x: float, y: float, rng: np.random.Generator) -> tuple[float, float]:
    """The log probability of a miss, and the log odds of a hit."""
    hits, hit_boost = gamma_in_parts(x, rng)
    misses, miss_boost = gamma_in_parts(y, rng)
    log_odds = math.log(hits / misses) + hit_boost - miss_boost
    odds = math.exp(-abs(log_odds))
    return -max(log_odds, 0.0) - (math.log1p(odds) if odds > 1e-9 else odds), log_odds


@inlined
def draw(term: Record, stats: Floats, drawn: Floats, rng: np.random.Generator) -> None:
    power, exposure, sums = tempered(term, stats)
    log_miss, log_odds = draw_beta(term["a"] + sums, term["b"] + (exposure - sums), rng)
    drawn[EXPOSURE], drawn[SUM] = power * log_miss, power * log_odds


def forecast(
    coded: Coded, term: Record, stats: Floats, weight: Any, values: Floats | None
) -> Forecast:
    exposure, sums = stats
    chance = (term["a"] + sums) / (term["a"] + term["b"] + exposure)
    return Forecast.of_links(chance, values)
