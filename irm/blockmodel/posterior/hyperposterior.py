"""The posterior of the hyperparameters given one partition, as a few weighted points.

It is summed on a lattice, so it has no sampling noise and needs no burn-in.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from irm.arrays import Floats
from irm.blockmodel.model.arrays import Record
from irm.blockmodel.model.likelihoods.table import LIKELIHOODS, from_coordinates
from irm.blockmodel.posterior.block_prior import block_prior_density, in_lanes
from irm.probability.restaurant import ALPHA_PRIOR, alpha_density

#: The lattice ends where the log density is this far below its peak.
_NEGLIGIBLE = 9.0
_WIDEST_STEP, _FINEST_STEP = 0.7, 1e-5
#: A posterior whose deviations are below a bound is nearly normal, and takes so many
#: Gauss-Hermite points on each axis.
_NARROW = ((0.1, 2), (0.35, 3))
#: The most points times distinct blocks that a wide one takes, and its fewest points.
_WORK, _FEWEST_POINTS = 10_000, 32

Density = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Hyperposterior:
    term: Record
    #: A row of a and one of b.
    points: Floats
    weights: Floats
    #: (a, b) at the posterior mean of their coordinates.
    typical: tuple[float, float]

    @property
    def terms(self) -> Record:
        """The term's record at each point, in a column, so that it broadcasts over blocks.

        It is not kept: records are large, and under views each column of a table has its own.
        """
        terms = np.full((len(self.weights), 1), self.term)
        terms["a"], terms["b"] = self.points[:, :, None]
        return terms


def block_prior_given(term: Record, stats: Floats, counts: Floats) -> Hyperposterior:
    """`counts` says how many blocks have each row of `stats`."""
    if not term["infer"]:
        fixed = term["a"], term["b"]
        return Hyperposterior(term, np.array(fixed)[:, None], np.ones(1), fixed)
    kind, blocks, record = term["kind"], in_lanes(stats), np.full(1, term)
    repeats = in_lanes(np.column_stack([counts, counts]))

    def log_density(points: Floats) -> Floats:
        logs = np.empty(len(points))
        block_prior_density(record, blocks, repeats, points, logs)
        return logs

    mean, reach = term["prior_mean"], 3 * term["prior_deviation"]
    start = np.array([LIKELIHOODS[kind].first_coordinate(counts @ stats), *mean[1:]])
    points, weights = _lattice(log_density, np.clip(start, mean - reach, mean + reach))
    a, b = from_coordinates(kind, *(weights @ points))
    points, weights = _thinned(points, weights, max(_FEWEST_POINTS, _WORK // len(stats)))
    points = np.array(from_coordinates(kind, *points.T))
    return Hyperposterior(term, points, weights, (float(a), float(b)))


def typical_alpha(domain: Record, classes: int) -> float:
    """At the posterior mean of its logarithm."""
    if not domain["infer"]:
        return float(domain["alpha"])
    nodes = int(domain["stop_node"] - domain["first_node"])

    def log_density(points: Floats) -> Floats:
        return np.array([alpha_density(x, nodes, classes) for x in points[:, 0]])

    points, weights = _lattice(log_density, np.array(ALPHA_PRIOR[:1]))
    return float(np.exp(weights @ points[:, 0]))


def _lattice(log_density: Density, start: Floats) -> tuple[Floats, Floats]:
    """Points and their weights.

    It grows outwards from the peak, so it follows ridges and long tails at no cost elsewhere.
    """
    peak, steps = _climb(log_density, start)
    moves = _moves(len(peak))
    found: dict[tuple[int, ...], float] = {}
    edge, highest = [(0,) * len(peak)], -np.inf
    while edge:
        places = np.array(edge)
        logs = log_density(peak + steps * places)
        found.update(zip(edge, logs.tolist(), strict=True))
        highest = max(highest, logs.max())
        around = (places[logs > highest - _NEGLIGIBLE, None] + moves).reshape(-1, len(peak))
        edge = sorted({place for place in map(tuple, around.tolist()) if place not in found})
    weights = np.exp(np.array(list(found.values())) - highest)
    points = peak + steps * np.array(list(found))
    return points[weights > 0], weights[weights > 0] / weights.sum()


def _moves(axes: int) -> Any:
    return np.vstack([np.eye(axes, dtype=int), -np.eye(axes, dtype=int)])


def _climb(log_density: Density, point: Floats) -> tuple[Floats, Floats]:
    """A point near the peak, and for each axis a step of about one deviation there."""
    steps, moves = np.full(len(point), _WIDEST_STEP), _moves(len(point))
    height = log_density(point[None])[0]
    while True:
        logs = log_density(point + steps * moves)
        if logs.max() > height:
            point, height = point + steps * moves[logs.argmax()], logs.max()
            continue
        drops = np.where(np.isfinite(logs), height - logs, 0.0).reshape(2, -1).max(axis=0)
        coarse = (drops > 1) & (steps > _FINEST_STEP)
        if not coarse.any():
            return point, steps
        steps[coarse] /= 2


def _thinned(points: Floats, weights: Floats, most: int) -> tuple[Floats, Floats]:
    """Fewer points that stand for the same distribution."""
    mean = weights @ points
    covariance = (weights * (points - mean).T) @ (points - mean)
    variances, axes = np.linalg.eigh(covariance)
    for bound, order in _NARROW:
        if variances.max() < bound**2:
            rule = np.array(
                list(itertools.product(np.transpose(hermegauss(order)), repeat=len(mean)))
            )
            shares = rule[..., 1].prod(axis=1)
            return mean + rule[..., 0] * np.sqrt(np.abs(variances)) @ axes.T, shares / shares.sum()
    if len(points) <= most:
        return points, weights
    # Systematic resampling, along the widest axis.
    ranked = np.argsort(points @ axes[:, -1], kind="stable")
    picks = np.searchsorted(np.cumsum(weights[ranked]), (np.arange(most) + 0.5) / most)
    kept, repeats = np.unique(ranked[picks], return_counts=True)
    return points[kept], repeats / most
