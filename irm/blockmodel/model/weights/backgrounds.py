"""What a wild cell holds. The tails fall as 1 / (x log^2 x), more slowly than any block's."""

import numpy as np

from irm.arrays import Floats


def of_reals(standard: Floats) -> Floats:
    """The log density of x, when arsinh(x) is standard Cauchy."""
    return -np.log(np.pi * (1 + np.arcsinh(standard) ** 2) * np.hypot(1, standard))


def of_counts(counts: Floats, centre: float) -> Floats:
    """The log probability of x, when P(x or more) is 1 / (1 + log(1 + x / typical))."""
    typical = 0.5 + np.exp(centre)
    level, step = 1 + np.log1p(counts / typical), np.log1p(1 / (typical + counts))
    return np.log(step / (level * (level + step)))
