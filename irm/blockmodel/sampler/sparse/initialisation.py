"""A chain's starting point: split every class, sweep and merge, until the classes stop growing."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Ints
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler import efforts
from irm.blockmodel.sampler.general.partition import Partition
from irm.blockmodel.sampler.general.splitting import Splitter
from irm.blockmodel.sampler.sparse.arrays import LINKS
from irm.blockmodel.sampler.sparse.links import Links
from irm.blockmodel.sampler.sparse.memory import MOST_CLASSES
from irm.blockmodel.sampler.sparse.partition import SparsePartition
from irm.chains import Draw


def find_start(
    layout: Layout,
    links: Links,
    origin: efforts.Start,
    found: Draw | None,
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> SparsePartition:
    classes = found["partition"] if found else np.zeros(layout.nodes, np.uint16)
    partition = SparsePartition(layout, links, classes, found)
    splitter = Splitter(Partition(layout, np.zeros(layout.nodes)), rng, pause)
    term = partition.net.terms[LINKS]
    if term["infer"] and not found:  # a prior under which all blocks are alike would keep them so
        term["a"], term["b"] = 0.3, 0.3 * partition.net.exposure[0, 0] / len(links.ends)

    def settle(classes: Ints | None, strictness: float | None) -> None:
        if classes is None or classes.max() > 2 * MOST_CLASSES // 3:
            return
        parents = np.zeros(classes.max() + 1, np.int64)
        parents[classes] = partition.net.classes
        partition.assign(classes)
        with partition.collapsed(rng):
            for _ in range(efforts.SEARCH_SWEEPS):
                pause()
                partition.rescale(rng)
                # Priors that had adapted to the forced splits would keep them, round after round.
                if not strictness:
                    partition.update_hyperparameters(rng)
                partition.gibbs(crowd_for(partition.count), efforts.OFFERS, rng)
            if strictness:
                pause()
                anchors = _anchors(partition.net.classes, parents, rng)
                partition.split_merge(anchors, math.inf, rng, strictness)
                partition.update_hyperparameters(rng)

    for _ in range(0 if found else int(math.log2(efforts.FEWEST_PIECES)) - 1):
        settle(splitter.halves(partition.net.classes), None)
    most = stalls = 0
    for _ in range(0 if found else efforts.MOST_ROUNDS):
        settle(splitter.halves(partition.net.classes), efforts.FROM_BELOW)
        stalls += partition.count <= (1 + efforts.GROWTH) * most
        if stalls == efforts.STALLS or (partition.count == most and layout.cells >= efforts.LARGE):
            break
        most = max(most, partition.count)
    if origin.above:
        settle(splitter.halves(partition.net.classes), efforts.FROM_ABOVE)
    settle(splitter.around_hubs(partition.net.classes, origin.hubs), None)
    return partition


def crowd_for(classes: int) -> int:
    """A candidate picked out of the rows costs several times as much as one of a whole row."""
    return classes // 4 if classes > 32 else 0


def _anchors(classes: NDArray[np.uint16], parents: Ints, rng: np.random.Generator) -> Ints:
    """The two halves of each split class, and then random members that seek their own partners."""
    order, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    used = np.flatnonzero(sizes)
    places = rng.integers(sizes[used], size=(efforts.MERGE_PARTNERS, len(used)))
    members = order[sizes.cumsum()[used] - 1 - places]
    twins = np.flatnonzero(np.diff(parents[used[used < len(parents)]]) == 0)
    seekers = np.column_stack([members.ravel(), np.full(members.size, -1)])
    return np.vstack([np.column_stack([members[0, twins], members[0, twins + 1]]), seekers])
