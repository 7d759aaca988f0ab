"""Which variables are plainly a sum of others, plus noise of any shape.

Skewed noise makes a cause look like a curve of its effect, though a straight line fits the other
way round. So such sums are peeled off, last effects first, before any curve is looked for.
"""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc, ndtri
from scipy.stats import rankdata

from irm.arrays import Bools, Floats
from irm.structure.likelihoods.neighbours import residuals, select

#: The chance that a true sum fails its test.
_LEVEL = 0.003
_FEWEST_ROWS = 30


def peel_sums(spaces: list[Floats], plain: list[int], seen: Bools) -> tuple[Floats, Bools]:
    """By variable: the stage at which it is peeled off, or infinity if it is no sum; and whether it
    is a sum of something, or a term in one.

    `spaces` are by function and row, and begin with each variable's `plain` linear columns.
    """
    nodes = np.arange(len(spaces))
    linear = np.vstack([space[:width] for space, width in zip(spaces, plain, strict=True)])
    shapes = [space[: max(width, 3)] for space, width in zip(spaces, plain, strict=True)]
    owner, tested = np.repeat(nodes, plain), np.repeat(nodes, list(map(len, shapes)))
    gram, functions, first = linear @ linear.T, np.vstack(shapes), np.cumsum([0, *plain])
    sums, straight = np.zeros((2, len(nodes)), bool)
    stages, waiting = np.zeros(len(nodes)), np.equal(plain, 1)
    while waiting.any():
        children, left = np.flatnonzero(waiting), ~sums
        allowed = left[owner] & (owner != children[:, None])
        waiting[:] = False
        stages += left
        for child, chosen in zip(
            children, select(gram, first[children], allowed, linear.shape[1])[0], strict=True
        ):
            parents = np.unique(owner[chosen[chosen >= 0]])
            rows = seen[np.append(parents, child)].all(axis=0)
            terms, others = (
                linear[np.isin(owner, parents)][:, rows],
                left[tested] & (tested != child),
            )
            if rows.sum() >= _FEWEST_ROWS:
                noise = residuals(terms, linear[first[child], rows])
                # The products of the best few terms are tested as one more variable.
                pairs = combinations(linear[chosen[chosen >= 0][:4]], 2)
                against = np.vstack([functions[others], *(a * b for a, b in pairs)])[:, rows]
                group = np.pad(
                    tested[others], (0, len(against) - others.sum()), constant_values=child
                )
                statistics = np.bincount(group, _dependence(noise, terms, against))
                chances = chdtrc(2 * np.maximum(np.bincount(group), 1), statistics)
                sums[child] = chances.min(initial=1) > _LEVEL / left.sum()
                straight[np.append(parents, child)] |= sums[child] and len(parents) > 0
        if (sums & left).any():
            waiting = np.equal(plain, 1) & ~sums
    return np.where(sums, stages, np.inf), straight


def _dependence(noise: Floats, terms: Floats, functions: Floats) -> Floats:
    """For each function, chi-square for its bearing on the noise's rank and on that of its size."""
    ranks = rankdata([noise, abs(noise - np.median(noise))], axis=1)
    scores = residuals(terms, ndtri(ranks / (len(noise) + 1)))
    return ((functions @ scores.T) ** 2).sum(axis=1) / ((functions**2).sum(axis=1) + 1e-9)
