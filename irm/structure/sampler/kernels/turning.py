"""A variable changes class and turns its edges to suit, as a symptom might become a behaviour."""

import math

import numpy as np

from irm.arrays import Ints
from irm.compiled.jit import helper
from irm.compiled.random import accept, choose, exponentiate, log_sum
from irm.structure.arrays import Classes, Families, Graph
from irm.structure.likelihoods.families import family_score, load_family
from irm.structure.likelihoods.schema_rates import recast
from irm.structure.priors.classes import membership, size_score
from irm.structure.sampler.kernels.graphs import descends, toggle


@helper
def _one_way(classes: Classes, source: int, target: int) -> float:
    return classes.link[source, target] + classes.gap[target, source]


@helper
def _weight(graph: Graph, classes: Classes, node: int, label: int) -> float:
    """The log prior of this class, summed over the directions of the node's edges."""
    size = classes.size[label] - (classes.of[node] == label)
    total = membership(classes, node, label) + size_score(classes, label, size + 1)
    total -= size_score(classes, label, size)
    for other in range(len(graph.degree)):
        theirs = classes.of[other]
        if graph.edge[node, other] or graph.edge[other, node]:
            total += log_sum(_one_way(classes, label, theirs), _one_way(classes, theirs, label))
        elif other != node:
            total += classes.gap[label, theirs] + classes.gap[theirs, label]
    return total


@helper
def _turn(graph: Graph, node: int, others: Ints) -> None:
    for outward in range(2):  # the node's row of parents is emptied before it is filled
        for other in others:
            if outward == 0 and graph.edge[other, node]:
                toggle(graph, other, node)
                graph.seen[other] = True
            elif outward == 1:
                toggle(graph, node, other)
                if not graph.seen[other]:
                    toggle(graph, other, node)
                graph.seen[other] = False


@helper
def turn_node(
    graph: Graph,
    data: Families,
    classes: Classes,
    inverse_temperature: float,
    node: int,
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    """Propose a class and directions from their prior given the skeleton, and accept by the
    likelihood. No class opens or empties."""
    known, room = len(classes.size_prior), graph.parents.shape[1]
    weights, turned = classes.weights, classes.members[0]
    old = classes.of[node]
    if old >= known and classes.size[old] == 1:
        return
    for label in range(len(weights)):
        offered = label < known or classes.size[label] > 0
        weights[label] = _weight(graph, classes, node, label) if offered else -np.inf
    exponentiate(weights, len(weights))
    new = choose(weights, len(weights), rng)
    if new == old:
        return
    counts[0] += 1
    count, parents, allowed = 0, graph.degree[node], True
    for other in range(len(graph.degree)):
        if graph.edge[node, other] or graph.edge[other, node]:
            theirs = classes.of[other]
            lean = _one_way(classes, new, theirs) - _one_way(classes, theirs, new)
            outward = rng.random() * (1.0 + math.exp(min(-lean, 500.0))) < 1.0
            if outward != graph.edge[node, other]:
                turned[count] = other
                count += 1
                parents += -1 if outward else 1
                allowed &= not (graph.rule[node, other] or graph.rule[other, node])
                allowed &= not outward or graph.degree[other] < room
    if not allowed or parents > room:
        return
    turned[count], gain = node, 0.0
    for sign in (-1.0, 1.0):
        for child in turned[: count + 1]:
            gain += sign * family_score(data, child, load_family(data, graph, child, child))
        if sign < 0:
            _turn(graph, node, turned[:count])
    gain += recast(graph, data, node, new, known)
    if accept(inverse_temperature * gain, rng) and not descends(graph, node, node, node):
        classes.of[node] = new
        classes.size[old] -= 1
        classes.size[new] += 1
        counts[1] += 1
    else:
        _turn(graph, node, turned[:count])
        recast(graph, data, node, old, known)
