"""Logarithm, exponential and log gamma on lanes, to near double precision and without branches."""

from irm.compiled.jit import inlined
from irm.compiled.lanes import (
    Lanes,
    exponent,
    larger,
    mantissa,
    nearest_whole,
    power_of_two,
)

LOG_TWO = 0.6931471805599453
LOG_TWO_PI = 1.8378770664093453


@inlined
def log(x: Lanes) -> Lanes:
    """For positive normal numbers, by the series of 2 artanh((m - 1) / (m + 1))."""
    m = mantissa(x)
    s = (m - 1.0) / (m + 1.0)
    q = s * s
    tail = 2 / 11 + q * (2 / 13 + q * (2 / 15 + q * (2 / 17 + q * (2 / 19))))
    series = 2.0 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * tail))))
    return exponent(x) * LOG_TWO + s * series


@inlined
def exp(x: Lanes) -> Lanes:
    """For x of at most 0. Anything below -500 counts as -500, which avoids denormals."""
    x = larger(x, -500.0)
    whole = nearest_whole(x * (1 / LOG_TWO))
    r = x - whole * LOG_TWO
    tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
    return series * power_of_two(whole)


@inlined
def log_gamma_above(x: Lanes) -> Lanes:
    """log gamma(x + 8), by Stirling's series. Less `log(rising(x))`, it is log gamma(x)."""
    y = x + 8.0
    r = 1.0 / y
    q = r * r
    series = r * (1 / 12 - q * (1 / 360 - q * (1 / 1260 - q * (1 / 1680 - q * (1 / 1188)))))
    return (y - 0.5) * log(y) - y + (series + LOG_TWO_PI / 2)


@inlined
def rising(x: Lanes) -> Lanes:
    """x (x + 1) ... (x + 7)."""
    t = x * (x + 7.0)
    return t * (t + 6.0) * ((t + 10.0) * (t + 12.0))
