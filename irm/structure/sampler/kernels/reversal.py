"""Reversal with new parents, after Grzegorczyk and Husmeier 2008, as an exact Gibbs step.

For two adjacent variables it redraws the edge's direction, both parent sets and their classes
at once. New parents come from a pool: an auxiliary set that holds every current parent, and
each other variable k with a probability rho(k). Given the pool, a graph is therefore weighted
by rho(k) for each member that it leaves unused.
"""

import math
from dataclasses import dataclass

import numpy as np

from irm.arrays import Floats, Ints
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper
from irm.compiled.random import below, choose, exponentiate
from irm.structure.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED, Classes, Families, Graph
from irm.structure.likelihoods.families import family_score
from irm.structure.priors.classes import membership, size_score
from irm.structure.sampler.kernels.graphs import descends, toggle


@dataclass(frozen=True, eq=False)
class ParentPool(Bundle):
    """Scratch. A subset of the pool's free members is a bit mask; a side is 0 or 1."""

    #: At most so many members are free; the others keep their edges.
    limit: Ints
    ends: Ints
    #: The two ends' classes: as they are, and as proposed.
    labels: Ints
    members: Ints
    is_free: Ints
    rho: Floats
    #: By side, whether it is the effect, and subset.
    scores: Floats
    #: By subset: the cause's weights, the effect's, and working space.
    weights: Floats
    cases: Floats


def new_pool(nodes: int, limit: int) -> ParentPool:
    ends, members, is_free = (np.zeros(size, np.int64) for size in (2, nodes, nodes))
    scores, weights = np.zeros((2, 2, 1 << limit)), np.zeros((3, 1 << limit))
    labels = np.zeros((2, 2), np.int64)
    return ParentPool(
        np.array([limit]),
        ends,
        labels,
        members,
        is_free,
        np.zeros(nodes),
        scores,
        weights,
        np.zeros(4),
    )


@helper
def _draw_pool(graph: Graph, pool: ParentPool, rng: np.random.Generator) -> int:
    one, other, count = pool.ends[0], pool.ends[1], 0
    for node in range(len(graph.degree)):
        pool.is_free[node] = 0
        if node != one and node != other:
            rho = 0.2 / (graph.rank[one, node] + 1) + 0.2 / (graph.rank[other, node] + 1)
            if graph.edge[node, one] or graph.edge[node, other] or rng.random() < rho:
                pool.members[count], pool.rho[node] = node, rho
                count += 1
    free = min(count, pool.limit[0])
    for place in range(free):
        chosen = place + below(count - place, rng)
        pool.members[place], pool.members[chosen] = pool.members[chosen], pool.members[place]
        pool.is_free[pool.members[place]] = 1
    return free


@helper
def _score_subsets(
    graph: Graph, data: Families, pool: ParentPool, free: int, inverse_temperature: float
) -> None:
    for side in range(2):
        node, other = pool.ends[side], pool.ends[1 - side]
        must, never, under_other = 0, 0, 0
        for place in range(free):
            member = pool.members[place]
            above = descends(graph, member, node, other)
            must |= (graph.rule[member, node] == REQUIRED) << place
            never |= (graph.rule[member, node] == FORBIDDEN or above & 1 != 0) << place
            under_other |= (above >> 1) << place
        can_cause = graph.rule[node, other] != FORBIDDEN and graph.rule[other, node] != REQUIRED
        for place in range(graph.degree[node]):
            parent = graph.parents[node, place]
            if parent != other and not pool.is_free[parent]:
                can_cause = can_cause and not descends(graph, parent, node, other)
        for effect in range(2):
            barred = never if effect else never | under_other
            for subset in range(1 << free):
                pool.scores[side, effect, subset] = 4 * IMPOSSIBLE
                if subset & barred or subset & must != must or not (effect or can_cause):
                    continue
                data.family[0], count = other, effect
                for place in range(graph.degree[node]):
                    parent = graph.parents[node, place]
                    if parent != other and not pool.is_free[parent]:
                        data.family[count] = parent
                        count += 1
                for place in range(free):
                    if subset >> place & 1:
                        data.family[count] = pool.members[place]
                        count += 1
                if count <= graph.parents.shape[1]:
                    pool.scores[side, effect, subset] = inverse_temperature * family_score(
                        data, node, count
                    )


@helper
def _propose_labels(classes: Classes, pool: ParentPool, rng: np.random.Generator) -> bool:
    """Exchange the ends' classes or move one end, symmetrically; no class opens or empties."""
    labels, kind = pool.labels, below(3, rng)
    for side in range(2):
        labels[0, side] = classes.of[pool.ends[side]]
        labels[1, side] = classes.of[pool.ends[1 - side if kind == 2 else side]]
    if kind < 2:
        known, count = len(classes.size_prior), 0
        if labels[0, kind] >= known and classes.size[labels[0, kind]] == 1:
            return False
        for label in range(len(classes.size)):
            if label != labels[0, kind] and (label < known or classes.size[label] > 0):
                count += 1
                if rng.random() * count < 1.0:
                    labels[1, kind] = label
    return labels[0, 0] != labels[1, 0] or labels[0, 1] != labels[1, 1]


