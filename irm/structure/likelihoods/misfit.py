"""How far the data depart from additive regressions with normal noise, and what that costs."""

from itertools import combinations

import numpy as np

from irm.arrays import Floats, Ints
from irm.structure.likelihoods.expansion import Expansion
from irm.structure.likelihoods.neighbours import residuals

#: Each regression is tested with the products and unused functions of so many of its regressors.
_TESTED = 4
#: An inflation of up to this is covered by what an edge must pay under the prior anyway.
_HARMLESS = 1.5
#: Evidence of so many nats is no coincidence, whatever the tails.
_BEYOND_CHANCE = 12.0


def dispersion(expansion: Expansion, rows: int) -> float:
    """The variance inflation factor of quasi-likelihood: chi-square for what the regressions leave
    out, over its degrees of freedom. A false edge may gain as much as such a term does, so the rows
    are worth that many times fewer. It is 1 unless the misfit is beyond chance."""
    sample, logs = expansion.sample, []
    for number in range(len(sample.responses)):
        near = sample.neighbours(number)
        seen, columns, y = sample.regression(number, near)
        best = sample.regressors[number, :_TESTED]
        terms = [a * b for a, b in combinations(sample.design[best[best >= 0]], 2)]
        terms += [function for node in near[:_TESTED] for function in expansion.unused[node][:3]]
        if terms and len(y) > 2 * (len(columns) + len(terms)):
            left = residuals(columns, np.vstack([y, np.array(terms)[:, seen]]))
            y, after = left[0], residuals(left[1:], left[0])
            share = 1 - (after @ after + 1e-10) / (y @ y + 1e-10)
            beyond_chance = share * (len(y) - len(columns) - 1) - 2 * np.sqrt(2 * len(terms))
            logs.append(np.log(max(beyond_chance / len(terms), 1)))
    excess = np.expm1(np.mean(logs or [0]))
    return max(1.0, float(1 + excess * rows / sample.design.shape[1]) / _HARMLESS)


def unexplained(expansion: Expansion) -> Floats:
    """By variable, the share of its variance that the others leave, in its most precise column."""
    sample, shares = expansion.whole, np.ones(len(expansion.bases))
    for number, node in enumerate(sample.owner[sample.responses]):
        _, columns, y = sample.regression(number, sample.neighbours(number))
        if len(y) > 2 * len(columns) + 5 and y.var() > 0:
            shares[node] = min(shares[node], residuals(columns, y).var() / y.var())
    return np.maximum(shares, 1e-10)


def coincidences(design: Floats, owner: Ints) -> Floats:
    """By pair of variables, the evidence for an edge that rests on a few rows alone.

    Two rare states or two outliers that share one row give a high correlation. Bennett's bound,
    which is the Poisson deviance for rare states, says what that is really worth.
    """
    rows, nodes = max(design.shape[1], 1), np.eye(owner[-1] + 1)[owner]
    squares = design**2
    variances = squares.sum(axis=1) / rows + 1e-300
    tails = np.sqrt(np.maximum((squares**2).sum(axis=1) / rows / variances / variances - 3, 1e-4))
    correlation = np.abs(design @ design.T) / rows / np.outer(*[np.sqrt(variances)] * 2)
    reach = np.outer(tails, tails)
    worth = rows / reach**2 * ((1 + reach * correlation) * np.log1p(reach * correlation))
    worth -= rows * correlation / reach
    normal = -rows / 2 * np.log1p(-np.minimum(correlation**2, 1 - 1e-10))
    rare = (reach > 10) & (worth < _BEYOND_CHANCE)
    return nodes.T @ np.where(rare, np.maximum(normal - worth, 0), 0) @ nodes
