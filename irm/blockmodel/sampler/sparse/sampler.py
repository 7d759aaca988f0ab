"""This sampler, as the chain driver sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler import efforts
from irm.blockmodel.sampler.general.sampler import MONITORED
from irm.blockmodel.sampler.sparse.initialisation import crowd_for, find_start
from irm.blockmodel.sampler.sparse.links import Links
from irm.blockmodel.sampler.sparse.partition import SparsePartition
from irm.chains import Draw
from irm.chains.acceptance import Tally


@dataclass(frozen=True)
class SparseWalker:
    partition: SparsePartition
    #: The classes at the chain's start. Following their present number would bias it.
    classes: int
    tally: Tally

    @property
    def size(self) -> int:
        """The work of one sweep, in the units of `stopping.py`."""
        net = self.partition.net
        visited = net.visits @ (25 + self.classes / 40 + 1.5 * np.diff(net.starts).sum(axis=0))
        return int(len(net.ends) // 4 + len(net.missing) // 8 + len(net.classes) + visited)

    def sweep(self, offers: float, rng: np.random.Generator) -> None:
        """Each move leaves the posterior invariant."""
        partition, visits = self.partition, self.partition.net.visits
        nodes = np.flatnonzero(rng.random(len(visits)) < efforts.ANCHORS * visits**2)
        anchors = np.full((len(nodes), 2), -1)
        anchors[:, 0] = nodes
        with partition.collapsed(rng):
            merges, splits = partition.split_merge(anchors, efforts.USUAL_SIZE, rng)
            self.tally.add("merge", *merges)
            self.tally.add("split", *splits)
            self.tally.add("gibbs", *partition.gibbs(crowd_for(self.classes), offers, rng))
            self.tally.add("rescale", *partition.rescale(rng))
            partition.update_hyperparameters(rng)


@dataclass(frozen=True)
class SparseSampler:
    layout: Layout
    links: Links
    origin: efforts.Start = efforts.BELOW
    #: As for the general sampler.
    found: Draw | None = None
    monitored: tuple[str, ...] = MONITORED

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> SparseWalker:
        partition = find_start(self.layout, self.links, self.origin, self.found, rng, pause)
        trial = SparseWalker(partition, partition.count, Tally())
        unsure = np.zeros(self.layout.nodes)
        for _ in range(efforts.TUNING_SWEEPS):
            pause()
            trial.sweep(1.0, rng)
            unsure += partition.net.unsure / efforts.TUNING_SWEEPS
        partition.net.unsure[:] = unsure
        partition.net.visits[:] = efforts.visits_for(unsure, len(self.links.ends))
        return SparseWalker(partition, partition.count, Tally())

    def sweep(
        self, state: SparseWalker, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        state.sweep(efforts.OFFERS, rng)

    def record(self, state: SparseWalker) -> Draw:
        return state.partition.to_draw(compact=True)

    def snapshot(self, state: SparseWalker) -> Draw:
        draw, visits = state.partition.to_draw(compact=False), state.partition.net.visits
        draw |= {"load": np.array([state.classes]), "visits": visits.copy()}
        return {**draw, "size": state.size, **state.tally.to_snapshot()}

    def restore(self, snapshot: Draw) -> SparseWalker:
        """Stored chains may come from the general sampler, or have no `visits`."""
        partition = SparsePartition(self.layout, self.links, snapshot["partition"], snapshot)
        partition.net.visits[:] = snapshot.get("visits", 1.0)
        classes = int(snapshot.get("load", [partition.count])[0])
        return SparseWalker(partition, classes, Tally([snapshot]))
