"""Real values: a block's precision is Gamma(1, rate b), and its mean Normal(0, 1 / (a precision)).

Values are stored as (value - shift) / scale, so that their units do not matter.
"""

import math
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SQUARES, SUM, Record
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
from irm.compiled.lanes import Lanes, larger
from irm.compiled.random import gamma_in_parts
from irm.compiled.special import LOG_TWO_PI, log, log_gamma_above, rising

OF_RATES = False
#: Where cells differ in precision, the sums are weighted by it, and this statistic is its total.
PRECISION = 3


def code(given: Given) -> Coding:
    """Unlisted zeros must stay zero, which rules out a shift."""
    values, shift, scale = given.values, 0.0, 1.0
    if len(values):
        shift = 0.0 if given.unlisted_zeros else float(values.mean())
        scale = float(np.sqrt(np.mean((values - shift) ** 2))) or 1.0
    standard = (values - shift) / scale
    coded = Coded(values=standard, statistics=3, real=True, squared=True, shift=shift, scale=scale)
    return coded, slice(None)


def log_constant(values: Floats, scale: float) -> float:
    return -len(values) * math.log(scale)


def priors(centre: float) -> Priors:
    """Of the logs of a and b."""
    return (-1.0, 2.0), (-1.0, 2.0)


def first_coordinate(totals: Floats) -> float:
    return -1.0


@inlined
def from_coordinates(first: Any, second: Any) -> tuple[Any, Any]:
    return np.exp(first), np.exp(second)


@inlined
def to_coordinates(a: float, b: float) -> tuple[float, float]:
    return math.log(a), math.log(b)


@inlined
def _precisions(term: Record) -> int:
    """The statistic that holds the cells' total precision."""
    return PRECISION if term["statistics"] > PRECISION else EXPOSURE


@inlined
def marginal(term: Record, blocks: Blocks) -> Lanes:
    exposure, sums = exposure_of(blocks), statistic(blocks, SUM)
    shape = 1.0 + 0.5 * exposure
    weight = term["a"] + larger(statistic(blocks, _precisions(term)), 0.0)
    rate = term["b"] + 0.5 * larger(statistic(blocks, SQUARES) - sums * sums / weight, 0.0)
    normaliser = 0.5 * (log(weight) + LOG_TWO_PI * exposure)
    return log_gamma_above(shape) - log(rising(shape)) - shape * log(rate) - normaliser


@inlined
def draw(term: Record, stats: Floats, drawn: Floats, rng: np.random.Generator) -> None:
    power, exposure, sums = tempered(term, stats)
    weight = term["a"] + power * max(stats[_precisions(term)], 0.0)
    rate = term["b"] + 0.5 * max(power * stats[SQUARES] - sums**2 / weight, 0.0)
    precision = gamma_in_parts(1.0 + 0.5 * exposure, rng)[0] / rate
    mean = sums / weight + rng.standard_normal() / math.sqrt(weight * precision)
    drawn[_precisions(term)] = 0.0
    drawn[EXPOSURE] = power * 0.5 * math.log(precision)
    drawn[SUM], drawn[SQUARES] = power * precision * mean, power * -0.5 * precision
    drawn[_precisions(term)] += power * -0.5 * precision * mean**2


def student(term: Record, stats: Floats, variance: Any) -> tuple[Floats, Floats, Floats]:
    """Degrees of freedom, location and scale in the user's units, of a cell with this multiple of
    its block's variance. With none, that is the block's mean."""
    exposure, sums, squares = stats[:PRECISION]
    weight = term["a"] + (stats[PRECISION] if len(stats) > PRECISION else exposure)
    freedom = 2 + exposure
    rate = term["b"] + 0.5 * np.maximum(squares - sums**2 / weight, 0.0)
    spread = np.sqrt(2 * rate * (variance + 1 / weight) / freedom)
    return freedom, term["shift"] + term["scale"] * sums / weight, term["scale"] * spread


def block_mean(term: Record, stats: Floats) -> Any:
    from scipy.stats import t

    return t(*student(term, stats, 0.0))


def forecast(
    coded: Coded, term: Record, stats: Floats, weight: Any, values: Floats | None
) -> Forecast:
    from scipy.special import stdtr
    from scipy.stats import t

    freedom, mean, spread = student(term, stats, 1.0)
    log_density = None if values is None else t.logpdf(values, freedom, mean, spread)
    return Forecast(stdtr(freedom, mean / spread), mean, log_density)
