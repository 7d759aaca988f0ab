"""One representative partition from many draws, and how sure each node's place in it is."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from irm.arrays import Floats, Ints
from irm.blockmodel.posterior.agreement import Labels, match_classes, variation_of_information

CANDIDATES = 16
VOTERS = 100

Item = TypeVar("Item")


def spaced(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly spread."""
    count = min(most, len(items))
    return [items[(2 * step + 1) * len(items) // (2 * count)] for step in range(count)]


def consensus(draws: Sequence[Labels]) -> tuple[Ints, Floats]:
    """Classes numbered from the largest, and the share of draws that put each node in its own.

    The most central draw is the reference. Others are matched to it class by class, and
    each node then goes where most of them put it, which removes that one draw's noise.
    """
    classes = elect(draws, CANDIDATES, VOTERS)
    return classes, share_agreeing(draws, classes)


def share_agreeing(draws: Sequence[Labels], classes: Ints) -> Floats:
    agreeing = np.zeros(len(classes))
    for draw, repeats in _runs(draws):
        agreeing += repeats * (match_classes(draw, classes)[draw] == classes)
    return agreeing / len(draws)


def elect(draws: Sequence[Labels], candidates: int, voters: int) -> Ints:
    return by_size(_vote(_most_central(spaced(draws, candidates)), spaced(draws, voters)))


def _runs(draws: Sequence[Labels]) -> list[tuple[Labels, int]]:
    """A settled chain repeats itself, and each repeat need not be matched again."""
    runs: list[tuple[Labels, int]] = []
    for draw in draws:
        if runs and np.array_equal(draw, runs[-1][0]):
            runs[-1] = draw, runs[-1][1] + 1
        else:
            runs.append((draw, 1))
    return runs


def _most_central(draws: Sequence[Labels]) -> Labels:
    runs = _runs(draws)
    distance = np.zeros(len(runs))
    for (i, (first, first_repeats)), (j, (second, second_repeats)) in combinations(
        enumerate(runs), 2
    ):
        apart = variation_of_information(first, second)
        distance[[i, j]] += apart * second_repeats, apart * first_repeats
    return runs[int(distance.argmin())][0]


def _vote(reference: Labels, draws: Sequence[Labels]) -> Ints:
    classes, count = reference.astype(np.int64), int(reference.max()) + 1
    loyal, dissent = np.zeros(len(classes), np.int64), []
    for draw, repeats in _runs(draws):
        placed = match_classes(draw, reference)[draw]
        loyal += repeats * (placed == classes)
        nodes = np.flatnonzero((placed != classes) & (placed >= 0))
        dissent += [nodes * count + placed[nodes]] * repeats
    keys, votes = np.unique(np.concatenate(dissent), return_counts=True)
    winning = np.flatnonzero(votes > loyal[keys // count])
    winning = winning[np.argsort(-votes[winning], kind="stable")]
    nodes, best = np.unique(keys[winning] // count, return_index=True)
    classes[nodes] = keys[winning[best]] % count
    return classes


def by_size(classes: Ints) -> Ints:
    _, first, compact, sizes = np.unique(classes, True, True, True)
    return np.argsort(np.lexsort((first, -sizes)))[compact]
