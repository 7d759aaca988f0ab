"""The general sampler, as the chain driver sees it."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.general.initialisation import find_start, overshoot
from irm.blockmodel.sampler.general.moves import Load, sweep
from irm.blockmodel.sampler.general.partition import Partition
from irm.chains import Draw
from irm.chains.acceptance import Tally

MONITORED = ("log_joint", "classes")


@dataclass(frozen=True)
class Walker:
    partition: Partition
    loads: list[Load]
    tally: Tally

    @property
    def size(self) -> int:
        """The work of one sweep, in the units of `stopping.py`."""
        layout = self.partition.layout
        stored = layout.cells + 3 * len(layout.values)
        return stored + 10 * layout.nodes + 20 * self.partition.blocks


@dataclass(frozen=True)
class BlockSampler:
    layout: Layout
    #: Whether to start with too many classes, in place of too few.
    above: bool = False
    monitored: tuple[str, ...] = MONITORED

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> Walker:
        partition = find_start(self.layout, rng, pause)
        moved = partition.gibbs_everywhere(rng, pause)
        cells, blocks = self.layout.cells, partition.blocks
        domains = zip(self.layout.sizes, partition.counts, moved, strict=True)
        loads = [Load(n, cells, k, blocks, m) for n, k, m in domains]
        if self.above:
            overshoot(partition, rng, pause)
        return Walker(partition, loads, Tally())

    def sweep(self, state: Walker, rng: np.random.Generator, pause: Callable[[], None]) -> None:
        sweep(state.partition, state.loads, state.tally, rng, pause)

    def record(self, state: Walker) -> Draw:
        return state.partition.to_draw(compact=True)

    def snapshot(self, state: Walker) -> Draw:
        draw = state.partition.to_draw(compact=False)
        loads = np.array(list(map(astuple, state.loads)))
        return {**draw, "loads": loads, "size": state.size, **state.tally.to_snapshot()}

    def restore(self, snapshot: Draw) -> Walker:
        partition = Partition(self.layout, snapshot["partition"], snapshot)
        return Walker(
            partition, [Load(*row) for row in snapshot["loads"].tolist()], Tally([snapshot])
        )
