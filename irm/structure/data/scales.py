"""From a continuous variable's own units to the scale on which it is taken to be normal.

The map is fixed before sampling, and does not depend on the units. It is linear, or goes by rank
as in a Gaussian copula. Either gives the column mean 0 and variance 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from irm.arrays import Floats

#: Skewness or kurtosis so many standard errors above a normal's is not chance.
_STANDARD_ERRORS = 3.5
#: The map by rank has a knot at about every so many standard deviations.
_KNOT_GAP = 0.2


@dataclass(frozen=True, eq=False)
class Scale:
    """A rising map through these knots, straight between them and beyond the outer ones."""

    units: Floats
    scores: Floats
    by_rank: bool = False

    def _piece(self, values: Floats) -> tuple[np.ndarray, Floats]:
        piece = np.clip(np.searchsorted(self.units, values) - 1, 0, len(self.units) - 2)
        return piece, (np.diff(self.scores) / np.diff(self.units))[piece]

    def forward(self, values: Floats) -> Floats:
        piece, slope = self._piece(values)
        return self.scores[piece] + slope * (values - self.units[piece])

    def log_slope(self, values: Floats) -> Floats:
        """What turns a log density of scores into one in the user's units."""
        return np.log(self._piece(values)[1])

    def back(self, scores: Floats) -> Floats:
        """By rank, it stays within the observed range."""
        if self.by_rank:
            return np.interp(scores, self.scores, self.units)
        return Scale(self.scores, self.units).forward(scores)


def linear_scale(values: Floats) -> Scale:
    if len(values) == 0 or values.min() == values.max():
        centre = values[0] if len(values) else 0.0
        return Scale(np.array([centre, centre + max(abs(centre), 1)]), np.array([0.0, 1.0]))
    ends = np.array([values.min(), values.max()])
    shares = (values - ends[0]) / (ends[1] - ends[0])  # so that no square overflows
    return Scale(ends, (np.array([0.0, 1.0]) - shares.mean()) / shares.std())


def rank_scale(values: Floats) -> Scale:
    """Each value's score is the mean of the normal's slice that its rows take up."""
    units, counts = np.unique(values, return_counts=True)
    cuts = ndtri(np.r_[0, counts.cumsum()] / len(values))
    scores = -np.diff(np.exp(-(cuts**2) / 2)) / np.sqrt(2 * np.pi) * len(values) / counts
    steps = np.round(scores / _KNOT_GAP)
    changes = np.diff(steps) > 0
    # Knots stand on both sides of a step, so that a column and its negative get the same ones.
    knots = np.r_[True, changes] | np.r_[changes, True]
    mapped = np.interp(values, units[knots], scores[knots])
    return Scale(units[knots], (scores[knots] - mapped.mean()) / mapped.std(), by_rank=True)


def is_far_from_normal(values: Floats) -> bool:
    if len(values) < 8 or values.std() < 1e-9:
        return len(values) >= 8
    z = (values - values.mean()) / values.std()
    skew, excess = abs((z**3).mean()), (z**4).mean() - 3
    return bool(max(skew / np.sqrt(6), excess / np.sqrt(24)) * np.sqrt(len(z)) > _STANDARD_ERRORS)
