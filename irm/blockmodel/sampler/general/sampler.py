"""The general sampler, as the chain driver sees it."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler import efforts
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
        return stored + 10 * layout.nodes + 8 * self.partition.blocks


@dataclass(frozen=True)
class BlockSampler:
    layout: Layout
    origin: efforts.Start = efforts.BELOW
    #: What another chain's search found, to use in place of this one's.
    found: Draw | None = None
    monitored: tuple[str, ...] = MONITORED

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> Walker:
        if self.found is None:
            partition = find_start(self.layout, self.origin, rng, pause)
        else:
            partition = Partition(self.layout, self.found["partition"], self.found)
        loads = _loads(partition, partition.gibbs_everywhere(rng, pause))
        if self.origin.above and self.layout.is_free:
            overshoot(partition, self.origin.hubs, rng, pause)
        unsure = unsure_nodes(partition, rng, pause)
        partition.state.visits[:] = efforts.visits_for(unsure, self.layout.cells, partition.blocks)
        return Walker(partition, loads, Tally())

    def sweep(self, state: Walker, rng: np.random.Generator, pause: Callable[[], None]) -> None:
        sweep(state.partition, state.loads, state.tally, rng, pause)

    def record(self, state: Walker) -> Draw:
        return state.partition.to_draw(compact=True)

    def snapshot(self, state: Walker) -> Draw:
        draw = state.partition.to_draw(compact=False)
        loads = np.array(list(map(astuple, state.loads)))
        draw |= {"loads": loads, "visits": state.partition.state.visits.copy()}
        return {**draw, "size": state.size, **state.tally.to_snapshot()}

    def restore(self, snapshot: Draw) -> Walker:
        partition = Partition(self.layout, snapshot["partition"], snapshot)
        partition.state.visits[:] = snapshot.get("visits", 1.0)
        if "loads" in snapshot:
            loads = [Load(*row) for row in snapshot["loads"].tolist()]
        else:  # format 1
            loads = _loads(partition, self.layout.sizes)
        return Walker(partition, loads, Tally([snapshot]))


def unsure_nodes(
    partition: Partition, rng: np.random.Generator, pause: Callable[[], None]
) -> Floats:
    """Each node's chance of moving in a visit, as a few sweeps suggest it."""
    unsure = np.zeros(partition.layout.nodes)
    for _ in range(efforts.TUNING_SWEEPS):
        partition.gibbs_everywhere(rng, pause)
        unsure += partition.state.unsure * (efforts.UNSURE / efforts.TUNING_SWEEPS)
    return unsure


def _loads(partition: Partition, unsure: list[int]) -> list[Load]:
    domains = zip(partition.layout.sizes, partition.counts, unsure, strict=True)
    return [Load(n, partition.layout.cells, k, partition.blocks, u) for n, k, u in domains]
