"""From a continuous variable's own units to the scale on which it is taken to be normal.

The map is fixed before sampling, and does not depend on the units. It is linear unless the
column is skewed or heavy-tailed; then it goes by rank, as in a Gaussian copula.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from irm.arrays import Floats
from irm.structure.data.observations import MISSING, Observations

#: Skewness or kurtosis so many standard errors above a normal's is not chance.
_STANDARD_ERRORS = 3.5
#: The map by rank has a knot at about every so many standard deviations.
_KNOT_GAP = 0.2
_ROWS_TO_JUDGE = 30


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


def fit_scales(observations: Observations) -> dict[int, Scale]:
    """For each continuous variable, a map that gives it mean 0 and variance 1."""
    scales, groups = {}, _indicators(observations)
    passive = ~observations.intervened.any(axis=1)
    for node in np.flatnonzero(observations.continuous).tolist():
        values, seen = observations.measured(node), observations.codes[:, node] != MISSING
        scales[node] = _linear(values[seen])
        if len(np.unique(values[seen])) < 3:
            continue
        # An experiment's settings, and a discrete cause, may skew a variable that is normal.
        judged = seen & passive
        if judged.sum() < _ROWS_TO_JUDGE:
            judged = seen & ~observations.intervened[:, node]
        scores = scales[node].forward(values[judged])
        if _is_wild(scores) and _is_wild(_unexplained(scores, groups[judged])):
            scales[node] = _by_rank(values[seen])
    return scales


def _linear(values: Floats) -> Scale:
    if len(values) == 0 or values.min() == values.max():
        centre = values[0] if len(values) else 0.0
        return Scale(np.array([centre, centre + max(abs(centre), 1)]), np.array([0.0, 1.0]))
    ends = np.array([values.min(), values.max()])
    shares = (values - ends[0]) / (ends[1] - ends[0])  # so that no square overflows
    return Scale(ends, (np.array([0.0, 1.0]) - shares.mean()) / shares.std())


def _by_rank(values: Floats) -> Scale:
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


def _is_wild(values: Floats) -> bool:
    if len(values) < 8 or values.std() < 1e-9:
        return len(values) >= 8
    z = (values - values.mean()) / values.std()
    skew, excess = abs((z**3).mean()), (z**4).mean() - 3
    return bool(max(skew / np.sqrt(6), excess / np.sqrt(24)) * np.sqrt(len(z)) > _STANDARD_ERRORS)


def _indicators(observations: Observations) -> np.ndarray:
    """A constant, and a column for each state of a discrete variable."""
    columns = [np.ones((len(observations.codes), 1), bool)]
    for column, size in zip(observations.codes.T, observations.sizes, strict=True):
        columns.append(column[:, None] == np.arange(size))
    return np.hstack(columns)


def _unexplained(scores: Floats, groups: np.ndarray) -> Floats:
    """What is left after the three states that explain the most. A rare state cannot excuse
    an outlier."""
    counts = groups.sum(axis=0)
    common = groups[:, np.minimum(counts, len(groups) - counts) >= 10]
    chosen, left = [np.ones(len(scores))], scores - scores.mean()
    for _ in range(min(3, common.shape[1])):
        shares = common.mean(axis=0)
        gains = (left @ common) ** 2 / (shares * (1 - shares))
        if gains.max() < 0.1 * len(left) * (left @ left):
            break
        chosen.append(common[:, gains.argmax()].astype(float))
        design = np.column_stack(chosen)
        left = scores - design @ np.linalg.lstsq(design, scores, rcond=None)[0]
    return left
