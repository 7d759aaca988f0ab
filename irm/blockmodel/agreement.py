"""Comparing partitions, whatever their labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[Any]


def overlap(first: Labels, second: Labels) -> NDArray[np.int64]:
    """How many nodes each pair of classes shares. Labels count from 0."""
    rows, columns = int(first.max()) + 1, int(second.max()) + 1
    cells = first.astype(np.int64) * columns + second
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


def match_classes(classes: Labels, reference: Labels) -> NDArray[np.int64]:
    """For each class, its counterpart in the best one-to-one matching, or -1 for none."""
    from scipy.optimize import linear_sum_assignment

    shared = overlap(classes, reference)
    own, theirs = linear_sum_assignment(shared, maximize=True)
    matches = np.full(len(shared), -1)
    matches[own] = np.where(shared[own, theirs] > 0, theirs, -1)
    return matches


def _entropy(counts: NDArray[np.int64]) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def variation_of_information(first: Labels, second: Labels) -> float:
    shared = overlap(first, second)
    return 2 * _entropy(shared) - _entropy(shared.sum(axis=0)) - _entropy(shared.sum(axis=1))


def agreement(shared: NDArray[np.int64]) -> dict[str, float]:
    """From a table of classes by labels. Purity counts nodes with their class's usual label."""
    sizes, groups = shared.sum(axis=1), shared.sum(axis=0)
    both, own, theirs, every = (
        float((counts * (counts - 1.0)).sum()) for counts in (shared, sizes, groups, shared.sum())
    )
    chance, most = own * theirs / max(every, 1.0), (own + theirs) / 2
    entropies = _entropy(sizes) + _entropy(groups)
    return {
        "adjusted_rand": 1.0 if most == chance else (both - chance) / (most - chance),
        "normalised_mutual_information": 2 - 2 * _entropy(shared) / entropies if entropies else 1.0,
        "purity": float(shared.max(axis=1).sum() / shared.sum()),
    }
