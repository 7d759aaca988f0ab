"""Real values: a block's precision is Gamma(1, rate b), and its mean Normal(0, 1 / (a precision)).

Values are stored as (value - shift) / scale, so that their units do not matter.
"""

import math
from typing import Any

import numpy as np

from irm.blockmodel.kernels.state import Floats, Record
from irm.blockmodel.likelihoods.common import Coded, Forecast, Priors
from irm.compiled.jit import inlined
from irm.compiled.lanes import Lanes, larger
from irm.compiled.random import gamma_in_parts
from irm.compiled.special import LOG_TWO_PI, log, log_gamma_above, rising

STATISTICS = 3
OF_RATES = False


def code(values: Floats | None, cells: int, unlisted_zeros: bool) -> Coded:
    """Unlisted zeros must stay zero, which rules out a shift."""
    values = np.ones(cells) if values is None else values
    if not cells:
        return Coded(values, slice(None))
    shift = 0.0 if unlisted_zeros else float(values.mean())
    scale = float(np.sqrt(np.mean((values - shift) ** 2))) or 1.0
    return Coded((values - shift) / scale, slice(None), shift=shift, scale=scale)


def log_constant(values: Floats, scale: float) -> float:
    return -len(values) * math.log(scale)


def priors(centre: float) -> Priors:
    """Of the logs of a and b."""
    return (-1.0, 2.0), (-1.0, 2.0)


def first_coordinate(exposure: float, total: float) -> float:
    return -1.0


@inlined
def from_coordinates(first: Any, second: Any) -> tuple[Any, Any]:
    return np.exp(first), np.exp(second)


@inlined
def to_coordinates(a: float, b: float) -> tuple[float, float]:
    return math.log(a), math.log(b)


@inlined
def marginal(a: float, b: float, exposure: Lanes, sums: Lanes, squares: Lanes) -> Lanes:
    shape, weight = 1.0 + 0.5 * exposure, a + exposure
    rate = b + 0.5 * larger(squares - sums * sums / weight, 0.0)
    normaliser = 0.5 * (log(weight) + LOG_TWO_PI * exposure)
    return log_gamma_above(shape) - log(rising(shape)) - shape * log(rate) - normaliser


@inlined
def draw(
    a: float,
    b: float,
    exposure: float,
    sums: float,
    squares: float,
    means: bool,
    rng: np.random.Generator,
) -> tuple[float, float, float]:
    weight = a + exposure
    rate = b + 0.5 * max(squares - sums**2 / weight, 0.0)
    precision = gamma_in_parts(1.0 + 0.5 * exposure, means, rng)[0] / rate
    noise = 0.0 if means else rng.standard_normal()
    mean = sums / weight + noise / math.sqrt(weight * precision)
    return 0.5 * (math.log(precision) - precision * mean**2), precision * mean, -0.5 * precision


def _student(term: Record, stats: Floats, of_cell: bool) -> tuple[Floats, Floats, Floats]:
    """Degrees of freedom, location and scale of a cell or of the mean, in the user's units."""
    exposure, sums, squares = stats
    weight, freedom = term["a"] + exposure, 2 + exposure
    rate = term["b"] + 0.5 * np.maximum(squares - sums**2 / weight, 0.0)
    spread = np.sqrt(2 * rate * (of_cell + 1 / weight) / freedom)
    return freedom, term["shift"] + term["scale"] * sums / weight, term["scale"] * spread


def block_mean(term: Record, stats: Floats) -> Any:
    from scipy.stats import t

    return t(*_student(term, stats, of_cell=False))


def forecast(term: Record, stats: Floats, weight: Any, values: Floats | None) -> Forecast:
    from scipy.special import stdtr
    from scipy.stats import t

    freedom, mean, spread = _student(term, stats, of_cell=True)
    log_density = None if values is None else t.logpdf(values, freedom, mean, spread)
    return Forecast(stdtr(freedom, mean / spread), mean, log_density)
