"""The block model as the chain driver sees it: the mix of moves, and how long to run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.layout import Layout
from irm.blockmodel.partition import Partition
from irm.blockmodel.search import find_start
from irm.chains import Draw, Schedule
from irm.errors import InputError

WARMUP = 20
FEWEST_SWEEPS, MOST_SWEEPS = 200, 12_800
#: The default cap is about this divided by the size of the fit (see `_size`).
SWEEP_BUDGET = 10**8
MAX_DRAW_BYTES = 16 * 10**9
#: Among fewer nodes, collapsed Gibbs steps are cheap, and guided moves not worth compiling.
FEWEST_TO_GUIDE = 50


@dataclass(frozen=True)
class Walker:
    partition: Partition
    #: By domain, a sweep's mean number of open-close, collapsed Gibbs, merge and split proposals,
    #: its chance of guided moves, and their share of the nodes. It is set once, from the starting
    #: point: following the state would bias the chain.
    effort: NDArray[np.float64]

    @property
    def size(self) -> int:
        return _size(self.partition.layout, self.partition.blocks)


def plan_effort(partition: Partition, moved: list[int]) -> NDArray[np.float64]:
    """Class moves pay where nodes are unsure of their class, and cost little among few nodes."""
    rows = []
    for classes, nodes, unsure in zip(partition.counts, partition.layout.sizes, moved, strict=True):
        need = min(1.0, max(100 * (unsure / nodes), 50 / nodes))
        # Every proposal walks a class's blocks, and a relation of three positions has many.
        need *= min(1.0, (150 * classes / partition.blocks) ** 0.8)
        singles = max(10, need * max(classes, min(nodes / 4, 50)))
        wanted = max(1, min(4, 2000 / nodes), 3 * classes**2 / nodes)
        splits = max(0.15, need * min(wanted, classes / 2 + 1))
        merges = max(2, need * 1.5 * classes, 5 * min(splits, 4))
        guided = need if nodes >= FEWEST_TO_GUIDE and need >= 0.1 else 0.0
        # A guess adds a table row for each block of a class; a Gibbs step, for each cell.
        affordable = 100 + partition.layout.cells * classes / partition.blocks
        share = min(1 / 4, affordable / nodes)
        rows.append((singles, 5 * (need - guided), merges, splits, guided, share))
    return np.array(rows, dtype=np.float64)


def sweep(
    partition: Partition,
    effort: NDArray[np.float64],
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> None:
    partition.gibbs_everywhere(rng, pause)
    for d, (singles, thorough, merges, splits, guided, share) in enumerate(effort.tolist()):
        if guided and rng.random() < guided:
            partition.guided(d, share, rng)
            pause()
        partition.open_close(d, round(singles + thorough), thorough / (singles + thorough), rng)
        partition.split_merge(d, round(merges + splits), splits / (merges + splits), rng)
        pause()
        partition.rescale(d, rng)
    partition.update_hyperparameters(rng)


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
        return Walker(partition, plan_effort(partition, moved))

    def sweep(self, state: Walker, rng: np.random.Generator, pause: Callable[[], None]) -> None:
        sweep(state.partition, state.effort, rng, pause)

    def record(self, state: Walker) -> Draw:
        return state.partition.to_draw(compact=True)

    def snapshot(self, state: Walker) -> Draw:
        draw = state.partition.to_draw(compact=False)
        return {**draw, "effort": state.effort, "size": state.size}

    def restore(self, snapshot: Draw) -> Walker:
        partition = Partition(self.layout, snapshot["partition"], snapshot)
        return Walker(partition, snapshot["effort"])
