"""A binary tree over classes, as the order in which they join."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Joins:
    """The leaves are branches 0 to n - 1, and row i of `pairs` joins two into branch n + i."""

    pairs: Ints

    @property
    def leaves(self) -> int:
        return len(self.pairs) + 1

    def cut(self, count: int) -> Ints:
        """Each leaf's branch when `count` branches are left."""
        branch = list(range(2 * self.leaves - count))
        made = self.pairs[: self.leaves - count].tolist()
        for own, (first, second) in reversed(list(enumerate(made, self.leaves))):
            branch[first] = branch[second] = branch[own]
        return np.array(branch[: self.leaves])

    def totals(self, amounts: Ints) -> Ints:
        """For every branch, the sum over its leaves."""
        total = amounts.tolist()
        for first, second in self.pairs.tolist():
            total.append(total[first] + total[second])
        return np.array(total)

    def spans(self, widths: Ints) -> Ints:
        """Where each branch starts and stops, with the leaves side by side at these widths."""
        total = self.totals(widths)
        start = np.zeros(len(total), np.int64)
        for own, (first, second) in reversed(list(enumerate(self.pairs.tolist(), self.leaves))):
            start[first], start[second] = start[own], start[own] + total[first]
        return np.column_stack([start, start + total])

    @cached_property
    def places(self) -> Ints:
        """`spans`, counted in leaves."""
        return self.spans(np.ones(self.leaves, np.int64))

    def heights(self, costs: Floats) -> NDArray[np.float32]:
        """Between leaves in the order of `places`: the log of what their join costs.

        Its rank would not do, for that sets two joins of almost the same cost far apart.
        """
        between = np.zeros((self.leaves, self.leaves), np.float32)
        for height, ends in zip(np.log1p(costs), self.places[self.pairs].tolist(), strict=True):
            between[slice(*ends[0]), slice(*ends[1])] = height
        return between + between.T


def by_cost(pairs: list[tuple[int, int]], costs: list[float]) -> tuple[Joins, Floats]:
    """The cheapest joins first, as far as each must follow those that it builds on."""
    leaves = len(pairs) + 1
    reached = [0.0] * leaves
    for (first, second), cost in zip(pairs, costs, strict=True):
        reached.append(max(cost, reached[first], reached[second]))
    order = np.argsort(reached[leaves:], kind="stable")
    renumbered = np.append(np.arange(leaves), leaves + np.argsort(order))
    ordered = renumbered[np.array(pairs, np.int64).reshape(-1, 2)[order]]
    return Joins(ordered), np.array(reached[leaves:])[order]


def average_linkage(distances: Floats, sizes: Ints) -> Joins:
    """Join the two classes whose members are nearest on average, and so on.

    SciPy's counts each leaf once, whatever its size. `distances` is overwritten.
    """
    count, weights = len(sizes), sizes.astype(float)
    np.fill_diagonal(distances, np.inf)
    branch, nearest, pairs = list(range(count)), distances.argmin(axis=1), []
    for made in range(count, 2 * count - 1):
        kept = int(distances[np.arange(count), nearest].argmin())
        gone = int(nearest[kept])
        both = (kept, gone) if weights[kept] >= weights[gone] else (gone, kept)
        pairs.append([branch[end] for end in both])
        mean = np.average(distances[[kept, gone]], axis=0, weights=weights[[kept, gone]])
        distances[kept] = distances[:, kept] = mean
        distances[gone] = distances[:, gone] = np.inf
        branch[kept], weights[kept], weights[gone] = made, weights[kept] + weights[gone], 0.0
        stale = (weights > 0) & ((nearest == kept) | (nearest == gone))
        nearest[stale] = distances[stale].argmin(axis=1)
    return Joins(np.array(pairs, np.int64).reshape(-1, 2))
