"""The block model as the chain driver sees it: the mix of moves, and how long to run."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np

from irm.blockmodel.layout import Layout
from irm.blockmodel.moves import Load, sweep
from irm.blockmodel.partition import Partition
from irm.blockmodel.search import find_start
from irm.chains import Draw, Schedule
from irm.chains.acceptance import Tally
from irm.errors import InputError

WARMUP = 20
FEWEST_SWEEPS, MOST_SWEEPS = 200, 12_800
#: The default cap is about this divided by the size of the fit (see `_size`).
SWEEP_BUDGET = 10**8
MAX_DRAW_BYTES = 16 * 10**9


@dataclass(frozen=True)
class Walker:
    partition: Partition
    loads: list[Load]
    tally: Tally

    @property
    def size(self) -> int:
        return _size(self.partition.layout, self.partition.blocks)


def _size(layout: Layout, blocks: int = 0) -> int:
    """Roughly proportional to the work of one sweep."""
    return layout.cells + 3 * len(layout.values) + 10 * layout.nodes + 20 * blocks


def _default_cap(snapshots: list[Draw]) -> int:
    affordable = SWEEP_BUDGET * len(snapshots) // sum(int(s["size"]) for s in snapshots)
    return min(MOST_SWEEPS, max(FEWEST_SWEEPS, affordable))


@dataclass(frozen=True)
class BlockSampler:
    layout: Layout
    monitored: tuple[str, ...] = ("log_joint", "classes")

    def schedule(self, chains: int, draws: int | None, max_sweeps: int | None) -> Schedule:
        layout = self.layout
        each = layout.nodes + 4 * layout.weights + int(layout.latent.sum()) + 1000
        if chains * (draws or 200) * each > MAX_DRAW_BYTES:
            raise InputError(
                f"The draws would take more than {MAX_DRAW_BYTES // 10**9} GB. Ask for fewer "
                "chains or --draws; --max-sweeps runs longer without keeping more."
            )
        segment = min(400, max(10, 10**7 // _size(layout)))
        return Schedule(WARMUP, _default_cap if max_sweeps is None else max_sweeps, segment, draws)

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> Walker:
        partition = find_start(self.layout, rng, pause)
        moved = partition.gibbs_everywhere(rng, pause)
        cells, blocks = self.layout.cells, partition.blocks
        domains = zip(self.layout.sizes, partition.counts, moved, strict=True)
        return Walker(partition, [Load(n, cells, k, blocks, m) for n, k, m in domains], Tally())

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
