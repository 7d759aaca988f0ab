"""The exact distribution of one variable of a discrete network, by variable elimination."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irm.arrays import Floats

#: Its variables, and an array with an axis for each.
Factor = tuple[tuple[int, ...], Floats]
MAX_CELLS = 1 << 17


def marginal(factors: Sequence[Factor], kept: int) -> Floats | None:
    """The product, summed over all but one variable. None if that needs too large a table."""
    sizes = {
        n: size for nodes, cells in factors for n, size in zip(nodes, cells.shape, strict=True)
    }
    tied: dict[int, set[int]] = {node: set() for node in sizes}
    for nodes, _ in factors:
        for node in nodes:
            tied[node].update(nodes)

    def cost(node: int) -> int:
        return math.prod(map(sizes.__getitem__, tied[node]))

    costs = {node: cost(node) for node in sizes if node != kept}
    while costs:
        node = min(costs, key=costs.__getitem__)
        if costs.pop(node) > MAX_CELLS:
            return None
        rest = tuple(tied[node] - {node})
        merged = _product([factor for factor in factors if node in factor[0]], rest)
        factors = [*(factor for factor in factors if node not in factor[0]), (rest, merged)]
        for other in rest:
            tied[other] = (tied[other] | tied[node]) - {node}
            if other != kept:
                costs[other] = cost(other)
    return _product(factors, (kept,))


def _product(factors: Sequence[Factor], kept: tuple[int, ...]) -> Floats:
    """Two at a time, since `einsum` takes only so many arrays, and labels only up to 52."""
    axis: dict[int, int] = {}
    operands: list[Any] = []
    for nodes, cells in factors:
        if len(operands) == 4:
            operands = [np.einsum(*operands, [*axis.values()]), [*axis.values()]]
        operands += [cells, [axis.setdefault(node, len(axis)) for node in nodes]]
    return np.asarray(np.einsum(*operands, [axis[node] for node in kept]))
