"""Proposals for the hidden causes of given rows, so that a few fillings can sum them out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from irm.arrays import Bools, Floats, Ints
from irm.structure.likelihoods.mechanisms import Discrete, Mechanism

_PASSES = 3
#: Each proposal ignores how the others are drawn, so it is widened: a factor's deviation by this
#: ratio, and a state's chance to at least this.
_WIDER, _RAREST = 1.15, 0.02


@dataclass(frozen=True, eq=False)
class RowProposal:
    """By row: normal or, with no `deviation`, binary with this mean."""

    mean: Floats
    deviation: Floats | None

    def draw(self, rows: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The values, and their log densities."""
        mean = self.mean[rows]
        if self.deviation is None:
            present = rng.random(len(rows)) < mean
            return present.astype(float), np.log(np.where(present, mean, 1 - mean))
        noise, deviation = rng.standard_normal(len(rows)), self.deviation[rows]
        return mean + deviation * noise, -(noise**2) / 2 - np.log(deviation * np.sqrt(2 * np.pi))


def row_proposals(
    mechanisms: Mapping[int, Mechanism],
    order: Sequence[int],
    hidden: Sequence[int],
    values: Floats,
    was_set: Bools,
) -> dict[int, RowProposal]:
    """Each hidden cause in turn goes to its mode given the others, and the curvature there gives
    its spread. `values` are NaN where unknown."""
    values, counted, found = values.copy(), ~(np.isnan(values) | was_set), {}
    counted[list(hidden)], middle = True, np.full(values.shape[1], 0.5)
    for node in order:
        values[node] = np.where(
            np.isnan(values[node]), mechanisms[node].draw(values, middle), values[node]
        )

    def log_density(node: int, own: Floats) -> Floats:
        values[node], total = own, np.zeros(len(own))
        for other, mechanism in mechanisms.items():
            if other == node or node in mechanism.parents:
                total += np.where(counted[other], mechanism.log_density(values, values[other]), 0)
        return np.maximum(total, -1e6)

    for node in list(hidden) * _PASSES:
        if isinstance(mechanisms[node], Discrete):
            chance = expit(log_density(node, 2 * middle) - log_density(node, 0 * middle))
            values[node] = chance > 0.5
            found[node] = RowProposal(chance.clip(_RAREST, 1 - _RAREST), None)
            continue
        centre = values[node].copy()
        below, at, above = (log_density(node, centre + step) for step in (-0.1, 0, 0.1))
        precision = np.maximum((2 * at - below - above) / 0.01, 1e-2)
        values[node] = centre + (above - below) / 0.2 / precision
        found[node] = RowProposal(values[node].copy(), _WIDER / np.sqrt(precision))
    return found
