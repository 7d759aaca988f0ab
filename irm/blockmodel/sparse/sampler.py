"""This sampler, as the chain driver sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irm.blockmodel.layout import Layout
from irm.blockmodel.sampler import MONITORED
from irm.blockmodel.sparse.links import Links
from irm.blockmodel.sparse.moves import Load, sweep
from irm.blockmodel.sparse.partition import SparsePartition
from irm.blockmodel.sparse.search import find_start
from irm.chains import Draw
from irm.chains.acceptance import Tally


@dataclass(frozen=True)
class Walker:
    partition: SparsePartition
    load: Load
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

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> Walker:
        return Walker(*find_start(self.layout, self.links, self.above, rng, pause), Tally())

    def sweep(self, state: Walker, rng: np.random.Generator, pause: Callable[[], None]) -> None:
        sweep(state.partition, state.load, state.tally, rng)

    def record(self, state: Walker) -> Draw:
        return state.partition.to_draw(compact=True)

    def snapshot(self, state: Walker) -> Draw:
        load, draw = state.load, state.partition.to_draw(compact=False)
        measured = np.array([load.classes, load.unsure, load.turnover])
        return {**draw, "load": measured, "size": state.size, **state.tally.to_snapshot()}

    def restore(self, snapshot: Draw) -> Walker:
        """A chain that the general sampler began has no measurements."""
        partition = SparsePartition(self.layout, self.links, snapshot["partition"], snapshot)
        classes, *shares = snapshot.get("load", [partition.count])
        load = Load(self.layout.nodes, len(self.links.ends), int(classes), *shares)
        return Walker(partition, load, Tally([snapshot]))
