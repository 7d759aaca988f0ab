"""Moves for a written schema, whose necessary arcs and closed classes tie classes to edges."""

import math

import numpy as np

from irm.arrays import Bools
from irm.compiled.jit import helper, kernel
from irm.compiled.random import accept, below
from irm.structure.arrays import FORBIDDEN, IMPOSSIBLE, REQUIRED, Classes, Families, Graph
from irm.structure.likelihoods.families import family_score, load_family
from irm.structure.likelihoods.schema_rates import recast
from irm.structure.priors.classes import membership, size_score
from irm.structure.sampler.kernels.graphs import descends, toggle

_ATTEMPTS = 8


@helper
def _term(classes: Classes, source: int, target: int, present: bool) -> float:
    return classes.link[source, target] if present else classes.gap[source, target]


@helper
def _status(classes: Classes, source: int, target: int) -> int:
    return (classes.extra[0, source, target] > 0) + 2 * (classes.extra[1, source, target] > 0)


@helper
def _place(classes: Classes, node: int, label: int) -> None:
    classes.size[classes.of[node]] -= 1
    classes.size[label] += 1
    classes.of[node] = label


@helper
def _reclass(
    classes: Classes, wanted: Bools, node: int, new: int, rng: np.random.Generator
) -> float:
    """Redraw from the prior the edges whose arcs change status; their terms then cancel."""
    old = classes.of[node]
    gain = membership(classes, node, new) - membership(classes, node, old)
    gain -= size_score(classes, old, classes.size[old]) + size_score(
        classes, new, classes.size[new]
    )
    _place(classes, node, new)
    gain += size_score(classes, old, classes.size[old]) + size_score(
        classes, new, classes.size[new]
    )
    for other in range(len(wanted)):
        label = classes.of[other]
        for out in range(2 if other != node else 0):
            cell = (node, other) if out else (other, node)
            was, now = ((old, label), (new, label)) if out else ((label, old), (label, new))
            if _status(classes, was[0], was[1]) == _status(classes, now[0], now[1]):
                gain += _term(classes, now[0], now[1], wanted[cell])
                gain -= _term(classes, was[0], was[1], wanted[cell])
            else:
                wanted[cell] = rng.random() < math.exp(classes.link[now])
    return gain


@helper
def _likelihood_gain(graph: Graph, data: Families, wanted: Bools) -> float:
    gain = 0.0
    for child in range(len(wanted)):
        count, changed = 0, False
        for parent in range(len(wanted)):
            present = wanted[parent, child]
            changed |= present != graph.edge[parent, child]
            if graph.rule[parent, child] == (FORBIDDEN if present else REQUIRED):
                return 100 * IMPOSSIBLE
            if present:
                if count == graph.parents.shape[1]:
                    return 100 * IMPOSSIBLE
                data.family[count] = parent
                count += 1
        if changed:
            gain += family_score(data, child, count)
            gain -= family_score(data, child, load_family(data, graph, child, child))
    return gain


@helper
def _become(graph: Graph, wanted: Bools) -> None:
    """Take on the wanted edges, and leave the former ones in their place."""
    for child in range(len(wanted)):
        for parent in range(len(wanted)):
            wanted[parent, child] ^= graph.edge[parent, child]
            if wanted[parent, child] and graph.edge[parent, child]:
                toggle(graph, parent, child)
                graph.seen[parent] = True
        for parent in range(len(wanted)):
            if wanted[parent, child] and not graph.seen[parent]:
                toggle(graph, parent, child)
            graph.seen[parent] = False
            wanted[parent, child] ^= graph.edge[parent, child]


@helper
def _has_cycle(graph: Graph) -> bool:
    found = False
    for node in range(len(graph.degree)):
        found = found or descends(graph, node, node, node) != 0
    return found


@kernel
def weigh(graph: Graph, data: Families, wanted: Bools, adopt: bool) -> float:
    """What these edges would add to the log likelihood, if they are allowed; or adopt them."""
    gain = 0.0 if adopt else _likelihood_gain(graph, data, wanted)
    if gain > 50 * IMPOSSIBLE:
        _become(graph, wanted)
        if not adopt:
            gain += 100 * IMPOSSIBLE * _has_cycle(graph)
            _become(graph, wanted)
    return gain


@kernel
def jump(
    graph: Graph,
    data: Families,
    classes: Classes,
    inverse_temperature: float,
    rng: np.random.Generator,
) -> None:
    """Metropolis-Hastings: two variables trade classes and edges, or a few change class."""
    nodes, known = len(graph.degree), len(classes.size_prior)
    wanted, before = np.empty((nodes, nodes), np.bool_), classes.of.copy()
    for _ in range(_ATTEMPTS):
        one, trading = below(nodes, rng), rng.random() < 0.3
        other = below(nodes, rng) if trading else one
        for source in range(nodes):
            before[source] = classes.of[source]
            row = other if source == one else one if source == other else source
            for target in range(nodes):
                column = other if target == one else one if target == other else target
                wanted[source, target] = graph.edge[row, column]
        gain = 0.0
        if trading:
            for node, label in ((one, before[other]), (other, before[one])):
                gain += membership(classes, node, label) - membership(classes, node, before[node])
                _place(classes, node, label)
        while not trading:  # the ends of a required edge may have to change together
            gain += _reclass(classes, wanted, below(nodes, rng), below(known, rng), rng)
            if rng.random() < 0.4:
                break
        for node in range(nodes):
            gain += inverse_temperature * recast(graph, data, node, classes.of[node], known)
        kept = accept(gain + inverse_temperature * _likelihood_gain(graph, data, wanted), rng)
        if kept:
            _become(graph, wanted)
            kept = not _has_cycle(graph)
            if not kept:
                _become(graph, wanted)
        for node in range(0 if kept else nodes):
            _place(classes, node, before[node])
            recast(graph, data, node, before[node], known)
