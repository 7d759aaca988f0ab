"""A search for a chain's starting point. It need not, and does not, respect the posterior."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.kernels.split_merge import MERGE_IF_BETTER, SCORE_MERGE, SPLIT_ALWAYS
from irm.blockmodel.layout import Layout
from irm.blockmodel.partition import Partition

MOST_ROUNDS = 12
FIRST_SWEEPS = 15
SWEEPS = 5


def find_start(layout: Layout, rng: np.random.Generator, pause: Callable[[], None]) -> Partition:
    """From random classes: sweep and merge, then split every class and do so again.

    It ends when a round of splitting no longer raises the log joint or the class count.
    """
    partition = Partition(layout, _random_classes(layout, rng))
    search = _Search(partition, rng, pause)
    search.settle(FIRST_SWEEPS)
    for _ in range(MOST_ROUNDS):
        before = partition.to_draw(compact=False)
        search.split_all()
        search.settle(SWEEPS)
        gain = partition.log_joint - before["log_joint"]
        if gain < 0:
            partition.assign(before["partition"], before)
        if gain < 0 or sum(partition.counts) <= before["classes"] and gain < 10:
            break
    return partition


def _random_classes(layout: Layout, rng: np.random.Generator) -> NDArray[np.int64]:
    most = min(32, max(2, int(2 ** (14 / layout.terms["arity"].max()))))
    sizes = layout.domains["stop_node"] - layout.domains["first_node"]
    return np.concatenate([rng.permutation(n) % min(most, math.isqrt(n) // 2 + 1) for n in sizes])


class _Search:
    def __init__(
        self, partition: Partition, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        self.partition, self.rng, self.pause = partition, rng, pause
        self.domains = range(len(partition.counts))

    def settle(self, sweeps: int) -> None:
        self.sweep(sweeps)
        for d in self.domains:
            self.merge(d)
        self.sweep(2)

    def sweep(self, times: int) -> None:
        for _ in range(times):
            for d in self.domains:
                self.pause()
                # Unseen counts would adapt to a forced split, and then vouch for it.
                self.partition.gibbs(d, self.rng, redraw_counts=False)
            self.partition.update_hyperparameters(self.rng)

    def split_all(self) -> None:
        for d in self.domains:
            for node in self._one_node_per_class(d):
                self.pause()
                self.partition.force(d, SPLIT_ALWAYS, np.array([[node, node]]), self.rng)

    def merge(self, d: int) -> None:
        """Score all pairs, then take the good merges in order for as long as they stay good."""
        nodes = self._one_node_per_class(d)
        pairs = nodes[np.stack(np.triu_indices(len(nodes), 1), axis=1)]
        gains = np.zeros(len(pairs))
        for first in range(0, len(pairs), 2000):
            self.pause()
            batch = slice(first, first + 2000)
            gains[batch] = self.partition.force(d, SCORE_MERGE, pairs[batch], self.rng)
        good = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
        self.partition.force(d, MERGE_IF_BETTER, pairs[good], self.rng)

    def _one_node_per_class(self, d: int) -> NDArray[np.int64]:
        span = self.partition.nodes_of(d)
        nodes = np.empty(self.partition.counts[d], np.int64)
        nodes[self.partition.state.classes[span]] = np.arange(span.start, span.stop)
        return nodes
