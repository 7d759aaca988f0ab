"""Links in a block, whose probability has a Beta(a, b) prior and is integrated out."""

import math
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.compiled.jit import inlined

#: The mean and deviation of the normal priors on log(a / b) and on log(ab / (a + b)).
ODDS_PRIOR = (0.0, 5.0)
STRENGTH_PRIOR = (-0.5, 1.5)


@inlined
def from_coordinates(log_odds: Any, log_strength: Any) -> tuple[Any, Any]:
    strength = np.exp(log_strength)
    return strength * (1.0 + np.exp(log_odds)), strength * (1.0 + np.exp(-log_odds))


@inlined
def to_coordinates(a: float, b: float) -> tuple[float, float]:
    return math.log(a / b), math.log(a * b / (a + b))


def log_marginal(a: Any, b: Any, links: Any, gaps: Any) -> Floats:
    """The log probability of one sequence with so many links and non-links. It broadcasts."""
    from scipy.special import betaln

    return betaln(a + links, b + gaps) - betaln(a, b)


def new_memo(size: int = 1 << 14) -> Floats:
    """Room for `log_gamma` to remember in: a power of two of arguments with their values."""
    return np.zeros(2 * size)


@inlined
def log_gamma(memo: Floats, value: float) -> float:
    """For positive values. Shapes plus counts recur, and mostly differ by an eighth or more."""
    slot = np.uint64(2 * (int(value * 8.0) & (len(memo) // 2 - 1)))
    if memo[slot] != value:
        memo[slot], memo[slot + np.uint64(1)] = value, math.lgamma(value)
    return memo[slot + np.uint64(1)]


@inlined
def log_rising(memo: Floats, start: float, steps: float) -> float:
    """log of start (start + 1) ... (start + steps - 1)."""
    return log_gamma(memo, start + steps) - log_gamma(memo, start) if steps else 0.0


@inlined
def log_block(memo: Floats, a: float, b: float, links: float, gaps: float) -> float:
    """`log_marginal`, for kernels."""
    total = log_rising(memo, a, links) + log_rising(memo, b, gaps)
    return total - log_rising(memo, a + b, links + gaps)
