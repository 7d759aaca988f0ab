"""The table of moves. A sweep makes them in order, and each leaves the posterior invariant."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irm.blockmodel.sampler.efforts import FEWEST_VISITED
from irm.blockmodel.sampler.general.partition import Partition
from irm.chains.acceptance import Tally


@dataclass(frozen=True)
class Load:
    """What a domain was like at a chain's start. Moves size their effort by this alone.

    Following the state would bias the chain. A saved fit holds these measurements and no
    efforts, so it does not depend on the table.
    """

    nodes: int
    cells: int
    classes: int
    blocks: int
    #: Nodes that moved in one Gibbs sweep.
    unsure: int

    @property
    def fewest_splits(self) -> float:
        return 0.15

    @cached_property
    def cheapness(self) -> float:
        """Every proposal walks a class's blocks, and a relation of three positions has many."""
        return min(1.0, 150 * self.classes / self.blocks)

    @cached_property
    def need(self) -> float:
        """Class moves are accepted where nodes are unsure, and cost little among few nodes."""
        return min(1.0, 100 * max(self.unsure, self.cheapness) / self.nodes) * self.cheapness


#: By name, the proposals that a move made and those that it accepted.
Counts = dict[str, tuple[int, int]]
Move = Callable[[Partition, int, Load, np.random.Generator], Counts]


def open_close(partition: Partition, d: int, load: Load, rng: np.random.Generator) -> Counts:
    singles = max(10 * load.cheapness, load.need * max(load.classes, min(load.nodes / 4, 50)))
    thorough = 5 * load.need
    by_class = 0.5 * (load.nodes > 20 * max(singles, load.classes))
    picks = math.ceil((singles + thorough) / (1 - by_class))
    counts = partition.open_close(d, picks, thorough / (singles + thorough), rng, by_class)
    return dict(zip(("open_close", "collapsed_gibbs"), counts, strict=True))


def split_merge(partition: Partition, d: int, load: Load, rng: np.random.Generator) -> Counts:
    splits = max(load.fewest_splits, load.need * min(max(1, 1200 / load.nodes), load.classes + 1))
    merges = max(2, load.need * 1.5 * load.classes, 6 * splits)
    counts = partition.split_merge(d, round(merges + splits), splits / (merges + splits), rng)
    return dict(zip(("merge", "split"), counts, strict=True))


def rescale(partition: Partition, d: int, load: Load, rng: np.random.Generator) -> Counts:
    return {"rescale": partition.rescale(d, rng)}


#: Those that integrate the block parameters out, made in each domain after the Gibbs sweep.
COLLAPSED: tuple[Move, ...] = (open_close, split_merge, rescale)


def sweep(
    partition: Partition,
    loads: list[Load],
    tally: Tally,
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> None:
    # Gibbs draws every block, which does not pay where those are many and no node moves.
    share = sum(load.unsure for load in loads) / 10 + min(load.cheapness for load in loads)
    if share >= 1 or loads[0].blocks < FEWEST_VISITED or rng.random() < share:
        tally.add("gibbs", partition.layout.nodes, sum(partition.gibbs_everywhere(rng, pause)))
    for d, load in enumerate(loads):
        for move in COLLAPSED:
            for name, counts in move(partition, d, load, rng).items():
                tally.add(name, *counts)
            pause()
    partition.update_hyperparameters(rng)
