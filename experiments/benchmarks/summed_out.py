"""Edge probabilities in a disease world with every set of parents summed out, for comparison.

Both are told how the worlds are made, and share no code with the learner. A variable's causes lie
among the ten of the layer before it, so its 1,024 sets of parents can be listed.
"""

import math

import numpy as np
import pandas as pd
from numba import njit

LINK, POWERS, ROOT_RATE, BASE_RATE = 0.25, (0.5, 0.9), 0.2, 0.05
LAYER, NODES = 10, 40
#: By set of parents, whether it holds each variable of the layer; and its prior.
MEMBERS = (np.arange(1 << LAYER)[:, None] >> np.arange(LAYER) & 1).astype(np.float64)
PRIOR = np.where(MEMBERS, LINK, 1 - LINK).prod(axis=1)


def given_classes(
    table: pd.DataFrame, classes: dict[str, str], rng: np.random.Generator
) -> np.ndarray:
    """The posterior under the worlds' own prior, with the powers integrated by Monte Carlo. No
    method that sees these rows can expect fewer errors."""
    rows, kinds = table.to_numpy(float), table.columns.map(classes)
    chances = np.zeros((NODES, NODES))
    for above, below in ("BD", "DS"):
        causes, effects = np.flatnonzero(kinds == above), np.flatnonzero(kinds == below)
        evidence = np.zeros((len(PRIOR), len(effects)))
        for failures in np.log1p(-rng.uniform(*POWERS, (500, LAYER))):
            silent = (MEMBERS * failures) @ rows[:, causes].T + math.log1p(-BASE_RATE)
            seen = rows[:, effects]
            evidence += np.exp(silent @ (1 - seen) + np.log(-np.expm1(silent)) @ seen)
        weights = evidence * PRIOR[:, None]
        chances[np.ix_(causes, effects)] = MEMBERS.T @ weights / weights.sum(axis=0)
    return chances


def given_sizes(table: pd.DataFrame, swaps: int = 50_000, chains: int = 4) -> np.ndarray:
    """Metropolis on the classes alone, with every power at its mean."""
    columns = np.ascontiguousarray(table.to_numpy(np.int8).T)
    return np.mean([_chain(columns, swaps, seed) for seed in range(chains)], axis=0)


@njit(fastmath=True)
def _silences(columns: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """By row and set of parents, the chance that the effect is absent."""
    silent = np.empty((columns.shape[1], len(PRIOR)))
    for row in range(len(silent)):
        silent[row, 0] = 1 - BASE_RATE
        for place in range(LAYER):
            fails = 1 - (POWERS[0] + POWERS[1]) / 2 * columns[layer[place], row]
            for parents in range(1 << place):
                silent[row, (1 << place) + parents] = silent[row, parents] * fails
    return silent


@njit(fastmath=True)
def _weights(column: np.ndarray, silent: np.ndarray) -> np.ndarray:
    weights = PRIOR.copy()
    for row in range(len(column)):
        for parents in range(len(weights)):
            weights[parents] *= column[row] + (1 - 2 * column[row]) * silent[row, parents]
    return weights


@njit
def _rescore(columns: np.ndarray, order: np.ndarray, scores: np.ndarray, moved: np.ndarray) -> None:
    """Of the places that have `moved`, and of all whose layer of causes has."""
    for place in np.flatnonzero(moved[:LAYER]):
        scores[place] = np.log(np.where(columns[order[place]], ROOT_RATE, 1 - ROOT_RATE)).sum()
    for first, stop in ((LAYER, 2 * LAYER), (2 * LAYER, NODES)):
        silent = _silences(columns, order[first - LAYER : first])
        for place in range(first, stop):
            if moved[place] or moved[first - LAYER : first].any():
                scores[place] = math.log(_weights(columns[order[place]], silent).sum())


@njit
def _chain(columns: np.ndarray, swaps: int, seed: int) -> np.ndarray:
    """`order` lists the layers in turn. The first quarter of the swaps is annealed."""
    np.random.seed(seed)
    order, scores = np.random.permutation(NODES), np.zeros(NODES)
    _rescore(columns, order, scores, np.ones(NODES, np.bool_))
    chances, draws = np.zeros((NODES, NODES)), 0
    for step in range(swaps):
        one, other = np.random.randint(2 * LAYER), np.random.randint(NODES)
        if one // LAYER != other // LAYER:
            swapped, proposed = order.copy(), scores.copy()
            swapped[one], swapped[other] = order[other], order[one]
            _rescore(columns, swapped, proposed, swapped != order)
            inverse_temperature = min(1.0, 0.3 + 2.8 * step / swaps)
            if -np.random.exponential() < inverse_temperature * (proposed - scores).sum():
                order, scores = swapped, proposed
        if 4 * step >= swaps and step % 200 == 0:
            draws += 1
            for first, stop in ((LAYER, 2 * LAYER), (2 * LAYER, NODES)):
                causes = order[first - LAYER : first]
                silent = _silences(columns, causes)
                for effect in order[first:stop]:
                    weights = _weights(columns[effect], silent)
                    chances[causes, effect] += weights @ MEMBERS / weights.sum()
    return chances / draws
