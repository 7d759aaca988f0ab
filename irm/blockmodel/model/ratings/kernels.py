"""One update of all that is latent in a term of ratings, given its blocks' drawn parameters.

A block gives a cell the value z. Its rater reports y = shift + stretch z, as the interval between
two thresholds that holds y.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Indices
from irm.blockmodel.model.arrays import EXPOSURE, SQUARES, SUM, Scratch, State, signed
from irm.blockmodel.model.weights.kernels.cells import draw_blocks, unmark
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.slicing import CUT_OFF, log_normal_prior, slice_within
from irm.compiled.special import LOG_TWO_PI

SHIFT, STRETCH = 0, 1
#: Shifts and log stretches are normal about 0. These are the priors of their log deviations.
SPREAD_PRIORS = (-1.5, 1.0), (-2.0, 0.75)
# A rater's cells, and their sums of w, w y, w y^2, w m and w m y, where a block has the mean m and
# the precision w.
_CELLS, _W, _WY, _WYY, _WM, _WMY = range(6)
# A rating's cells, and the quadratic that their log density is in its two thresholds.
_LOW_LOW, _LOW_HIGH, _HIGH_HIGH, _LOW, _HIGH = range(1, 6)
SUMS = 6


@dataclass(frozen=True, eq=False)
class RatedCells(Bundle):
    # Shared by all chains, and never changed.
    nodes: Indices
    ratings: NDArray[np.uint8]
    raters: Indices
    # One chain's own.
    #: Rating r lies between entries r and r + 1. The outermost are infinite, and the next two stay
    #: where they are, which fixes the latent scale.
    thresholds: Floats
    #: By rater, the shift and the log of the stretch; and the deviations of those two.
    styles: Floats
    spreads: Floats
    # Scratch.
    blocks: Indices
    stretches: Floats
    by_rater: Floats
    by_rating: Floats


@inlined
def _truncated_normal(low: float, high: float, rng: np.random.Generator) -> float:
    """A standard normal draw between bounds of which `high` is the farther from 0 (Robert 1995)."""
    nearest = max(low, 0.0)
    while True:
        if high * high - nearest * nearest < 3.0:
            x = low + (high - low) * rng.random()
            if x * x - nearest * nearest < 2.0 * rng.standard_exponential():
                return x
        elif low < 0.0:
            x = rng.standard_normal()
            if low <= x <= high:
                return x
        else:
            rate = 0.5 * (low + math.sqrt(low * low + 4.0))
            x = low + rng.standard_exponential() / rate
            if x <= high and (x - rate) ** 2 < 2.0 * rng.standard_exponential():
                return x


@inlined
def _block_of(cells: RatedCells, parameters: Floats, cell: int) -> tuple[float, float]:
    """Its mean and precision."""
    precision = -2.0 * parameters[cells.blocks[cell], SQUARES]
    return parameters[cells.blocks[cell], SUM] / precision, precision


@inlined
def _is_inner(cells: RatedCells, rating: int) -> bool:
    return 0 < rating < len(cells.thresholds) - 2


@helper
def _draw_reports(
    cells: RatedCells, parameters: Floats, values: Floats, rng: np.random.Generator
) -> float:
    """Leave each y in `values` or, between two finite thresholds, how far along it lies.

    Returns the log probability of the ratings.
    """
    cells.by_rating[:] = 0.0
    total, product = 0.0, 1.0
    for cell in range(len(values)):
        rater, rating = cells.raters[cell], signed(cells.ratings[cell])
        mean, precision = _block_of(cells, parameters, cell)
        centre = cells.styles[rater, SHIFT] + cells.stretches[rater] * mean
        sharpness = math.sqrt(precision) / cells.stretches[rater]
        floor, ceiling = cells.thresholds[rating], cells.thresholds[rating + 1]
        low, high, sign = (floor - centre) * sharpness, (ceiling - centre) * sharpness, 1.0
        if -low > high:
            low, high, sign = -high, -low, -1.0
        product *= max(0.5 * (math.erfc(low * 0.5**0.5) - math.erfc(high * 0.5**0.5)), 1e-150)
        if product < 1e-150:
            total, product = total + math.log(product), 1.0
        values[cell] = centre + sign * _truncated_normal(low, high, rng) / sharpness
        if _is_inner(cells, rating):
            along = values[cell] = (values[cell] - floor) / (ceiling - floor)
            sums, weight, back = cells.by_rating[rating], sharpness * sharpness, 1.0 - along
            sums[_CELLS] += 1.0
            sums[_LOW_LOW] += weight * back * back
            sums[_LOW_HIGH] += weight * back * along
            sums[_HIGH_HIGH] += weight * along * along
            sums[_LOW] += weight * back * centre
            sums[_HIGH] += weight * along * centre
    return total + math.log(product)


@helper
def rating_density(sums: Floats, low: float, high: float) -> float:
    """Of a rating's cells, if each keeps its relative place between these thresholds."""
    if high <= low:
        return -math.inf
    square = sums[_LOW_LOW] * low**2 + 2 * sums[_LOW_HIGH] * low * high + sums[_HIGH_HIGH] * high**2
    jacobian = sums[_CELLS] * math.log(high - low)
    return jacobian - 0.5 * square + sums[_LOW] * low + sums[_HIGH] * high


@helper
def _threshold_density(x: float, cells: RatedCells, at: int) -> float:
    """Its prior is flat."""
    below = rating_density(cells.by_rating[at - 1], cells.thresholds[at - 1], x)
    return below + rating_density(cells.by_rating[at], x, cells.thresholds[at + 1])


