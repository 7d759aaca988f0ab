"""A new cell's weight, given one draw. Only the log density allows for its being wild."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, logsumexp, stdtr

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, Record
from irm.blockmodel.model.likelihoods import negative_binomial, normal
from irm.blockmodel.model.likelihoods.common import Forecast
from irm.blockmodel.model.likelihoods.scaled_normal import standardised
from irm.blockmodel.model.terms import Term
from irm.blockmodel.model.weights import backgrounds
from irm.blockmodel.model.weights.kernels.cells import FACTORS, WILD
from irm.blockmodel.sampler.general.partition import Partition

#: An array of classes for each position.
Classes = tuple[NDArray[np.intp], ...]


def forecast_weights(
    partition: Partition,
    t: int,
    classes: Classes,
    stats: Floats,
    weight: Floats,
    values: Floats | None,
    linked: Floats | None,
) -> Forecast:
    """`linked` is each cell's chance of not being zero, if a term of links gives one."""
    origin, term = partition.layout.origins[t], partition.state.terms[t]
    shares, chance = partition.latent_cells[t].shares, 1.0 if linked is None else linked
    above = chance * _above_zero(origin, term, shares[:WILD] / shares[:WILD].sum(), stats, weight)
    mean = chance * inlier_mean(partition, t, classes, stats, weight)
    if values is None:
        return Forecast(above, mean, None)
    values = np.broadcast_to(values, weight.shape)
    own, log_density = (values != 0) | (linked is None), np.zeros(weight.shape)
    given = origin, term, stats[:, own], values[own]
    logs = _of_reals(*given) if origin.real else _of_counts(*given, weight[own])
    log_density[own] = logsumexp(logs, 0, shares[:, None])
    if linked is not None:
        log_density += np.log(np.maximum(np.where(own, linked, 1 - linked), 1e-300))
    return Forecast(above, mean, log_density)


def inlier_mean(
    partition: Partition, t: int, classes: Classes, stats: Floats, weight: Any
) -> Floats:
    """Of a cell that is neither wild nor one of the zeros that a term of links explains.

    Where it hangs on tails that the model hardly pins down, the block's own values decide.
    """
    origin, term = partition.layout.origins[t], partition.state.terms[t]
    if not origin.real:
        seen = negative_binomial.excess_mean(term, stats)
        factor = grade_factor(partition, t, classes, seen)
        return origin.shift + factor * (weight * seen + 0.5) - 0.5
    centre = normal.student(term, stats, 0.0)[1]
    if not origin.logged:
        return centre
    own = block_sums(partition, t, classes, unlogged(partition, t))
    return (own + np.exp(centre)) / (stats[EXPOSURE] + 1)  # with its median as one more value


def grade_factor(partition: Partition, t: int, classes: Classes, seen: Floats) -> Floats:
    """What grades multiply a block's counts by. One more cell, of mean `seen`, has none."""
    given, divided = (block_sums(partition, t, classes, own) for own in midpoints(partition, t))
    return (given + seen + 0.5) / (divided + seen + 0.5)


def midpoints(partition: Partition, t: int) -> tuple[Floats, Floats]:
    """Each count, and what its block sees of it, plus the half that rounding down loses."""
    cells = partition.latent_cells[t].cells
    return cells.values + 0.5, cells.values // FACTORS[cells.grades] + 0.5


def unlogged(partition: Partition, t: int) -> Floats:
    origin, cells = partition.layout.origins[t], partition.latent_cells[t].cells
    return np.exp(origin.shift + origin.scale * np.where(cells.grades == WILD, 0.0, cells.values))


def block_sums(partition: Partition, t: int, classes: Classes, amounts: Floats) -> Floats:
    """Over the inlier cells of these classes' blocks."""
    latent, strides = partition.latent_cells[t], partition.state.terms[t]["stride"]
    asked: Any = sum(stride * own for stride, own in zip(strides, classes, strict=False))
    inlier = amounts * (latent.cells.grades != WILD)
    return np.bincount(latent.blocks(partition.state), inlier, asked.max() + 1)[asked]


def _above_zero(origin: Term, term: Record, shares: Floats, stats: Floats, weight: Floats) -> Any:
    if origin.logged or (not origin.real and origin.shift):
        return np.ones(weight.shape)
    if not origin.real:
        none = np.exp(negative_binomial.log_mass(term, stats, weight, 0.0))
        return 1 - none * (shares @ (1 / FACTORS[:WILD]))
    likely, above = shares > 1e-3, 0.0
    for share, factor in zip(shares[likely], FACTORS[:WILD][likely], strict=True):
        freedom, centre, spread = normal.student(term, stats, factor)
        above += share * stdtr(freedom, centre / spread)
    return above / shares[likely].sum()


def _of_counts(origin: Term, term: Record, stats: Floats, values: Floats, weight: Floats) -> Floats:
    """The log probability under each grade."""
    excess = values - origin.shift
    seen = excess // FACTORS[:WILD, None]
    logs, (grade, cell) = np.zeros((WILD + 1, len(values))), np.nonzero(seen)
    logs[:] = negative_binomial.log_mass(term, stats, weight, 0.0)
    logs[grade, cell] = negative_binomial.log_mass(
        term, stats[:, cell], weight[cell], seen[grade, cell]
    )
    logs -= np.log(FACTORS)[:, None]
    logs[WILD] = backgrounds.of_counts(excess, origin.centre)
    return logs


def _of_reals(origin: Term, term: Record, stats: Floats, values: Floats) -> Floats:
    """The log density under each grade."""

    def wild(own: Floats, shift: float, scale: float) -> Floats:
        return backgrounds.of_reals(standardised(own, shift, scale)) - np.log(scale)

    own = np.log(np.where(values > 0, values, 1.0)) if origin.logged else values
    freedom, centre, spread = normal.student(term, stats, FACTORS[:, None])
    logs = -(freedom + 1) * np.log(np.hypot(1, (own - centre) / (spread * np.sqrt(freedom))))
    logs -= betaln(freedom / 2, 0.5) + np.log(spread * np.sqrt(freedom))
    logs[WILD] = wild(own, origin.shift, origin.scale)
    if origin.logged:
        # The fit saw only positive values. Any other is scored as wild, in units of their median.
        logs = np.where(values > 0, logs - own, -np.inf)
        logs[WILD, values <= 0] = wild(values[values <= 0], 0.0, np.exp(origin.shift))
    return logs
