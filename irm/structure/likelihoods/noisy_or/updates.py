"""Moves on the powers, the backgrounds, their priors and the missing cells, given the graph."""

import math

import numpy as np

from irm.arrays import Ints
from irm.compiled.jit import helper, kernel
from irm.compiled.random import accept, below, choose, exponentiate
from irm.structure.arrays import Graph
from irm.structure.likelihoods.families import load_family
from irm.structure.likelihoods.noisy_or.proposals import follow_offset, hold_offset, log_beta
from irm.structure.likelihoods.noisy_or.score import (
    MARGIN,
    SHAPES,
    Powers,
    estimate_background,
    log_fit,
    log_likelihood,
)
from irm.structure.likelihoods.schema_rates import (
    SIGN,
    edge_tilt,
    is_shared,
)


@helper
def _log_kernel(value: float, a: float, b: float) -> float:
    return (a - 1.0) * math.log(value) + (b - 1.0) * math.log(1.0 - value)


@helper
def _update_family(
    data: Powers, child: int, parents: int, counts: Ints, rng: np.random.Generator
) -> None:
    """Metropolis-Hastings: one edge takes the other sign with a fresh power, and then each power
    and the background take steps in their logits. `counts` has a row for each of the two kinds."""
    a, b, powers = data.shapes[2], data.shapes[3], data.powers[child]
    hold_offset(data, child, parents)
    current = log_fit(data, child, data.offset[child] * estimate_background(data, child, parents))
    for step in range(-min(parents, 1), parents + 2):
        # Strides from 4 down to the posterior's width, whatever the number of rows.
        stride = math.exp(
            8.0 * (rng.random() - 0.5) * (16.0 / len(data.idle)) ** (rng.random() / 2)
        )
        offset, gain = data.offset[child], 0.0
        parent = (
            child if step >= parents else data.family[step if step >= 0 else below(parents, rng)]
        )
        old = powers[parent]
        if step >= parents:
            offset *= stride
        else:
            size = rng.random() if step < 0 else abs(old) / (abs(old) + (1.0 - abs(old)) * stride)
            if not MARGIN < size < 1.0 - MARGIN:
                continue
            new = powers[parent] = math.copysign(size, -old if step < 0 else old)
            walk = 1.0 * (step >= 0)  # the Jacobian of a logit
            gain = _log_kernel(size, a + walk, b + walk) - _log_kernel(abs(old), a + walk, b + walk)
            gain += edge_tilt(data, child, parent, new) - edge_tilt(data, child, parent, old)
            gain += (1.0 * (new < 0) - 1.0 * (old < 0)) * math.log(data.shapes[4])
        score = log_fit(data, child, offset * estimate_background(data, child, parents))
        counts[int(step >= 0), 0] += 1
        if accept(score - current + gain, rng):
            current, data.offset[child] = score, offset
            counts[int(step >= 0), 1] += 1
        else:
            powers[parent] = old
    follow_offset(data, child, parents)


@helper
def _update_sign_odds(graph: Graph, data: Powers, rng: np.random.Generator) -> None:
    odds, edges, preventive = data.shapes[4], 0, 0
    for child in range(len(data.backgrounds)):
        for parent in graph.parents[child, : graph.degree[child]]:
            if is_shared(data, SIGN, child, parent, data.powers[child, parent], rng):
                edges, preventive = edges + 1, preventive + (data.powers[child, parent] < 0)
    for _ in range(3):
        new = odds * (2.0 if rng.random() < 0.5 else 0.5)
        gain = preventive * math.log(new / odds) - edges * math.log((1.0 + new) / (1.0 + odds))
        if SHAPES[4, 0] <= new <= data.most_odds[0] and accept(gain, rng):
            data.shapes[4] = odds = new


@kernel
def update_powers(graph: Graph, data: Powers, counts: Ints, rng: np.random.Generator) -> float:
    """Each family's parameters, and then Metropolis on the shapes of their priors. Returns the
    log likelihood."""
    shapes, bounds, fit = data.shapes, SHAPES, 0.0
    for child in range(len(data.backgrounds)):
        _update_family(data, child, load_family(data, graph, child, child), counts, rng)
        fit += log_likelihood(data, child, data.backgrounds[child])
    _update_sign_odds(graph, data, rng)
    for first in (0, 2):
        count, logs, complements = 0, 0.0, 0.0
        for child in range(len(data.backgrounds)):
            for place in range(graph.degree[child] if first else 1):
                parent = graph.parents[child, place] if first else child
                value = abs(data.powers[child, parent]) if first else data.backgrounds[child]
                if not is_shared(data, first // 2, child, parent, value, rng):
                    continue
                count += 1
                logs += math.log(value)
                complements += math.log(1.0 - value)
        for _ in range(3):
            a, b = shapes[first], shapes[first + 1]
            new_a = a * 2.0 ** (below(3, rng) - 1.0)
            new_b = b * 2.0 ** (below(3, rng) - 1.0)
            gain = (new_a - a) * logs + (new_b - b) * complements
            gain -= count * (log_beta(new_a, new_b) - log_beta(a, b))
            inside = bounds[first, 0] <= new_a <= bounds[first, 1]
            inside = inside and bounds[first + 1, 0] <= new_b <= bounds[first + 1, 1]
            if inside and accept(gain, rng):
                shapes[first], shapes[first + 1] = new_a, new_b
    return fit


@helper
def _log_chance(graph: Graph, data: Powers, node: int, row: int) -> float:
    silent, unblocked = 1.0 - data.backgrounds[node], 1.0
    for parent in graph.parents[node, : graph.degree[node]]:
        power = data.powers[node, parent] * data.codes[parent, row]
        silent *= 1.0 - max(power, 0.0)
        unblocked *= 1.0 + min(power, 0.0)
    if data.codes[node, row]:
        return math.log((1.0 - silent) * unblocked)
    return math.log(1.0 - unblocked + silent * unblocked)


@kernel
def impute(graph: Graph, data: Powers, node: int, rows: Ints, rng: np.random.Generator) -> None:
    weights = np.empty(2)
    for row in rows:
        for state in range(2):
            data.codes[node, row], weights[state] = state, 0.0
            for other in range(len(graph.degree)):
                if (other == node or graph.edge[node, other]) and data.unset[other, row]:
                    weights[state] += _log_chance(graph, data, other, row)
        exponentiate(weights, 2)
        data.codes[node, row] = choose(weights, 2, rng)
