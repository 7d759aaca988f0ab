"""This sampler, as the chain driver sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.general.sampler import MONITORED
from irm.blockmodel.sampler.sparse.initialisation import find_start
from irm.blockmodel.sampler.sparse.links import Links
from irm.blockmodel.sampler.sparse.moves import SparseLoad, sweep
from irm.blockmodel.sampler.sparse.partition import SparsePartition
from irm.chains import Draw
from irm.chains.acceptance import Tally


@dataclass(frozen=True)
class SparseWalker:
    partition: SparsePartition
    load: SparseLoad
    tally: Tally

    @property
    def size(self) -> int:
        """The work of one sweep, in the units of `stopping.py`."""
        load, missing = self.load, len(self.partition.net.missing)
        degree = load.links // load.nodes
        return 4 * load.links + 10 * load.nodes + missing // 8 + (30 + 4 * degree) * load.proposals


@dataclass(frozen=True)
class SparseSampler:
    layout: Layout
    links: Links
    #: Whether to start with too many classes, in place of too few.
    above: bool = False
    monitored: tuple[str, ...] = MONITORED

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> SparseWalker:
        return SparseWalker(*find_start(self.layout, self.links, self.above, rng, pause), Tally())

    def sweep(
        self, state: SparseWalker, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        sweep(state.partition, state.load, state.tally, rng)

    def record(self, state: SparseWalker) -> Draw:
        return state.partition.to_draw(compact=True)

    def snapshot(self, state: SparseWalker) -> Draw:
        load, draw = state.load, state.partition.to_draw(compact=False)
        measured = np.array([load.classes, load.unsure, load.turnover])
        return {**draw, "load": measured, "size": state.size, **state.tally.to_snapshot()}

    def restore(self, snapshot: Draw) -> SparseWalker:
        """A chain that the general sampler began has no measurements."""
        partition = SparsePartition(self.layout, self.links, snapshot["partition"], snapshot)
        classes, *shares = snapshot.get("load", [partition.count])
        load = SparseLoad(self.layout.nodes, len(self.links.ends), int(classes), *shares)
        return SparseWalker(partition, load, Tally([snapshot]))
