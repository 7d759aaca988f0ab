"""Many factors at once, by exploratory factor analysis, for a chain to start with.

Where most variables are items, the graph without hidden causes is dense, and no one birth gains
until the others have been made.
"""

import math
from typing import Any

import numpy as np

from irm.arrays import Bools, Floats
from irm.structure.arrays import FORBIDDEN, REQUIRED
from irm.structure.hidden.completion import Hints
from irm.structure.hidden.guide import Guide, residual_weights
from irm.structure.hidden.space import HiddenSpace

#: The usual mark for a loading that counts.
_SALIENT = 0.3
_STEPS = 25


def _varimax(loadings: Floats) -> Floats:
    """Kaiser 1958."""
    rotated = loadings
    for _ in range(_STEPS):
        left, _, right = np.linalg.svd(
            loadings.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0))
        )
        rotated = loadings @ left @ right
    return rotated


def factor_graph(space: HiddenSpace) -> Bools:
    """A factor for each eigenvalue beyond chance that has three effects, and the required edges."""
    correlations, rows, nodes = space.hints.correlations, space.hints.rows, space.base.nodes
    values, vectors = np.linalg.eigh(correlations)
    count = min(int((values > (1 + math.sqrt(nodes / rows)) ** 2).sum()), space.most)
    loadings = (vectors * np.sqrt(values.clip(0)))[:, nodes - count :]
    loadings = _varimax(loadings) if count > 1 else loadings
    sizes = abs(loadings)
    effects = (sizes > _SALIENT) & (sizes > sizes.max(axis=1, keepdims=True, initial=0) / 2)
    effects &= space.problem(1).rule[-1, :nodes, None] != FORBIDDEN
    kept = effects.sum(axis=0) >= 3
    edge = np.pad(space.base.rule == REQUIRED, (0, kept.sum()))
    edge[nodes:, :nodes] = effects[:, kept].T
    sums = (np.sign(loadings) * effects)[:, kept]
    covariance = sums.T @ correlations @ sums
    shared = covariance**2 / np.outer(covariance.diagonal(), covariance.diagonal())
    edge[nodes:, nodes:] = np.triu(rows * shared > 2 * math.log(rows), 1)
    return edge


def linear_fit(hints: Hints, edge: Bools) -> float:
    """The log likelihood of a linear model with this graph, over that of independence, with all
    its hidden causes summed out by EM."""
    seen, count = hints.correlations, len(hints.correlations)
    guide = Guide.of(np.eye(len(edge)), np.zeros((1, 1), np.int8), edge, np.zeros(4))
    # Each hidden cause starts as the sum of its effects, turned the way of the first.
    effects = edge[count:, :count]
    means = effects * np.sign(seen[effects.argmax(axis=1)]) / (effects.sum(axis=1)[:, None] + 1)
    variance: Any = 0.1 * np.eye(len(means))
    for _ in range(_STEPS if len(means) else 1):
        every = np.vstack([np.eye(count), means])
        guide.covariance[:-1, :-1] = every @ seen @ every.T + np.pad(variance, (count, 0))
        precision = (weights := residual_weights(guide)).T @ weights
        variance = np.linalg.inv(precision[count:, count:])
        means = -variance @ precision[count:, :count]
    marginal = precision[:count, :count] + precision[:count, count:] @ means
    fit = np.linalg.slogdet(marginal)[1] - (marginal * seen).sum() + count
    return float(hints.rows / 2 * (fit + np.log(seen.diagonal()).sum()))
