"""Sums of logarithms, taken as logarithms of products."""

import math

from irm.arrays import Floats
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, exponent, load, mantissa, spread, total
from irm.compiled.special import LOG_TWO, LOG_TWO_PI, log, log_gamma_above, rising

#: So many factors cannot overflow a double.
SAFE_FACTORS = 12


@helper
def log_gamma(x: float) -> float:
    """Three times as quick as `math.lgamma`."""
    shifted = 0.0
    if x < 8.0:
        t = x * (x + 7.0)
        x, shifted = x + 8.0, math.log(t * (t + 6.0) * ((t + 10.0) * (t + 12.0)))
    r = 1.0 / x
    q = r * r
    series = r * (1 / 12 - q * (1 / 360 - q * (1 / 1260 - q * (1 / 1680 - q * (1 / 1188)))))
    return (x - 0.5) * math.log(x) - x + (series + LOG_TWO_PI / 2) - shifted


@helper
def log_rising(x: Lanes, count: float) -> Lanes:
    """Of x (x + 1) ... (x + count - 1)."""
    if count > SAFE_FACTORS:
        ends = log_gamma_above(x + count) - log_gamma_above(x)
        return ends + log(rising(x) / rising(x + count))
    product = x
    for step in range(1, int(count)):
        product = product * (x + float(step))
    return log(product)


@inlined
def whole_lanes(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@helper
def sum_log1p(factor: float, values: Floats, first: int, stop: int) -> float:
    """Of `factor` times each of the values, which are indexed as if flat and in whole lanes."""
    product, powers = spread(1.0), spread(0.0)
    for begin in range(first, stop, SAFE_FACTORS * LANES):
        for at in range(begin, min(stop, begin + SAFE_FACTORS * LANES), LANES):
            product = product * (1.0 + factor * load(values, at))
        powers, product = powers + exponent(product), mantissa(product)
    return total(LOG_TWO * powers + log(product))
