"""Moves for a written schema, whose necessary arcs and closed classes tie classes to edges."""

import math

import numpy as np
from numpy.typing import NDArray

from irm.jit import helper, kernel
from irm.structure.kernels.arrays import (
    FORBIDDEN,
    IMPOSSIBLE,
    REQUIRED,
    Classes,
    Families,
    Graph,
    accept,
    below,
)
from irm.structure.kernels.classes import membership, size_score
from irm.structure.kernels.families import family_score, load_family
from irm.structure.kernels.graphs import descends, toggle

_ATTEMPTS = 8
Edges = NDArray[np.bool_]


@helper
def _term(classes: Classes, source: int, target: int, present: bool) -> float:
    return classes.link[source, target] if present else classes.gap[source, target]


@helper
def _status(classes: Classes, source: int, target: int) -> int:
    return (classes.extra[0, source, target] > 0) + 2 * (classes.extra[1, source, target] > 0)


@helper
def _reclass(
    classes: Classes, wanted: Edges, node: int, new: int, rng: np.random.Generator
) -> float:
    """Redraw from the prior the edges whose arcs change status; their terms then cancel."""
    old = classes.of[node]
    gain = membership(classes, node, new) - membership(classes, node, old)
    for label, step in ((old, -1), (new, 1)):
        gain += size_score(classes, label, classes.size[label] + step)
        gain -= size_score(classes, label, classes.size[label])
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
def _likelihood_gain(graph: Graph, data: Families, wanted: Edges) -> float:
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
def _become(graph: Graph, wanted: Edges) -> None:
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


@kernel
def jump(
    graph: Graph, data: Families, classes: Classes, heat: float, rng: np.random.Generator
) -> None:
    """Metropolis-Hastings: two variables trade classes and edges, or one changes class."""
    nodes, known = len(graph.degree), len(classes.size_prior)
    wanted = np.empty((nodes, nodes), np.bool_)
    for _ in range(_ATTEMPTS):
        one, trading = below(nodes, rng), rng.random() < 0.5
        other = below(nodes, rng) if trading else one
        old, new = classes.of[one], classes.of[other] if trading else below(known, rng)
        if old == new:
            continue
        for source in range(nodes):
            row = other if source == one else one if source == other else source
            for target in range(nodes):
                column = other if target == one else one if target == other else target
                wanted[source, target] = graph.edge[row, column]
        if trading:
            gain = membership(classes, one, new) - membership(classes, one, old)
            gain += membership(classes, other, old) - membership(classes, other, new)
        else:
            gain = _reclass(classes, wanted, one, new, rng)
        if not accept(gain + heat * _likelihood_gain(graph, data, wanted), rng):
            continue
        _become(graph, wanted)
        if descends(graph, one, one, one):
            _become(graph, wanted)
            continue
        classes.of[other], classes.of[one] = old, new
        if not trading:
            classes.size[old] -= 1
            classes.size[new] += 1
