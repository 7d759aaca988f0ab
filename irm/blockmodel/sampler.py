"""The block model as the chain driver sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irm.blockmodel.layout import Layout
from irm.blockmodel.partition import Partition
from irm.blockmodel.search import find_start
from irm.chains import Draw


@dataclass
class Walker:
    partition: Partition
    effort: np.ndarray


@dataclass(frozen=True)
class BlockSampler:
    layout: Layout
    mix: tuple = (0.1, 0.0, 1.0, 0.25, 1)
    monitored: tuple[str, ...] = ("log_joint", "classes")

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> Walker:
        partition = find_start(self.layout, rng, pause)
        return Walker(partition, np.array(partition.counts))

    def sweep(self, state: Walker, rng: np.random.Generator, pause: Callable[[], None]) -> None:
        p = state.partition
        oc, thorough, merges, splits, g = self.mix
        for d, k in enumerate(state.effort):
            s = p.nodes_of(d); n = s.stop - s.start
            for _ in range(g): p.gibbs(d, rng)
            tot = (oc+thorough)*n
            p.open_close(d, int(tot), thorough*n/max(tot,1e-9), rng)
            p.split_merge(d, int(merges*k+splits+rng.random()), splits/(merges*k+splits), rng)
            p.rescale(d, rng)
        p.update_hyperparameters(rng)

    def record(self, state: Walker) -> Draw:
        return state.partition.to_draw(compact=True)

    def snapshot(self, state: Walker) -> Draw:
        return {**state.partition.to_draw(compact=False), "effort": state.effort}

    def restore(self, snapshot: Draw) -> Walker:
        return Walker(Partition(self.layout, snapshot["partition"], snapshot), snapshot["effort"])
