"""The table of this sampler's moves. Each leaves the posterior invariant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irm.blockmodel.sampler.general.moves import Counts
from irm.blockmodel.sampler.sparse.partition import SparsePartition
from irm.chains.acceptance import Tally


@dataclass(frozen=True)
class SparseLoad:
    """What a chain was like at its start. Moves size their effort by this alone."""

    nodes: int
    links: int
    classes: int
    #: The shares of nodes that moved in a sweep, and of splits and merges that were accepted.
    unsure: float = 1.0
    turnover: float = 1.0

    @property
    def proposals(self) -> int:
        """Class moves pay where they are accepted, and little where no node is unsure."""
        share = min(1.0, 0.4 + 50 * self.turnover) * min(1.0, 0.2 + 100 * self.unsure)
        return round(5 + share * self.nodes * min(1.0, (20_000 / self.links) ** 0.5))


Move = Callable[[SparsePartition, SparseLoad, np.random.Generator], Counts]


def gibbs(partition: SparsePartition, load: SparseLoad, rng: np.random.Generator) -> Counts:
    # A candidate picked out of the rows costs several times as much as one of a whole row.
    return {"gibbs": partition.gibbs(load.classes // 4 if load.classes > 32 else 0, rng)}


def rescale(partition: SparsePartition, load: SparseLoad, rng: np.random.Generator) -> Counts:
    return {"rescale": partition.rescale(rng)}


def split_merge(partition: SparsePartition, load: SparseLoad, rng: np.random.Generator) -> Counts:
    return dict(zip(("merge", "split"), partition.split_merge(load.proposals, rng), strict=True))


MOVES: tuple[Move, ...] = (split_merge, gibbs, rescale)


def sweep(
    partition: SparsePartition, load: SparseLoad, tally: Tally, rng: np.random.Generator
) -> None:
    with partition.collapsed(rng):
        for move in MOVES:
            for name, counts in move(partition, load, rng).items():
                tally.add(name, *counts)
        partition.update_hyperparameters(rng)
