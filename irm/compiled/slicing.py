"""Slice sampling (Neal 2003), on coordinates whose prior is normal and cut off."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from irm.compiled.jit import helper, inlined
from irm.compiled.special import LOG_TWO_PI

#: In deviations from the mean.
CUT_OFF = 4.0


@inlined
def log_normal_prior(x: float, prior: tuple[float, float]) -> float:
    z = (x - prior[0]) / prior[1]
    return -0.5 * (z * z + LOG_TWO_PI) - math.log(prior[1]) if abs(z) <= CUT_OFF else -math.inf


@helper
def shrink(
    density: Callable[..., float],
    given: tuple[Any, ...],
    x: float,
    level: float,
    bracket: tuple[float, float],
    rng: np.random.Generator,
) -> tuple[float, float]:
    """A point at which `density(point, *given)` reaches the level, and its value there.

    That point is also the last at which `density` is called.
    """
    low, high = bracket
    while True:
        tried = low + rng.random() * (high - low)
        found = density(tried, *given)
        if found >= level or high - low < 1e-9:
            return tried, found
        low, high = (tried, high) if tried < x else (low, tried)


@helper
def slice_within(
    density: Callable[..., float],
    given: tuple[Any, ...],
    x: float,
    bracket: tuple[float, float],
    rng: np.random.Generator,
) -> tuple[float, float]:
    """One update of x, whose support the bracket covers."""
    level = density(x, *given) + math.log(1.0 - rng.random())
    return shrink(density, given, x, level, bracket, rng)
