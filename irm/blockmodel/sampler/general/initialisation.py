"""A search for a chain's starting point. It need not, and does not, respect the posterior."""

from collections.abc import Callable

import numpy as np

from irm.arrays import Ints
from irm.blockmodel.model.arrays import SUM
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.likelihoods.table import LIKELIHOODS, from_coordinates
from irm.blockmodel.sampler import efforts
from irm.blockmodel.sampler.general.kernels.hyperparameters import prior_of
from irm.blockmodel.sampler.general.kernels.split_merge import (
    MERGE_IF_BETTER,
    SCORE_MERGE,
    SPLIT_ALWAYS,
)
from irm.blockmodel.sampler.general.memory import has_room
from irm.blockmodel.sampler.general.partition import Partition
from irm.blockmodel.sampler.general.splitting import Splitter


def find_start(
    layout: Layout, origin: efforts.Start, rng: np.random.Generator, pause: Callable[[], None]
) -> Partition:
    """Split every class, sweep, and merge greedily, until neither way of splitting helps."""
    partition = Partition(layout, np.zeros(layout.nodes))
    with partition.clipped(rng):
        if layout.is_free:
            _grow(partition, origin, rng, pause)
    return partition


def _grow(
    partition: Partition, origin: efforts.Start, rng: np.random.Generator, pause: Callable[[], None]
) -> None:
    loosen_priors(partition)
    search = Search(partition, rng, pause)
    cells, ways = partition.layout.cells, [search.bisect, search.split_by_allocation]
    # Where blocks far outnumber cells, rounds cost too much.
    budget, stalls = 100 * cells + 10**6, efforts.STALLS * (1 + (cells < efforts.FEW_CELLS))
    if origin.fewest_members and cells >= efforts.LARGE:
        ways, stalls = ways[:1], 1
    elif cells >= efforts.MANY_CELLS:
        ways = ways[:1]
    # Among three positions most blocks are all or nothing, and would hold each node where it is.
    powers = efforts.POWERS if (partition.layout.terms["arity"] > 2).any() else ()
    for number in range(len(powers) + efforts.MOST_ROUNDS):
        if sum(partition.counts) * origin.fewest_members > partition.layout.nodes:
            break
        annealing = number < len(powers)
        partition.state.terms["inverse_temperature"] = powers[number] if annealing else 1.0
        if partition.layout.latent.any() and max(partition.counts) > 1:
            # Dense blocks need counts above one, and those rise slowly.
            for _ in range(efforts.SEARCH_SWEEPS):
                partition.gibbs_everywhere(rng, pause)
            partition.update_hyperparameters(rng)
        before = partition.to_draw(compact=False)
        way = ways[-1 if annealing and number else 0]
        way()
        for _ in range(2 * (way == search.bisect)):
            if max(partition.counts) < efforts.FEWEST_PIECES:
                search.sweep(efforts.SEARCH_SWEEPS)
                search.bisect()
        budget -= partition.blocks
        search.settle()
        if annealing:
            continue
        if partition.log_joint < before["log_joint"]:
            partition.assign(before["partition"], before)
            partition.log_joint = before["log_joint"]
        if sum(partition.counts) <= (1 + efforts.GROWTH) * before["classes"]:
            stalls -= 1
            ways.reverse()
        if not stalls or budget < 0:
            break
    partition.state.terms["inverse_temperature"] = 1.0
    # Kept whatever the log joint says: it underrates partitions that have many near twins.
    search.split_by_hubs(min(origin.hubs, efforts.BELOW.hubs))


def overshoot(
    partition: Partition, hubs: float, rng: np.random.Generator, pause: Callable[[], None]
) -> None:
    """Split every class in two, and let the sampler's own moves merge what they will.

    Merges are tried far more often than in a sweep, so that plain structure is soon back. A network
    of hubs is spared that: its classes go much faster than they return.
    """
    found, search = list(partition.counts), Search(partition, rng, pause)
    search.bisect()
    if search.split_by_hubs(hubs):
        return
    search.sweep(efforts.SEARCH_SWEEPS)  # or a rough cut between two true classes is undone
    # Best first, those that gain more than any division of their nodes could. In random order,
    # halves of different classes would merge before each had met its own other half.
    for d in search.domains:
        search.merge(d, entropy=np.log(2))
    for _ in range(efforts.DESCENT_ROUNDS):
        partition.gibbs_everywhere(rng, pause)
        surplus = [(d, k) for d, k in enumerate(partition.counts) if k > found[d]]
        for d, count in surplus:
            pause()
            partition.split_merge(d, count * min(count, 40), 0.01, rng)
        partition.update_hyperparameters(rng)
        if not surplus:
            break


