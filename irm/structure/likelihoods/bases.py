"""Each variable as a few columns of numbers, whatever its kind.

A variable's *space* holds the functions of it that might matter: its states' indicators or, if its
values have an order, the value itself, its normal score and a natural cubic spline. Its *basis* is
the part of that space which the likelihood uses.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from irm.arrays import Floats
from irm.structure.data.observations import MISSING, Observations
from irm.structure.data.scales import Scale, linear_scale, rank_scale

#: The fewest and most knots of a spline. They stand at even steps of the normal score.
_KNOTS = (5, 10)
#: A value that fills this share of a column, as zero often does, gets an indicator of its own.
_POINT_MASS = 0.1


@dataclass(frozen=True, eq=False)
class Basis:
    """Functions that are straight between the points. Beyond them only the first goes on."""

    points: Floats
    #: By function and point.
    table: Floats

    def __len__(self) -> int:
        return len(self.table)

    def __call__(self, values: Floats) -> Floats:
        """By function and value, with 0 for NaN."""
        piece = np.searchsorted(self.points[1:-1], values)
        step = (values - self.points[piece]) / np.diff(self.points)[piece]
        rises = np.diff(self.table, axis=1).take(piece, axis=1)
        rises[:1] *= step
        rises[1:] *= step.clip(0, 1)
        return np.where(np.isnan(values), 0.0, self.table.take(piece, axis=1) + rises)

    def combined(self, weights: Floats) -> "Basis":
        return replace(self, table=weights @ self.table)

    def orthonormal(self, values: Floats) -> "Basis":
        """Gram-Schmidt on these values, in order and after a constant. What adds nothing goes."""
        columns, kept = self(values[~np.isnan(values)]), list[Floats]()
        count = max(columns.shape[1], 1)
        means = columns.sum(axis=1, keepdims=True) / count
        covariance = (columns - means) @ (columns - means).T / count
        for number, weights in enumerate(np.eye(len(self))):
            for earlier in kept:
                weights = weights - (earlier @ covariance @ weights) * earlier
            variance = weights @ covariance @ weights
            if variance > 1e-8 * covariance[number, number] + 1e-20:
                kept.append(weights / np.sqrt(variance))
        return replace(self, table=np.array(kept or [np.zeros(len(self))]) @ (self.table - means))


@dataclass(frozen=True, eq=False)
class RecordedValues:
    """A variable's observed values: measures in the user's units, or the numbers of states."""

    #: NaN where missing.
    values: Floats
    states: int
    ordered: bool

    @classmethod
    def of(cls, observations: Observations, node: int) -> "RecordedValues":
        states, codes = int(observations.sizes[node]), observations.codes[:, node]
        values = np.where(
            codes == MISSING, np.nan, codes if states else observations.measured(node)
        )
        return cls(values, states, not states or bool(observations.ordinal[node]))

    def scales(self) -> list[Scale]:
        """The linear scale and, if it differs, that by rank."""
        seen = self.values[~np.isnan(self.values)]
        varied = self.ordered and len(np.unique(seen)) > 2
        return [linear_scale(seen), *([rank_scale(seen)] if varied else [])]

    def space(self, scales: list[Scale], first: Scale) -> Basis:
        """Orthonormal, over the user's units. An ordered variable's begins with `first`."""
        states = np.arange(max(self.states, 2), dtype=np.float64)
        points = states if self.states else scales[-1].units
        if not self.ordered:
            return Basis(points, np.eye(len(points))[1:]).orthonormal(self.values)
        table = [scale.forward(points) for scale in (first, *scales)]
        if len(scales) > 1:
            seen = self.values[~np.isnan(self.values)]
            distinct, counts = np.unique(seen, return_counts=True)
            usual = distinct[counts.argmax()]
            if counts.max() >= _POINT_MASS * len(seen):
                table.append(1.0 * (points == usual))
                seen = seen[seen != usual]
            reach = ndtri(max(1 - 2 / len(seen), 0.9))
            steps = np.linspace(-reach, reach, int(np.clip(len(seen) ** (1 / 3), *_KNOTS)))
            knots = np.unique(scales[0].forward(np.quantile(seen, ndtr(steps))))
            table += _natural_spline(table[1], knots)
        return Basis(points, np.array(table)).orthonormal(self.values)


def _natural_spline(x: Floats, knots: Floats) -> list[Floats]:
    """The curved terms, in the truncated power basis. They are straight beyond the knots."""
    cubes = np.maximum(x - knots[:, None], 0) ** 3
    slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return list(slopes[:-1] - slopes[-1:])
