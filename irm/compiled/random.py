"""The random draws and log-space sums that every sampler's kernels share."""

import math

import numpy as np
from numpy.typing import NDArray

from irm.compiled.jit import helper

Floats = NDArray[np.float64]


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
    return math.log(rng.standard_gamma(shape + 1.0)) + math.log(1.0 - rng.random()) / shape
