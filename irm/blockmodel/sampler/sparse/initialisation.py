"""A chain's starting point: the sampler's own moves from one class, with more splits than usual."""

import math
from collections.abc import Callable

import numpy as np

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.sparse.arrays import LINKS
from irm.blockmodel.sampler.sparse.links import Links
from irm.blockmodel.sampler.sparse.memory import MOST_CLASSES
from irm.blockmodel.sampler.sparse.moves import SparseLoad, sweep
from irm.blockmodel.sampler.sparse.partition import SparsePartition
from irm.blockmodel.sampler.sparse.split_merge import USUAL_SIZE
from irm.chains.acceptance import Tally

FEWEST_ROUNDS, MOST_ROUNDS = 8, 30
#: The search ends once the classes have grown by less than this share in so many rounds.
GROWTH, PATIENCE = 0.03, 4
#: A chain from above starts with so many times the classes that the search found, but with at
#: most so many more. The first of them go within a few sweeps.
OVERSHOOT, MOST_ADDED = 2.5, 400


def find_start(
    layout: Layout, links: Links, above: bool, rng: np.random.Generator, pause: Callable[[], None]
) -> tuple[SparsePartition, SparseLoad]:
    nodes, count = layout.nodes, len(links.ends)
    partition = SparsePartition(layout, links, np.zeros(nodes, np.uint16))
    term = partition.net.terms[LINKS]
    if term["infer"]:
        term["a"], term["b"] = 0.3, 0.3 * partition.net.exposure[0, 0] / count
    counts, tally = [1], Tally()
    while len(counts) <= FEWEST_ROUNDS or (
        len(counts) <= MOST_ROUNDS and counts[-1] > (1 + GROWTH) * counts[-1 - PATIENCE]
    ):
        pause()
        tally = Tally()
        sweep(partition, SparseLoad(nodes, count, counts[-1]), tally, rng)
        counts.append(partition.count)
    made, accepted = np.add(tally.counts["split"], tally.counts["merge"])
    load = SparseLoad(
        nodes, count, counts[-1], tally.counts["gibbs"][1] / nodes, accepted / (made + 1)
    )
    if above:
        wanted = min(OVERSHOOT * counts[-1] + 2, counts[-1] + MOST_ADDED)
        _split_until(partition, min(nodes, MOST_CLASSES // 2, wanted), rng)
    return partition, load


def _split_until(partition: SparsePartition, classes: float, rng: np.random.Generator) -> None:
    with partition.collapsed(rng):
        for _ in range(100):
            if partition.count < classes:
                partition.split_merge(1 + partition.layout.nodes // (5 * USUAL_SIZE), rng, math.inf)
        for _ in range(3):
            partition.gibbs(0, rng)
            partition.rescale(rng)
            partition.update_hyperparameters(rng)
