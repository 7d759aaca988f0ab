"""A table as the additive likelihood reads it: columns of numbers, and their moments."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.errors import InputError
from irm.structure.data.observations import MISSING, Observations
from irm.structure.data.scales import Scale
from irm.structure.likelihoods import misfit
from irm.structure.likelihoods.bases import Basis, RecordedValues
from irm.structure.likelihoods.expansion import expand

#: The ridge would drown the noise of a variable that the others explain to within less than this
#: share of its variance. Such a variable is scaled up, until its noise has this variance.
_LEAST_NOISE = 0.05
_MAX_MOMENTS = 1 << 27
#: Under misfit, the posterior is the mean of those of so many subsamples, of at least so many rows.
SUBSAMPLES, _FEWEST_ROWS = 64, 50


@dataclass(frozen=True, eq=False)
class Design:
    scales: dict[int, Scale]
    bases: list[Basis]
    #: By column and row, with 0 where a cell is missing.
    values: Floats
    #: Variable j has the columns from `span[j]` to `span[j + 1]`.
    span: Ints
    #: By variable and row.
    missing: Bools
    was_set: Bools
    #: Children that were set in the same rows share a pattern. By pattern, those rows.
    pattern: Ints
    left_out: list[Ints]
    #: See `misfit.py`.
    dispersion: float
    coincidences: Floats
    #: By variable, the standard deviation of each of its columns.
    deviations: Floats
    #: The variables that have gained a curve.
    curved: Bools

    @classmethod
    def of(cls, observations: Observations) -> "Design":
        found, numbers = expand(observations), dict[bytes, int]()
        widths, was_set = np.array(list(map(len, found.bases))), observations.intervened.T
        pattern = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in was_set])
        if len(numbers) * widths.sum() ** 2 > _MAX_MOMENTS:
            raise InputError(
                f"{observations.source}: {widths.sum():,} continuous variables and states, with "
                f"{len(numbers) - 1} different interventions, need over 1 GB. Learn from fewer "
                "kinds of intervention, or merge rare states."
            )
        bases, blocks = [], []
        gains = np.sqrt(np.maximum(_LEAST_NOISE / misfit.unexplained(found), 1))
        for node, (basis, gain) in enumerate(zip(found.bases, gains, strict=True)):
            bases.append(basis.combined(gain * np.eye(len(basis))))
            own = RecordedValues.of(observations, node).values
            blocks.append(
                bases[-1](found.scales[node].forward(own) if node in found.scales else own)
            )
        values, owner = np.vstack(blocks), np.repeat(np.arange(len(widths)), widths)
        return cls(
            found.scales,
            bases,
            values,
            np.r_[0, widths.cumsum()],
            np.ascontiguousarray(observations.codes.T == MISSING),
            np.ascontiguousarray(was_set),
            pattern,
            [np.flatnonzero(np.frombuffer(key, bool)) for key in numbers],
            min(misfit.dispersion(found, values.shape[1]), max(values.shape[1] / _FEWEST_ROWS, 1)),
            misfit.coincidences(values, owner),
            gains,
            widths > found.plain,
        )

    def columns_of(self, nodes: Iterable[Any]) -> Ints:
        span = self.span
        return np.array([c for node in nodes for c in range(span[node], span[node + 1])], np.int64)

    @cached_property
    def holes(self) -> tuple[Ints, Ints]:
        """The missing cells, as columns and rows."""
        columns, rows = np.nonzero(np.repeat(self.missing, np.diff(self.span), axis=0))
        return columns, rows

    @property
    def subsamples(self) -> int:
        return SUBSAMPLES if self.dispersion > 1 else 1

    def subsample(self, number: int) -> Bools:
        """Which rows it holds. It is the same for every seed."""
        rows = self.values.shape[1]
        return np.random.default_rng(number).permutation(rows) < round(rows / self.dispersion)

    def moments(self, values: Floats, kept: Bools | None = None) -> tuple[Floats, Floats, Floats]:
        """By pattern: the number of its rows, and there the columns' sums and their products
        with the intercept taken out."""
        own = values if kept is None else values.compress(kept, axis=1)
        left_out = [out if kept is None else out[kept[out]] for out in self.left_out]
        whole, totals = own @ own.T, own.sum(axis=1)
        rows = np.array([own.shape[1] - len(out) for out in left_out], float)
        sums = np.array([totals - values[:, out].sum(axis=1) for out in left_out])
        products = np.empty((len(left_out), *whole.shape))
        for pattern, out in enumerate(left_out):
            centre = np.outer(sums[pattern], sums[pattern]) / (rows[pattern] + 1)
            products[pattern] = whole - values[:, out] @ values[:, out].T - centre
        return rows, sums, products

    @cached_property
    def _known_moments(self) -> dict[int | None, tuple[Floats, Floats, Floats]]:
        return {}

    def moments_of(self, values: Floats, subsample: int | None) -> tuple[Floats, Floats, Floats]:
        """Of one subsample, or of all rows. Those of a complete table are remembered."""
        subsample, known = subsample if self.subsamples > 1 else None, self._known_moments
        if subsample in known:
            return known[subsample]
        found = self.moments(values, None if subsample is None else self.subsample(subsample))
        if not len(self.holes[0]) and len(known) * found[2].size < _MAX_MOMENTS / 8:
            known[subsample] = found
        return found
