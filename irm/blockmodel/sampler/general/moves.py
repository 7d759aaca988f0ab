"""The table of moves. A sweep makes them in order, and each leaves the posterior invariant."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irm.blockmodel.sampler.general.hubs import is_sparse
from irm.blockmodel.sampler.general.partition import Partition
from irm.chains.acceptance import Tally

#: Among fewer nodes, collapsed Gibbs steps are cheap, and guided moves not worth compiling.
FEWEST_TO_GUIDE = 50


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

    @cached_property
    def need(self) -> float:
        """Class moves pay where nodes are unsure of their class, and cost little among few."""
        need = min(1.0, max(100 * (self.unsure / self.nodes), 50 / self.nodes))
        # Every proposal walks a class's blocks, and a relation of three positions has many.
        return need * min(1.0, (150 * self.classes / self.blocks) ** 0.8)

    @cached_property
    def guidance(self) -> float:
        return self.need if self.nodes >= FEWEST_TO_GUIDE and self.need >= 0.1 else 0.0


#: By name, the proposals that a move made and those that it accepted.
Counts = dict[str, tuple[int, int]]
Move = Callable[[Partition, int, Load, np.random.Generator], Counts]


def guided(partition: Partition, d: int, load: Load, rng: np.random.Generator) -> Counts:
    if not (load.guidance and rng.random() < load.guidance):
        return {}
    # A guess adds a table row for each block of a class; a Gibbs step, for each cell.
    affordable = 100 + load.cells * load.classes / load.blocks
    return {"guided": partition.guided(d, min(1 / 4, affordable / load.nodes), rng)}


def open_close(partition: Partition, d: int, load: Load, rng: np.random.Generator) -> Counts:
    singles = max(10, load.need * max(load.classes, min(load.nodes / 4, 50)))
    thorough = 5 * (load.need - load.guidance)
    counts = partition.open_close(
        d, round(singles + thorough), thorough / (singles + thorough), rng
    )
    return dict(zip(("open_close", "collapsed_gibbs"), counts, strict=True))


def split_merge(partition: Partition, d: int, load: Load, rng: np.random.Generator) -> Counts:
    wanted = max(1, min(4, 2000 / load.nodes), 3 * load.classes**2 / load.nodes)
    splits = max(0.15, load.need * min(wanted, load.classes / 2 + 1))
    merges = max(2, load.need * 1.5 * load.classes, 5 * min(splits, 4))
    counts = partition.split_merge(d, round(merges + splits), splits / (merges + splits), rng)
    return dict(zip(("merge", "split"), counts, strict=True))


def peel(partition: Partition, d: int, load: Load, rng: np.random.Generator) -> Counts:
    tries = round(load.need * load.nodes / 3) if is_sparse(load.nodes, load.cells) else 0
    return {"peel": partition.peel(d, tries, rng)} if tries else {}


def rescale(partition: Partition, d: int, load: Load, rng: np.random.Generator) -> Counts:
    return {"rescale": partition.rescale(d, rng)}


#: Those that integrate the block parameters out, made in each domain after the Gibbs sweep.
COLLAPSED: tuple[Move, ...] = (guided, open_close, split_merge, peel, rescale)


def sweep(
    partition: Partition,
    loads: list[Load],
    tally: Tally,
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> None:
    tally.add("gibbs", partition.layout.nodes, sum(partition.gibbs_everywhere(rng, pause)))
    for d, load in enumerate(loads):
        for move in COLLAPSED:
            for name, counts in move(partition, d, load, rng).items():
                tally.add(name, *counts)
            pause()
    partition.update_hyperparameters(rng)
