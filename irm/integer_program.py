"""A builder of mixed integer linear programs, for deciding whether hard constraints can be met."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irm.arrays import Floats, Ints


class Undecided(Exception):
    """The solver reached a limit before it found a solution, or showed that there is none."""


class IntegerProgram:
    """Linear constraints, over unknowns that lie from 0 to a bound."""

    def __init__(self) -> None:
        self._highest: list[float] = []
        self._whole: list[bool] = []
        self._terms: list[tuple[float, int, int]] = []
        self._ranges: list[tuple[float, float]] = []

    def unknowns(self, highest: ArrayLike = 1, whole: bool = True) -> Ints:
        """The numbers of new unknowns, in the shape of their bounds."""
        bounds, first = np.asarray(highest), len(self._highest)
        self._highest += bounds.ravel().tolist()
        self._whole += [whole] * bounds.size
        return np.arange(first, len(self._highest)).reshape(bounds.shape)

    def between(self, low: float, high: float, *terms: tuple[float, Iterable[int]]) -> None:
        """Each term is a factor, and the unknowns that it multiplies."""
        self._terms += [(factor, len(self._ranges), x) for factor, some in terms for x in some]
        self._ranges.append((low, high))

    def require(self, factors: dict[int, int], low: float = -np.inf, high: float = np.inf) -> None:
        self.between(low, high, *((factor, [x]) for x, factor in factors.items()))

    def solve(self, wanted: Iterable[int] = (), **options: Any) -> Floats | None:
        """A solution with the greatest sum of the `wanted` unknowns, or None if there is none."""
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import coo_array

        if not self._terms:  # the solver refuses an empty program
            self.require({int(self.unknowns(0)): 1}, 0, 0)
        factors, *cells = zip(*self._terms, strict=True)
        shape = len(self._ranges), len(self._highest)
        matrix = coo_array((np.array(factors, float), np.array(cells, np.int32)), shape)
        cost = np.zeros(len(self._highest))
        cost[list(wanted)] = -1
        found = milp(
            cost,
            constraints=LinearConstraint(matrix, *np.array(self._ranges, float).T),
            integrality=self._whole,
            bounds=Bounds(0, self._highest),
            options=options,
        )
        if found.x is None and found.status != 2:  # 2: there is none
            raise Undecided
        return found.x
