"""Comparing partitions, whatever their labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Ints

Labels = NDArray[Any]


def overlap(first: Labels, second: Labels) -> Ints:
    """How many nodes each pair of classes shares. Labels count from 0."""
    rows, columns = int(first.max()) + 1, int(second.max()) + 1
    cells = first.astype(np.int64) * columns + second
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


def shared_nodes(first: Labels, second: Labels) -> tuple[Labels, Labels, Labels]:
    """`overlap` without its zeros: rows, columns and counts, row after row."""
    columns = int(second.max()) + 1
    cells = first.astype(np.int64) * columns + second
    if (int(first.max()) + 1) * columns > len(cells):
        cells, counts = np.unique(cells, return_counts=True)
    else:
        counts = np.bincount(cells)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    return cells // columns, cells % columns, counts


def match_classes(classes: Labels, reference: Labels) -> Ints:
    """For each class, its counterpart in the best one-to-one matching, or -1 for none."""
    from scipy.optimize import linear_sum_assignment

    rows, columns, counts = shared_nodes(classes, reference)
    own, theirs = np.bincount(rows, counts), np.bincount(columns, counts)
    # Two classes that share more than they hold apart are matched, whatever the others do.
    sure = 3 * counts > own[rows] + theirs[columns]
    matches, taken = np.full(len(own), -1), np.zeros(len(theirs), bool)
    matches[rows[sure]], taken[columns[sure]] = columns[sure], True
    left = (matches[rows] < 0) & ~taken[columns]
    (rows, down), (columns, across) = (
        np.unique(ends[left], return_inverse=True) for ends in (rows, columns)
    )
    shared = np.zeros((len(rows), len(columns)))
    shared[down, across] = counts[left]
    down, across = linear_sum_assignment(shared, maximize=True)
    matches[rows[down]] = np.where(shared[down, across] > 0, columns[across], -1)
    return matches


def _entropy(counts: Ints) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def variation_of_information(first: Labels, second: Labels) -> float:
    both = _entropy(shared_nodes(first, second)[2])
    return 2 * both - _entropy(np.bincount(first)) - _entropy(np.bincount(second))


def _chance_information(sizes: Ints, groups: Ints) -> float:
    """The mean mutual information of shuffled labels (Vinh, Epps and Bailey 2010)."""
    from scipy.special import gammaln

    def log_choose(n: Any, k: Any) -> Any:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    nodes, total = float(sizes.sum()), 0.0
    theirs, repeats = np.unique(groups.astype(float), return_counts=True)
    for own, count in zip(*np.unique(sizes.astype(float), return_counts=True), strict=True):
        mean = own * theirs / nodes
        reach = 10 * np.sqrt(mean) + 20  # overlaps further from the mean have no weight
        least = np.maximum(np.maximum(own + theirs - nodes, 1), np.floor(mean - reach))
        most = np.minimum(np.minimum(own, theirs), np.ceil(mean + reach))
        lengths = np.maximum(most - least + 1, 0).astype(int)
        which = np.repeat(np.arange(len(theirs)), lengths)
        both = least[which] + np.arange(len(which)) - (lengths.cumsum() - lengths)[which]
        ways = log_choose(theirs[which], both) + log_choose(nodes - theirs[which], own - both)
        information = both / nodes * np.log(both / mean[which])
        total += count * (repeats[which] * information) @ np.exp(ways - log_choose(nodes, own))
    return total


def adjusted_mutual_information(shared: Ints) -> float:
    """1 for the same partition, and 0 on average for unrelated ones, however fine."""
    sizes, groups = shared.sum(axis=1), shared.sum(axis=0)
    if np.count_nonzero(shared) == np.count_nonzero(sizes) == np.count_nonzero(groups):
        return 1.0
    entropies, chance = _entropy(sizes) + _entropy(groups), _chance_information(sizes, groups)
    return float((entropies - _entropy(shared) - chance) / (entropies / 2 - chance))


def adjusted_rand(shared: Ints) -> float:
    sizes, groups = shared.sum(axis=1), shared.sum(axis=0)
    both, own, theirs, every = (
        float((counts * (counts - 1.0)).sum()) for counts in (shared, sizes, groups, shared.sum())
    )
    chance, most = own * theirs / max(every, 1.0), (own + theirs) / 2
    return 1.0 if most == chance else (both - chance) / (most - chance)


def agreement(shared: Ints) -> dict[str, float]:
    """From a table of classes by labels. Purity counts nodes with their class's usual label."""
    entropies = _entropy(shared.sum(axis=1)) + _entropy(shared.sum(axis=0))
    return {
        "adjusted_mutual_information": adjusted_mutual_information(shared),
        "adjusted_rand": adjusted_rand(shared),
        "normalised_mutual_information": 2 - 2 * _entropy(shared) / entropies if entropies else 1.0,
        "purity": float(shared.max(axis=1).sum() / shared.sum()),
    }
