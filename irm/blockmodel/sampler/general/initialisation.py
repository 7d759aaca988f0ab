"""A search for a chain's starting point. It need not, and does not, respect the posterior."""

from collections.abc import Callable

import numpy as np

from irm.arrays import Ints
from irm.blockmodel.model.arrays import EXPOSURE, SUM
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.likelihoods.table import LIKELIHOODS, from_coordinates
from irm.blockmodel.sampler.general.hubs import classes_around_hubs, is_sparse
from irm.blockmodel.sampler.general.kernels.hyperparameters import prior_of
from irm.blockmodel.sampler.general.kernels.spectral import power_step
from irm.blockmodel.sampler.general.kernels.split_merge import (
    MERGE_IF_BETTER,
    SCORE_MERGE,
    SPLIT_ALWAYS,
)
from irm.blockmodel.sampler.general.memory import has_room
from irm.blockmodel.sampler.general.partition import Partition

MOST_ROUNDS = 22
MERGE_PARTNERS = 12
#: Hubs in a start from below and from above, over the root of the nodes; and the most in either.
FEW_HUBS, MANY_HUBS, MOST_HUBS = 0.3, 1.0, 100
FEWEST_PIECES = 8
#: The share of nodes that move in a sweep when classes are faint or still forming.
RESTLESS = 0.02
SWEEPS = 4
POWER_STEPS = 15
DESCENT_ROUNDS = 10


def find_start(layout: Layout, rng: np.random.Generator, pause: Callable[[], None]) -> Partition:
    """Split every class, sweep, and merge greedily, until neither way of splitting helps."""
    partition = Partition(layout, np.zeros(layout.nodes))
    with partition.clipped(rng):
        _grow(partition, rng, pause)
    return partition


def _grow(partition: Partition, rng: np.random.Generator, pause: Callable[[], None]) -> None:
    _loosen_priors(partition)
    search = _Search(partition, rng, pause)
    search.split_by_direction()
    search.settle()
    splitters, failures = [search.split_by_direction, search.split_by_allocation], 0
    # Where blocks far outnumber cells, rounds cost too much.
    budget = 100 * partition.layout.cells + 10**6
    for _ in range(MOST_ROUNDS):
        before = partition.to_draw(compact=False)
        splitters[0]()
        budget -= partition.blocks
        search.settle()
        gain = partition.log_joint - before["log_joint"]
        if gain < 0:
            partition.assign(before["partition"], before)
            partition.log_joint = before["log_joint"]
        failed = gain < 0 or (sum(partition.counts) <= before["classes"] and gain < 10)
        failures = failures + 1 if failed else 0
        # Faint structure can escape a round, so it gets more of them.
        faint = search.restless > RESTLESS or max(partition.counts) < FEWEST_PIECES // 2
        if failures >= len(splitters) * (2 if faint else 1) or budget < 0:
            break
        search.growing = not faint and sum(partition.counts) >= 1.2 * before["classes"]
        if failed or sum(partition.counts) < 1.2 * before["classes"]:
            splitters.reverse()
    # Kept whatever the log joint says: it underrates partitions that have many near twins.
    search.split_by_hubs(FEW_HUBS)


def overshoot(partition: Partition, rng: np.random.Generator, pause: Callable[[], None]) -> None:
    """Split every class in two, and let the sampler's own moves merge what they will.

    Merges are tried far more often than in a sweep, so that plain structure is soon back. A network
    of hubs is spared that: its classes go much faster than they return.
    """
    found, search = list(partition.counts), _Search(partition, rng, pause)
    search.bisect()
    if search.split_by_hubs(MANY_HUBS):
        return
    for _ in range(DESCENT_ROUNDS):
        partition.gibbs_everywhere(rng, pause)
        surplus = [(d, k) for d, k in enumerate(partition.counts) if k > found[d]]
        for d, count in surplus:
            pause()
            partition.split_merge(d, count * min(count, 40), 0.01, rng)
        partition.update_hyperparameters(rng)
        if not surplus:
            break


def _loosen_priors(partition: Partition) -> None:
    """Centred on the data, but wide: a prior that all blocks are alike would keep them so."""
    for t, term in enumerate(partition.state.terms):
        if term["infer"]:
            exposure, total = (partition.block_stats(t)[..., s].sum() for s in (EXPOSURE, SUM))
            mean, spread = prior_of(term, 0)
            first = LIKELIHOODS[term["kind"]].first_coordinate(exposure, total)
            first = np.clip(first, mean - 3 * spread, mean + 3 * spread)
            term["a"], term["b"] = from_coordinates(term["kind"], first, -0.5)


