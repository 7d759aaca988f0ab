"""A point estimate of the partition from the particles, quick enough for every trial."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Ints
from irm.compiled.jit import helper, kernel

#: Particles times pairs of objects, past which the particles are thinned.
_WORK, _FEWEST = 2_000_000, 200
_STARTS = 12


class Sorting(NamedTuple):
    #: Numbered from 0, in the order of their first members.
    classes: Ints
    #: That an object shares a class with one of its classmates, on average; or that it is alone.
    probability: Floats
    #: The posterior mean of the number of classes.
    mean_count: float


def resample(weights: Floats, count: int, offset: float = 0.5) -> NDArray[np.intp]:
    """Systematic resampling."""
    return np.searchsorted(weights.cumsum()[:-1], (np.arange(count) + offset) / count, "right")


def sort_objects(classes: NDArray[np.int16], weights: Floats, effort: float) -> Sorting:
    """The partition expected to get the fewest pairs wrong (Binder 1978), by local search."""
    objects = classes.shape[1]
    starts = classes[resample(weights, _STARTS)].astype(np.int64)
    most = max(_FEWEST, int(effort * _WORK / objects**2))
    if len(weights) > most:
        classes, weights = classes[resample(weights, most)], np.full(most, 1 / most)
    together, alone = np.zeros((objects, objects)), np.zeros(objects)
    count, start = _summarise(classes, weights, starts, together, alone, np.zeros(objects + 2))
    _, firsts, found = np.unique(starts[start], return_index=True, return_inverse=True)
    mates = (found[:, None] == found) & ~np.eye(objects, dtype=bool)
    shared = (together * mates).sum(axis=1) / np.maximum(mates.sum(axis=1), 1)
    probability = np.minimum(np.where(mates.any(axis=1), shared, alone), 1.0)
    return Sorting(firsts.argsort().argsort()[found], probability, count)


@helper
def _improve(classes: Ints, together: Floats, gains: Floats) -> float:
    """Move single objects while that helps. Returns the gain over all standing alone."""
    while True:
        total, moved = 0.0, False
        for node in range(len(classes)):
            for slot in range(len(gains)):
                gains[slot] = 0.0
            for other in range(len(classes)):
                if other != node:
                    gains[classes[other]] += together[node, other] - 0.5
            for slot in range(len(gains)):
                if gains[slot] > gains[classes[node]] + 1e-9:
                    classes[node], moved = slot, True
            total += gains[classes[node]]
        if not moved:
            return total


@kernel
def _summarise(
    classes: NDArray[np.int16], weights: Floats, starts: Ints, together: Floats, alone: Floats,
    scratch: Floats,
) -> tuple[float, int]:  # fmt: skip
    """Fill `together` and `alone`, and improve `starts`. Returns the mean count, and the best."""
    objects, count = len(alone), 0.0
    for me in range(len(weights)):
        row, weight = classes[me], weights[me]
        for slot in range(len(scratch)):
            scratch[slot] = 0.0
        for node in range(objects):
            own = row[node]
            scratch[own] += 1.0
            for other in range(objects):
                together[node, other] += weight if row[other] == own else 0.0
        for node in range(objects):
            count += weight / scratch[row[node]]
            alone[node] += weight if scratch[row[node]] == 1.0 else 0.0
    best, most = 0, -1.0
    for start in range(len(starts)):
        gain = _improve(starts[start], together, scratch)
        if gain > most + 1e-9:
            best, most = start, gain
    return count, best
