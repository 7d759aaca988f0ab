"""The random draws and log-space sums that every sampler's kernels share."""

import math

import numpy as np

from irm.arrays import Floats
from irm.compiled.jit import helper, inlined


@helper
def log_sum(one: float, other: float) -> float:
    top = max(one, other)
    return top if top == -math.inf else top + math.log1p(math.exp(-abs(one - other)))


@helper
def below(count: int, rng: np.random.Generator) -> int:
    return int(rng.random() * count)


@helper
def accept(log_ratio: float, rng: np.random.Generator) -> bool:
    return log_ratio > -40.0 and rng.random() < math.exp(min(log_ratio, 0.0))


@helper
def exponentiate(values: Floats, count: int) -> float:
    """Turn the first logs into weights of at most 1, and return the log of their scale."""
    top = values[0]
    for number in range(1, count):
        top = max(top, values[number])
    for number in range(count):
        gap = values[number] - top
        values[number] = math.exp(gap) if gap > -60.0 else 0.0
    return top


@helper
def choose(weights: Floats, count: int, rng: np.random.Generator) -> int:
    total = 0.0
    for number in range(count):
        total += weights[number]
    left, chosen = rng.random() * total, 0
    for number in range(count):
        if weights[number] > 0.0:
            chosen = number
            left -= weights[number]
            if left < 0.0:
                break
    return chosen


@helper
def log_gamma_draw(shape: float, rng: np.random.Generator) -> float:
    """In log space, since draws of a small shape underflow."""
    draw, boost = gamma_in_parts(shape, rng)
    return math.log(draw) + boost


@inlined
def gamma_in_parts(shape: float, rng: np.random.Generator) -> tuple[float, float]:
    """x and y such that x exp(y) is a draw (Marsaglia and Tsang 2000)."""
    boost = 0.0
    if shape < 1.0:
        boost = -rng.standard_exponential() / shape
        shape += 1.0
    d = shape - 1 / 3
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        x = rng.standard_normal()
        root, square = 1.0 + c * x, x * x
        v = root * root * root
        if v > 0.0:
            u = 1.0 - rng.random()
            if u < 1.0 - 0.0331 * square * square or math.log(u) < 0.5 * square + d * (
                1 - v + math.log(v)
            ):
                return d * v, boost


@inlined
def positive_poisson(rate: float, rng: np.random.Generator) -> float:
    """A Poisson draw, given that it is at least one."""
    return positive_poisson_at(rate, rng.random())


@inlined
def positive_poisson_at(rate: float, u: float) -> float:
    """The same from a uniform draw."""
    if u < 1.0 - 0.5 * rate:  # a lower bound on the chance of exactly one
        return 1.0
    if rate >= 40.0:  # the chance of a zero is lost in rounding
        return _large_poisson(rate, u)
    count, chance = 1.0, rate / math.expm1(rate)
    while u > chance > 0.0:
        u -= chance
        count += 1.0
        chance *= rate / count
    return count


@helper
def _large_poisson(rate: float, u: float) -> float:
    """By inversion, outwards from the mode."""
    low = high = float(math.floor(rate))
    under = over = math.exp(low * math.log(rate) - rate - math.lgamma(low + 1.0))
    u -= over
    while u > 0.0 and over > 1e-20:
        high += 1.0
        over *= rate / high
        if u <= over:
            return high
        under *= low / rate
        low = max(1.0, low - 1.0)
        u -= over + under
    return low