@helper
def _label_gain(graph: Graph, classes: Classes, pool: ParentPool) -> float:
    """What the proposed classes add to the prior, outside the edges being redrawn."""
    total, labels = 0.0, pool.labels
    swapped = labels[0, 0] != labels[1, 0] and labels[0, 1] != labels[1, 1]
    for side in range(2):
        end, old, new = pool.ends[side], labels[0, side], labels[1, side]
        if old == new:
            continue
        total += membership(classes, end, new) - membership(classes, end, old)
        if not swapped:
            for label, step in ((old, -1), (new, 1)):
                total += size_score(classes, label, classes.size[label] + step)
                total -= size_score(classes, label, classes.size[label])
        for node in range(len(graph.degree)):
            if node != pool.ends[0] and node != pool.ends[1]:
                label = classes.of[node]
                table = classes.link if graph.edge[end, node] else classes.gap
                total += table[new, label] - table[old, label]
                if not pool.is_free[node]:
                    table = classes.link if graph.edge[node, end] else classes.gap
                    total += table[label, new] - table[label, old]
    return total


@helper
def _weigh_case(classes: Classes, pool: ParentPool, free: int, case: int) -> float:
    """The log total of one direction and choice of classes. Leaves the cause's marginal."""
    labels, cause, subsets = pool.labels[case >> 1], case & 1, 1 << free
    total = classes.link[labels[cause], labels[1 - cause]]
    total += classes.gap[labels[1 - cause], labels[cause]]
    for effect in range(2):
        side, weights = cause ^ effect, pool.weights[effect]
        weights[0] = 0.0
        for place in range(free):
            block = classes.of[pool.members[place]], labels[side]
            for subset in range(1 << place):
                weights[subset | 1 << place] = weights[subset] + classes.link[block]
                weights[subset] += classes.gap[block]
        for subset in range(subsets):
            weights[subset] += pool.scores[side, effect, subset]
        total += exponentiate(weights, subsets)
    # The sum over the effect's subsets, for each of the cause's, one member at a time.
    summed = pool.weights[2]
    for subset in range(subsets):
        summed[subset] = pool.weights[1, subset]
    for place in range(free):
        rho = pool.rho[pool.members[place]]
        for subset in range(subsets):
            if not subset >> place & 1:
                out, used = summed[subset], summed[subset | 1 << place]
                summed[subset], summed[subset | 1 << place] = rho * out + used, out + used
    mass = 0.0
    for subset in range(subsets):
        pool.weights[0, subset] *= summed[subset]
        mass += pool.weights[0, subset]
    return total + math.log(mass)


@helper
def _apply_case(
    graph: Graph, classes: Classes, pool: ParentPool, free: int, case: int, rng: np.random.Generator
) -> None:
    of_cause = choose(pool.weights[0], 1 << free, rng)
    for subset in range(1 << free):
        for place in range(free):
            if not (subset | of_cause) >> place & 1:
                pool.weights[1, subset] *= pool.rho[pool.members[place]]
    of_effect = choose(pool.weights[1], 1 << free, rng)
    for adding in range(2):  # removals first, so that no row of parents overflows
        for side in range(2):
            node, is_cause = pool.ends[side], side == case & 1
            wanted = of_cause if is_cause else of_effect | 1 << free
            for place in range(free + 1):
                parent = pool.members[place] if place < free else pool.ends[1 - side]
                if wanted >> place & 1 == adding and graph.edge[parent, node] != adding:
                    toggle(graph, parent, node)
    for side in range(2):
        classes.size[pool.labels[0, side]] -= 1
        classes.size[pool.labels[case >> 1, side]] += 1
        classes.of[pool.ends[side]] = pool.labels[case >> 1, side]


@helper
def reverse_edge(
    graph: Graph,
    data: Families,
    classes: Classes,
    pool: ParentPool,
    inverse_temperature: float,
    one: int,
    other: int,
    rng: np.random.Generator,
) -> None:
    pool.ends[0], pool.ends[1] = one, other
    free = _draw_pool(graph, pool, rng)
    _score_subsets(graph, data, pool, free, inverse_temperature)
    # Scores that depend on the classes hold only for the present ones.
    cases = 4 if _propose_labels(classes, pool, rng) and len(data.roles) == 0 else 2
    gain = _label_gain(graph, classes, pool) if cases == 4 else 0.0
    for case in range(cases):
        pool.cases[case] = _weigh_case(classes, pool, free, case) + gain * (case >> 1)
    exponentiate(pool.cases, cases)
    case = choose(pool.cases, cases, rng)
    _weigh_case(classes, pool, free, case)
    _apply_case(graph, classes, pool, free, case, rng)
