"""Many factors at once, by exploratory factor analysis, for a chain to start with.

Where most variables are items, the graph without hidden causes is dense, and no one birth gains
until the others have been made.
"""

import math
from typing import Any

import numpy as np

from irm.arrays import Bools, Floats
from irm.structure.arrays import FORBIDDEN, REQUIRED
from irm.structure.hidden.completion import CLOSEST, Hints
from irm.structure.hidden.guide import PRICE, Guide, residual_weights
from irm.structure.hidden.jumps import is_lawful
from irm.structure.hidden.search import CLEAR, HiddenSearch
from irm.structure.hidden.sites import Site
from irm.structure.hidden.space import HiddenSpace
from irm.structure.sampler.state import GraphState

#: The usual mark for a loading that counts.
_SALIENT = 0.3
_STEPS = 25
#: A factor analysis is tried if it fits at least this share as well as the plain graph.
_FACTORS_EXPLAIN = 0.7


class FactorSearch(HiddenSearch):
    """The search by births, begun from a factor analysis where that is better."""

    def _found(self, state: GraphState, hopeful: bool = True) -> GraphState:
        factored, nodes = self._factored(state), self.space.base.nodes
        # Among many edges, one factor's neighbourhood says too little of what it explains.
        if factored is not state and factored.graph.edge[:nodes, :nodes].sum() >= 2 * nodes:
            return factored
        return self._without_twins(super()._found(factored, hopeful and factored is state))

    def _factored(self, plain: GraphState) -> GraphState:
        """This state, or one that began as a factor analysis. Edges are priced as in a sparse
        graph, since classes make a dense one cheap, and no chain passes between the two."""
        space, edge, state = self.space, factor_graph(self.space), plain
        if len(edge) == space.base.nodes or len(plain.graph.edge) > space.base.nodes:
            return plain
        fits = [linear_fit(space.hints, graph) for graph in (edge, plain.graph.edge)]
        if (
            fits[0] < _FACTORS_EXPLAIN * fits[1]
            or space.base.prior.binding
            or not is_lawful(space, edge)
        ):
            return plain
        for nodes in range(space.base.nodes + 1, len(edge) + 1):
            site, part = Site(space, state, self.cache), edge[:nodes, :nodes].copy()
            guide = site.guide(part[:-1, :-1], label := site.labels[0][-1])
            column = site.proposal(guide, part).draw(CLOSEST, self.rng)[0]
            state = site.moved(part, self.rng, label, column)
        if not space.base.prior.known:
            state.model.census.of[:] = np.arange(len(edge)) >= space.base.nodes
        for _ in range(4):
            self.settle(state)
        return state if self._lead(state, plain, guide) > CLEAR else plain

    def _lead(self, one: GraphState, other: GraphState, guide: Guide) -> float:
        """By linear models with all factors summed out."""
        hints, ours, theirs = self.space.hints, one.graph.edge, other.graph.edge
        price = guide.settings[PRICE] * (ours.sum() - theirs.sum())
        return float(linear_fit(hints, ours) - linear_fit(hints, theirs) - price)

    def _without_twins(self, state: GraphState) -> GraphState:
        """Two factors of the same effects share their work, so one can go only if the other is
        then given time to take it over."""
        for node in range(len(state.graph.edge) - 1, self.space.base.nodes - 1, -1):
            site = Site(self.space, state, self.cache, node)
            edge, others = site.edge, site.edge[self.space.base.nodes : -1]
            if not ((others & edge[-1]).sum(axis=1) > 0.6 * edge[-1].sum()).any():
                continue
            guide = self._plainest(site, edge, site.label)[1]
            plain = guide.plain[:-1, :-1].copy()
            if site.count >= self.space.least and is_lawful(self.space, plain):
                without = site.moved(plain, self.rng)
                for _ in range(4):
                    self.settle(without)
                without = self._revisions(without)
                state = without if self._lead(without, state, guide) > 0 else state
            if len(state.graph.edge) < node:
                break
        return state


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