def loosen_priors(partition: Partition) -> None:
    """Centred on the data, but wide: a prior that all blocks are alike would keep them so."""
    for t, term in enumerate(partition.state.terms):
        if term["infer"]:
            totals = partition.block_stats(t).reshape(-1, term["statistics"]).sum(axis=0)
            mean, spread = prior_of(term, 0)
            first = LIKELIHOODS[term["kind"]].first_coordinate(totals)
            first = np.clip(first, mean - 3 * spread, mean + 3 * spread)
            term["a"], term["b"] = from_coordinates(term["kind"], first, -0.5)


class Search:
    def __init__(
        self, partition: Partition, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        self.partition, self.rng, self.pause = partition, rng, pause
        self.domains = range(len(partition.counts))
        self.splitter = Splitter(partition, rng, pause)

    def settle(self) -> None:
        self.sweep(efforts.SEARCH_SWEEPS)
        for d in self.domains:
            self.merge(d)
        self.sweep(1)
        for _ in range(efforts.SEARCH_SWEEPS):
            self.partition.update_hyperparameters(self.rng)

    def sweep(self, times: int) -> None:
        # Keep the latent counts fixed: redrawn, they would fit the forced split and bias its score.
        for _ in range(times):
            self.partition.gibbs_everywhere(self.rng, self.pause, redraw_counts=False)

    def can_split(self) -> bool:
        """With many positions, doubling the classes multiplies the blocks many times over."""
        layout = self.partition.layout
        return has_room(
            layout, np.minimum(layout.sizes, 2 * np.array(self.partition.counts)), 1 / 3
        )

    def bisect(self) -> None:
        if not self.can_split():
            return
        self.partition.assign(self.splitter.halves(self.partition.state.classes))

    def split_by_hubs(self, hubs: float) -> bool:
        """Whether the network is sparse and has any."""
        partition = self.partition
        classes = self.splitter.around_hubs(partition.state.classes, hubs)
        if classes is None:
            return False
        highest = np.maximum.reduceat(classes, partition.layout.domains["first_node"])
        if not has_room(partition.layout, highest, 1 / 3):
            return False
        partition.assign(classes)
        for _ in range(2 * efforts.SEARCH_SWEEPS):
            partition.update_hyperparameters(self.rng)
            self.sweep(1)
        return True

    def split_by_allocation(self) -> None:
        for d in self.domains if self.can_split() else ():
            for node in self._one_node_per_class(d):
                self.pause()
                self.partition.force(d, SPLIT_ALWAYS, np.array([[node, node]]), self.rng)

    def merge(self, d: int, entropy: float = 0.0) -> None:
        """Score pairs of similar classes, then make the best merges while they still gain.

        A pair must gain more than this `entropy` for each of its nodes.
        """
        nodes = self._one_node_per_class(d)
        pairs = nodes[self._similar_pairs(d)]
        gains = np.zeros(len(pairs))
        for first in range(0, len(pairs), 2000):
            self.pause()
            batch = slice(first, first + 2000)
            gains[batch] = self.partition.force(d, SCORE_MERGE, pairs[batch], self.rng)
        state = self.partition.state
        gains -= entropy * state.sizes[d, state.classes[pairs]].sum(axis=1)
        good = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
        self.partition.force(d, MERGE_IF_BETTER, pairs[good], self.rng)

    def _similar_pairs(self, d: int) -> Ints:
        """Scoring all pairs would take time cubic in the classes, so rank them by cosine first."""
        partition, count = self.partition, self.partition.counts[d]
        if count <= 3 * efforts.MERGE_PARTNERS:
            return np.stack(np.triu_indices(count, 1), axis=1)
        products = np.zeros((count, count))
        for side in partition.state.sides:
            term = partition.state.terms[side["term"]]
            if term["active"] and term["domain"][side["position"]] == d:
                sums = partition.block_stats(side["term"])[..., SUM : SUM + term["sums"]]
                sums = sums + sums.swapaxes(0, 1) if term["symmetric"] else sums
                rows = np.moveaxis(sums, side["position"], 0).reshape(count, -1)
                # Whole numbers multiply exactly, so the BLAS and its threads cannot matter.
                rows = np.sign(rows) * np.rint(4 * np.sqrt(np.abs(rows)))
                products += rows @ rows.T
        closeness = products / np.sqrt(1.0 + np.diag(products))
        np.fill_diagonal(closeness, -np.inf)
        near = np.zeros((count, count), bool)
        partners = np.argsort(-closeness, axis=1, kind="stable")[:, : efforts.MERGE_PARTNERS]
        np.put_along_axis(near, partners, True, axis=1)
        return np.argwhere(np.triu(near | near.T))

    def _one_node_per_class(self, d: int) -> Ints:
        span = self.partition.nodes_of(d)
        nodes = np.empty(self.partition.counts[d], np.int64)
        nodes[self.partition.state.classes[span]] = np.arange(span.start, span.stop)
        return nodes
