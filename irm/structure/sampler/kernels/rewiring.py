"""A variable takes another of a schema's classes, and all its edges are drawn afresh to suit.

From few rows most edges are unsure, yet together they hold a variable in its class. Here they are
dealt one pair at a time, each by its conditional odds, and the product of the normalisers weighs
the class (sequential importance sampling). The old edges are replayed for the way back.
"""

import numpy as np

from irm.arrays import Ints
from irm.compiled.jit import helper, inlined
from irm.compiled.random import accept, choose, exponentiate, log_sum
from irm.structure.arrays import FREE, REQUIRED, Classes, Families, Graph
from irm.structure.likelihoods.families import family_score, load_family
from irm.structure.likelihoods.schema_rates import recast
from irm.structure.priors.classes import membership, size_score
from irm.structure.sampler.kernels.graphs import descends, toggle

APART, PARENT, CHILD = range(3)
#: An edge with lower log odds is not offered, which saves its score.
_LEAST_ODDS = -6.0


@inlined
def _ends(node: int, other: int, tie: int) -> tuple[int, int]:
    return (other, node) if tie == PARENT else (node, other)


@helper
def _set_ties(graph: Graph, node: int, ties: Ints, keep: bool) -> None:
    """Remove the node's edges. They are noted in `ties` or, with `keep`, replaced by those."""
    for other in range(len(graph.degree)):
        tie = PARENT * graph.edge[other, node] + CHILD * graph.edge[node, other]
        if tie:
            toggle(graph, *_ends(node, other, tie))
        if not keep:
            ties[other] = tie
    for other in range(len(graph.degree) if keep else 0):
        if ties[other]:
            toggle(graph, *_ends(node, other, ties[other]))


@helper
def _deal(
    graph: Graph,
    data: Families,
    classes: Classes,
    inverse_temperature: float,
    node: int,
    label: int,
    replay: bool,
    rng: np.random.Generator,
) -> float:
    """Give a node without edges its edges, and return the log weight; NaN if they cannot be had."""
    total = inverse_temperature * recast(graph, data, node, label, len(classes.size_prior))
    own = family_score(data, node, 0)
    for other in graph.nearest[node, : len(graph.degree) - 1]:
        theirs, adopted = classes.of[other], own
        apart = classes.gap[label, theirs] + classes.gap[theirs, label]
        as_parent = as_child = -np.inf
        for tie in range(PARENT, CHILD + 1):
            (source, target), block = _ends(node, other, tie), _ends(label, theirs, tie)
            odds = classes.link[block] - classes.gap[block]
            full = graph.degree[target] == graph.parents.shape[1]
            if odds < _LEAST_ODDS or full or graph.rule[source, target] != FREE:
                continue
            before = own
            if tie == CHILD:
                before = family_score(data, target, load_family(data, graph, target, target))
            count = load_family(data, graph, target, target)
            data.family[count] = source
            after = family_score(data, target, count + 1)
            if tie == PARENT:
                as_parent, adopted = odds + inverse_temperature * (after - before), after
            else:
                as_child = odds + inverse_temperature * (after - before)
        normaliser = log_sum(log_sum(0.0, as_parent), as_child)
        total += apart + normaliser
        tie = classes.members[1, other]
        if not replay:
            draw = rng.random() - np.exp(-normaliser)
            tie = APART if draw < 0 else PARENT if draw < np.exp(as_parent - normaliser) else CHILD
        if tie != APART:
            if (as_parent if tie == PARENT else as_child) == -np.inf:
                return np.nan
            toggle(graph, *_ends(node, other, tie))
            own = adopted if tie == PARENT else own
    return total


@helper
def rewire_node(
    graph: Graph,
    data: Families,
    classes: Classes,
    inverse_temperature: float,
    node: int,
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    """The class is proposed from its prior, whatever the edges."""
    known, old, weights = len(classes.size_prior), classes.of[node], classes.weights
    if old >= known:
        return
    for label in range(known):
        size = classes.size[label] - (label == old)
        weights[label] = membership(classes, node, label) + size_score(classes, label, size + 1)
        weights[label] -= size_score(classes, label, size)
    exponentiate(weights, known)
    new = choose(weights, known, rng)
    if new == old:
        return
    for other in range(len(graph.degree)):
        if graph.rule[node, other] == REQUIRED or graph.rule[other, node] == REQUIRED:
            return
    counts[0] += 1
    _set_ties(graph, node, classes.members[1], False)
    gain = 0.0
    for way in range(2):
        _set_ties(graph, node, classes.members[0], False)
        weight = _deal(
            graph, data, classes, inverse_temperature, node, new if way else old, way == 0, rng
        )
        gain = weight - gain
    if not np.isnan(gain) and accept(gain, rng) and not descends(graph, node, node, node):
        classes.of[node] = new
        classes.size[old] -= 1
        classes.size[new] += 1
        counts[1] += 1
    else:
        _set_ties(graph, node, classes.members[1], True)
        recast(graph, data, node, old, known)
