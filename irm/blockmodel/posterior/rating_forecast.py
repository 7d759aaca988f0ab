"""The probability of each rating in a new cell, given one draw."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtr

from irm.arrays import Floats
from irm.blockmodel.model.likelihoods import normal
from irm.blockmodel.model.likelihoods.common import Forecast
from irm.blockmodel.model.weights.backgrounds import of_reals
from irm.blockmodel.sampler.general.partition import Partition

#: From here on Student's t is replaced by a normal approximation, good to about 1e-4.
_MANY_DEGREES = 30
#: The probability that a real value lies off the grid of all those before it.
_OFF_THE_GRID = 1e-3


def styles_of(partition: Partition, t: int, raters: NDArray[np.intp], draw: int) -> Floats:
    """A row of shifts and one of log stretches. An unseen rater takes quantiles of their priors."""
    cells = partition.latent_cells[t].cells
    if not partition.layout.origins[t].styles:
        return np.zeros((2, len(raters)))
    unseen = cells.spreads * ndtri((draw + 0.5) * np.sqrt([2, 3]) % 1)
    return np.where(raters >= 0, cells.styles[np.maximum(raters, 0)].T, unseen[:, None])


def forecast_ratings(
    partition: Partition, t: int, stats: Floats, styles: list[Floats], values: Floats | None
) -> Forecast:
    origin, term = partition.layout.origins[t], partition.state.terms[t].copy()
    term["shift"], term["scale"] = 0.0, 1.0
    freedom, centre, spread = (own[..., None] for own in normal.student(term, stats, 1.0))
    shift, log_stretch = (own[..., None] for own in styles)
    thresholds = partition.latent_cells[t].cells.thresholds[1:-1]
    below = _student_cdf(freedom, ((thresholds - shift) * np.exp(-log_stretch) - centre) / spread)
    chances = np.maximum(np.diff(below, prepend=0.0, append=1.0), 0.0)
    grid = origin.shift + origin.scale * np.arange(chances.shape[-1])
    log_density = None
    if values is not None:
        places = (values - origin.shift) / origin.scale
        rated = np.clip(np.rint(places), 0, len(grid) - 1)
        on_grid = Forecast.of_categories(chances, rated).log_density
        wild = np.log(_OFF_THE_GRID) + of_reals(places - len(grid) / 2)
        log_density = np.where(np.abs(places - rated) <= 0.5, on_grid, wild) - np.log(origin.scale)
    return Forecast(chances @ (grid > 0), chances @ grid, log_density, chances)


def _student_cdf(freedom: Floats, x: Floats) -> Floats:
    below = ndtr(x * (1 - 0.25 / freedom) / np.sqrt(1 + 0.5 * x * x / freedom))
    few = freedom[..., 0] < _MANY_DEGREES
    below[few] = stdtr(freedom[few], x[few])
    return below
