"""Real values whose cells differ in precision, each by a factor that the blocks take as known.

The priors are those of `normal.py`. Values are stored on a scale that no wild cell can move. A
rounded value counts as spread evenly over its interval, which adds `blur` to its square.
"""

from dataclasses import replace

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.likelihoods import normal
from irm.blockmodel.model.likelihoods.common import (
    Coded,
    Coding,
    Given,
)

OF_RATES = False

priors, first_coordinate, log_constant = normal.priors, normal.first_coordinate, normal.log_constant

#: A normal distribution's standard deviation, in median distances from its centre.
_DEVIATION = 1.4826
#: In such deviations. Squares of larger values could overflow.
FARTHEST = 1e30


def code(given: Given) -> Coding:
    values = given.values
    coded = Coded(values=values, statistics=normal.PRECISION + 1, real=True)
    if not len(values):
        return coded, slice(None)
    logged, steps = _is_skewed(values), _rounding_step(values)
    if logged:
        values, steps = np.log(values), np.minimum(steps / values, 2.0)
    shift = float(np.median(values))
    distances = np.abs(values[values != shift] - shift)
    scale = _DEVIATION * float(np.median(distances)) if len(distances) else abs(shift) or 1.0
    blur = float(np.mean((steps / scale) ** 2)) / 12
    standard = standardised(values, shift, scale)
    coded = replace(coded, values=standard, shift=shift, scale=scale, logged=logged, blur=blur)
    return coded, slice(None)


def standardised(values: Floats, shift: float, scale: float) -> Floats:
    return np.clip(values - shift, -FARTHEST * scale, FARTHEST * scale) / scale


def _is_skewed(values: Floats) -> bool:
    """Whether they are positive, lean well to the right, and lean less as logs."""
    low, middle, high = quantiles = np.quantile(values, [0.1, 0.5, 0.9])
    if len(values) < 20 or values.min() <= 0 or not high - middle > 1.5 * (middle - low) > 0:
        return False
    plain, logged = (np.diff(own) for own in (quantiles, np.log(quantiles)))
    return bool(logged.min() / logged.max() > plain.min() / plain.max())


def _rounding_step(values: Floats) -> Floats:
    """The least gap among the commonest tied values, or 0 where ties are rare.

    Rare values stay out of it: one mean filled in among ratings must not hide their grid.
    """
    levels, ties = np.unique(values, return_counts=True)
    order = np.argsort(-ties, kind="stable")[: np.count_nonzero(ties > 1)]
    if len(order) < 2 or ties[order].sum() < len(values) / 2:
        return np.zeros(1)
    enough = np.searchsorted(ties[order].cumsum(), 0.9 * len(values)) + 1
    return np.diff(np.sort(levels[order[: max(2, enough)]])).min(keepdims=True)