@inlined
def shift_evidence(cells: RatedCells, rater: Any) -> tuple[Any, Any]:
    """The precision with which a rater's cells give the shift, and that times their estimate."""
    sums, stretch = cells.by_rater, cells.stretches[rater]
    pull = sums[rater, _WY] - stretch * sums[rater, _WM]
    return sums[rater, _W] / stretch**2, pull / stretch**2


@helper
def _shift_spread_density(x: float, cells: RatedCells) -> float:
    """With the shifts integrated out."""
    variance, total = math.exp(2.0 * x), log_normal_prior(x, SPREAD_PRIORS[SHIFT])
    for rater in range(len(cells.styles)):
        precision, pull = shift_evidence(cells, rater)
        gain = 1.0 + variance * precision
        total += 0.5 * (pull * pull * variance / gain - math.log(gain))
    return total


@inlined
def stretch_density(cells: RatedCells, rater: int, log_stretch: float) -> float:
    sums, shift, inverse = cells.by_rater[rater], cells.styles[rater, SHIFT], math.exp(-log_stretch)
    square = sums[_WYY] - 2.0 * shift * sums[_WY] + shift * shift * sums[_W]
    linear = sums[_WMY] - shift * sums[_WM]
    return inverse * (linear - 0.5 * inverse * square) - sums[_CELLS] * log_stretch


@helper
def _stretch_spread_density(x: float, cells: RatedCells) -> float:
    """If all log stretches grow with it. Given them as they are, a small one could hardly move."""
    factor = math.exp(x) / cells.spreads[STRETCH]
    total = log_normal_prior(x, SPREAD_PRIORS[STRETCH])
    for rater in range(len(cells.styles)):
        total += stretch_density(cells, rater, factor * cells.styles[rater, STRETCH])
    return total


@helper
def _given_stretches_density(x: float, raters: int, squares: float) -> float:
    own = -raters * x - 0.5 * squares * math.exp(-2.0 * x)
    return own + log_normal_prior(x, SPREAD_PRIORS[STRETCH])


@inlined
def _support(which: int) -> tuple[float, float]:
    mean, deviation = SPREAD_PRIORS[which]
    return mean - CUT_OFF * deviation, mean + CUT_OFF * deviation


@helper
def _update_styles(cells: RatedCells, rng: np.random.Generator) -> None:
    styles, spreads, squares = cells.styles, cells.spreads, 0.0
    x = math.log(spreads[SHIFT])
    x, _ = slice_within(_shift_spread_density, (cells,), x, _support(SHIFT), rng)
    spreads[SHIFT] = math.exp(x)
    for rater in range(len(styles)):
        precision, pull = shift_evidence(cells, rater)
        precision += spreads[SHIFT] ** -2
        styles[rater, SHIFT] = pull / precision + rng.standard_normal() / math.sqrt(precision)
        prior, now = spreads[STRETCH] ** -2, styles[rater, STRETCH]
        step = 2.0 / math.sqrt(2.0 * cells.by_rater[rater, _CELLS] + prior)
        held = stretch_density(cells, rater, now) - 0.5 * prior * now**2
        for _ in range(2):
            tried = now + step * rng.standard_normal()
            offered = stretch_density(cells, rater, tried) - 0.5 * prior * tried**2
            if held - offered < rng.standard_exponential():
                now, held = tried, offered
        styles[rater, STRETCH] = now
        squares += now**2
    x, support = math.log(spreads[STRETCH]), _support(STRETCH)
    x, _ = slice_within(_given_stretches_density, (len(styles), squares), x, support, rng)
    spreads[STRETCH] = math.exp(x)
    x, _ = slice_within(_stretch_spread_density, (cells,), x, support, rng)
    for rater in range(len(styles)):
        styles[rater, STRETCH] *= math.exp(x) / spreads[STRETCH]
    spreads[STRETCH] = math.exp(x)


@inlined
def _set_stretches(cells: RatedCells) -> None:
    for rater in range(len(cells.styles)):
        cells.stretches[rater] = math.exp(cells.styles[rater, STRETCH])


@kernel
def redraw_ratings(
    state: State,
    work: Scratch,
    t: int,
    cells: RatedCells,
    parameters: Floats,
    values: Floats,
    with_styles: bool,
    rng: np.random.Generator,
) -> float:
    """Returns the ratings' log probability, less the part that the blocks' new statistics carry."""
    blocks = draw_blocks(state, work, state.terms[t], cells, parameters, rng)
    unmark(work, blocks)
    _set_stretches(cells)
    rest, thresholds = _draw_reports(cells, parameters, values, rng), cells.thresholds
    for at in range(2, len(thresholds) - 2):
        bracket = thresholds[at - 1], thresholds[at + 1]
        thresholds[at], _ = slice_within(
            _threshold_density, (cells, at), thresholds[at], bracket, rng
        )
    cells.by_rater[:] = 0.0
    for cell in range(len(values)):
        rating, y = signed(cells.ratings[cell]), values[cell]
        if _is_inner(cells, rating):
            y = values[cell] = (1.0 - y) * thresholds[rating] + y * thresholds[rating + 1]
        sums, (mean, precision) = (
            cells.by_rater[cells.raters[cell]],
            _block_of(cells, parameters, cell),
        )
        sums[_CELLS] += 1.0
        sums[_W] += precision
        sums[_WY] += precision * y
        sums[_WYY] += precision * y * y
        sums[_WM] += precision * mean
        sums[_WMY] += precision * mean * y
    if with_styles:
        _update_styles(cells, rng)
        _set_stretches(cells)
    for cell in range(len(values)):
        rater, drawn = cells.raters[cell], parameters[cells.blocks[cell]]
        z = values[cell] = (values[cell] - cells.styles[rater, SHIFT]) / cells.stretches[rater]
        rest -= drawn[EXPOSURE] + z * (drawn[SUM] + z * drawn[SQUARES]) - 0.5 * LOG_TWO_PI
    return rest
