"""Ratings: each is the interval, between thresholds, in which a latent real value lies.

Those values are `normal.py`'s cells. `ratings/` redraws them, the thresholds and the styles.
"""

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.likelihoods import normal
from irm.blockmodel.model.likelihoods.common import Coded, Coding, Given, Priors

OF_RATES = False
#: Real values are taken for ratings if they lie on a grid of at most so many points, and each
#: point has so many of them on average.
MOST_POINTS, FEWEST_TIES = 11, 10

first_coordinate, log_constant = normal.first_coordinate, normal.log_constant


def priors(centre: float) -> Priors:
    """Narrow for a: noise would otherwise shrink all means to 0, and make classes free."""
    return (-1.5, 0.75), normal.priors(centre)[1]


def code(given: Given) -> Coding:
    """The thresholds start at the normal quantiles, and each value at its interval's median."""
    from scipy.special import ndtri

    grid = np.arange(given.categories) if given.categories else grid_of(given.values)
    ratings = np.rint((given.values - grid[0]) / (grid[1] - grid[0])).astype(np.int64)
    seen = np.bincount(ratings, minlength=len(grid)) + 0.5
    shares = seen / seen.sum()
    coded = Coded(
        values=ndtri(shares.cumsum() - shares / 2)[ratings],
        statistics=3,
        real=True,
        squared=True,
        shift=float(grid[0]),
        scale=float(grid[1] - grid[0]),
        ratings=ratings,
        thresholds=tuple(ndtri(shares.cumsum()[:-1]).tolist()),
    )
    return coded, slice(None)


def grid_of(values: Floats) -> Floats:
    """The few evenly spaced points to which these real values were rounded; empty if none."""
    levels = np.unique(values)
    if 2 < len(levels) <= MOST_POINTS and len(values) >= FEWEST_TIES * len(levels):
        steps = (levels - levels[0]) / np.diff(levels).min()
        if steps[-1] < MOST_POINTS - 0.5 and np.allclose(steps, np.rint(steps)):
            return np.linspace(levels[0], levels[-1], round(steps[-1]) + 1)
    return levels[:0]