class _Search:
    def __init__(
        self, partition: Partition, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        self.partition, self.rng, self.pause = partition, rng, pause
        self.domains = range(len(partition.counts))
        degrees = np.zeros(partition.layout.nodes)
        for d in self.domains:
            span, domain = partition.nodes_of(d), partition.state.domains[d]
            for side in partition.state.sides[domain["first_side"] : domain["stop_side"]]:
                for view in partition.state.views[side["first_view"] : side["stop_view"]]:
                    starts = partition.state.starts[view["start"] + span.start :]
                    if view["statistic"] == SUM:
                        degrees[span] += np.diff(starts[: span.stop - span.start + 1])
            degrees[span] += degrees[span].mean() + 1
        self.scale, self.restless = (1 / degrees).astype(np.float32), 0.0
        #: While most splits stick, the structure is plain and a rough direction will do.
        self.growing = False

    def settle(self) -> None:
        self.sweep(SWEEPS)
        for d in self.domains:
            self.merge(d)
        self.sweep(2)
        for _ in range(SWEEPS):
            self.partition.update_hyperparameters(self.rng)

    def sweep(self, times: int) -> None:
        for _ in range(times):
            # Keep the latent counts fixed: redrawn, they would fit the forced split and bias
            # its score.
            moved = self.partition.gibbs_everywhere(self.rng, self.pause, redraw_counts=False)
            self.restless = sum(moved) / self.partition.layout.nodes

    def split_by_direction(self) -> None:
        """From few classes, split again and again: one cut through many true ones gains little."""
        self.bisect()
        for _ in range(2):
            if max(self.partition.counts) < FEWEST_PIECES:
                self.sweep(SWEEPS)
                self.bisect()
                self.sweep(SWEEPS)

    def _can_split(self) -> bool:
        """With many positions, doubling the classes multiplies the blocks many times over."""
        layout = self.partition.layout
        return has_room(
            layout, np.minimum(layout.sizes, 2 * np.array(self.partition.counts)), 1 / 3
        )

    def bisect(self) -> None:
        if not self._can_split():
            return
        partition, nodes = self.partition, self.partition.layout.nodes
        # Single precision, because a large network's time goes on cache misses.
        vector = self.rng.standard_normal(nodes, np.float32)
        scratch = np.empty((2, nodes), np.float32)
        sums, classes = np.empty((max(partition.counts), 2)), []
        for d in self.domains:
            for _ in range(POWER_STEPS // 2 if self.growing else POWER_STEPS):
                self.pause()
                power_step(partition.state, d, vector, self.scale, scratch, sums)
            span = partition.nodes_of(d)
            halves = 2 * partition.state.classes[span].astype(np.int64) + (vector[span] > 0)
            classes.append(np.cumsum(np.bincount(halves) > 0)[halves] - 1)
        partition.assign(np.concatenate(classes))

    def split_by_hubs(self, share: float) -> bool:
        """Whether the network is sparse and has any."""
        partition, layout = self.partition, self.partition.layout
        most = min(MOST_HUBS, round(share * layout.nodes**0.5))
        counts = np.minimum(layout.sizes, np.add(partition.counts, 2 * most))
        if not (is_sparse(layout.nodes, layout.cells) and has_room(layout, counts, 1 / 3)):
            return False
        if (classes := classes_around_hubs(partition, most)) is None:
            return False
        partition.assign(classes)
        for _ in range(SWEEPS):
            partition.update_hyperparameters(self.rng)
            self.sweep(1)
        return True

    def split_by_allocation(self) -> None:
        for d in self.domains if self._can_split() else ():
            for node in self._one_node_per_class(d):
                self.pause()
                self.partition.force(d, SPLIT_ALWAYS, np.array([[node, node]]), self.rng)

    def merge(self, d: int) -> None:
        """Score pairs of similar classes, then make the best merges while they still gain."""
        nodes = self._one_node_per_class(d)
        pairs = nodes[self._similar_pairs(d)]
        gains = np.zeros(len(pairs))
        for first in range(0, len(pairs), 2000):
            self.pause()
            batch = slice(first, first + 2000)
            gains[batch] = self.partition.force(d, SCORE_MERGE, pairs[batch], self.rng)
        good = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
        self.partition.force(d, MERGE_IF_BETTER, pairs[good], self.rng)

    def _similar_pairs(self, d: int) -> Ints:
        """Scoring all pairs would take time cubic in the classes, so rank them by cosine first."""
        partition, count = self.partition, self.partition.counts[d]
        if count <= 2 * MERGE_PARTNERS:
            return np.stack(np.triu_indices(count, 1), axis=1)
        products = np.zeros((count, count))
        for side in partition.state.sides:
            term = partition.state.terms[side["term"]]
            if term["domain"][side["position"]] == d:
                sums = partition.block_stats(side["term"])[..., SUM]
                sums = sums + sums.swapaxes(0, 1) if term["symmetric"] else sums
                rows = np.moveaxis(sums, side["position"], 0).reshape(count, -1)
                # Whole numbers multiply exactly, so the BLAS and its threads cannot matter.
                rows = np.sign(rows) * np.rint(4 * np.sqrt(np.abs(rows)))
                products += rows @ rows.T
        closeness = products / np.sqrt(1.0 + np.diag(products))
        np.fill_diagonal(closeness, -np.inf)
        near = np.zeros((count, count), bool)
        partners = np.argsort(-closeness, axis=1, kind="stable")[:, :MERGE_PARTNERS]
        np.put_along_axis(near, partners, True, axis=1)
        return np.argwhere(np.triu(near | near.T))

    def _one_node_per_class(self, d: int) -> Ints:
        span = self.partition.nodes_of(d)
        nodes = np.empty(self.partition.counts[d], np.int64)
        nodes[self.partition.state.classes[span]] = np.arange(span.start, span.stop)
        return nodes
