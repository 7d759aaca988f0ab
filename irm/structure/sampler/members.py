"""One graph among those that share their classes, and the moves that change several at once."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from irm.arrays import Floats, Ints
from irm.structure.arrays import IMPOSSIBLE, Classes, Families, Graph
from irm.structure.likelihoods.base import Likelihood
from irm.structure.likelihoods.families import graph_score
from irm.structure.priors.classes import Census
from irm.structure.priors.graph_prior import GraphPrior
from irm.structure.priors.placement import NOT_COUNTED, Placement
from irm.structure.sampler.kernels import jumps

#: Worse than anything that a broken start could gain.
_PINNED = 1e6 * IMPOSSIBLE
_JUMPS = 2


@dataclass(eq=False)
class Member:
    """A graph's moves see only its own edges, so they may change a variable's class only if no
    other node is that variable. In a time series each node is shown as a class of its own."""

    placement: Placement
    likelihood: Likelihood
    graph: Graph
    data: Families
    view: Classes = field(init=False)
    #: The nodes whose variables appear elsewhere too.
    pinned: Ints = field(init=False)

    def open_view(self, prior: GraphPrior, census: Census) -> Classes:
        variable = self.placement.variable
        nodes, labels = len(variable), len(census.size)
        self.pinned = np.flatnonzero(prior.placements.appearances[variable] > 1)
        alone = len(prior.placements.graphs) == 1
        self.view = Classes(
            census.of if alone else census.of[variable],
            census.size,
            census.link[0],
            census.gap[0],
            census.settings,
            census.size_prior,
            np.zeros((nodes, labels)),
            census.weights,
        )
        if self.placement.lags:
            self.view = replace(
                self.view,
                of=np.arange(nodes),
                size=np.ones(nodes, np.int64),
                link=np.zeros((nodes, nodes)),
                gap=np.zeros((nodes, nodes)),
                size_prior=np.zeros((0, 0)),
                affinity=_PINNED * (1 - np.eye(nodes)),
            )
        return self.view

    def borrow(
        self, prior: GraphPrior, census: Census, affinity: Floats, rng: np.random.Generator
    ) -> None:
        view, placement = self.view, self.placement
        if placement.lags:
            view.link[:], view.gap[:] = (
                self.by_pair(t, census.of) for t in (census.link, census.gap)
            )
            for past in placement.own_past:
                cells = past, np.arange(len(past))
                links = self.graph.edge[cells].sum()
                rate = 0.5 if prior.flat else rng.beta(1 + links, 1 + len(past) - links)
                view.link[cells], view.gap[cells] = np.log(rate), np.log1p(-rate)
            return
        view.of[:] = census.of[placement.variable]
        top = max(prior.known, census.of.max() + 1)
        columns = np.minimum(np.arange(top), affinity.shape[1] - 1)
        view.affinity[:, :top] = affinity[placement.variable][:, columns]
        if len(self.pinned):
            view.affinity[self.pinned, :top] = _PINNED
            view.affinity[self.pinned, view.of[self.pinned]] = 0

    def give_back(self, census: Census) -> None:
        if not self.placement.lags:
            census.of[self.placement.variable] = self.view.of

    def recast(self, of: Ints) -> float:
        """Let the score see these classes of a written schema. Returns what that adds to it."""
        if not len(self.data.roles):
            return 0.0
        before = graph_score(self.graph, self.data)
        self.data.roles[:] = of[self.placement.variable]
        return graph_score(self.graph, self.data) - before

    def by_pair(self, blocks: Floats, of: Ints) -> Floats:
        """A table by layer and block, spread over the pairs of nodes; 0 where none counts."""
        layer, labels = self.placement.layer, of[self.placement.variable]
        return np.where(layer == NOT_COUNTED, 0, blocks[layer, labels[:, None], labels])


def jump_together(
    members: Sequence[Member], census: Census, affinity: Floats, rng: np.random.Generator
) -> None:
    """`kernels.jumps.jump`, for variables with several nodes: two exchange classes, or a few
    change class. Edges whose arcs change status are redrawn from the prior, and so cancel."""
    known, variables = len(census.size_prior), np.arange(len(census.of))
    status = (census.extra_links > 0) + 2.0 * (census.extra_gaps > 0)

    def score(of: Ints) -> float:
        sizes = census.size_prior[np.arange(known), np.bincount(of, minlength=known)]
        return float(sizes.sum() + affinity[variables, of].sum())

    with ExitStack() as stack:
        for member in members:
            stack.enter_context(member.likelihood.scoring(member.graph, member.data, rng))
        for _ in range(_JUMPS):
            old, new = census.of, census.of.copy()
            if rng.random() < 0.3:
                pair = rng.integers(len(old), size=2)
                new[pair] = old[pair[::-1]]
            else:
                for _ in range(rng.geometric(0.6)):
                    new[rng.integers(len(old))] = rng.integers(known)
            gain, wanted = score(new) - score(old), []
            if (new == old).all() or gain < IMPOSSIBLE / 2:
                continue
            for member in members:
                edge = member.graph.edge
                same = member.by_pair(status, old) == member.by_pair(status, new)
                link, gap = (member.by_pair(table, new) for table in (census.link, census.gap))
                before = (member.by_pair(table, old) for table in (census.link, census.gap))
                gain += (np.where(edge, link, gap) - np.where(edge, *before))[same].sum()
                wanted.append(np.where(same, edge, rng.random(edge.shape) < np.exp(link)))
                gain += member.recast(new)
                gain += jumps.weigh(member.graph, member.data, wanted[-1], False)
            if np.log1p(-rng.random()) < gain:
                for member, edges in zip(members, wanted, strict=True):
                    jumps.weigh(member.graph, member.data, edges, True)
                census.of[:], census.size[:] = new, np.bincount(new, minlength=known)
            else:
                for member in members:
                    member.recast(old)
