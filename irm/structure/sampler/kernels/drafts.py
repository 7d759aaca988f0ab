"""New parents for a few variables, held apart from the graph until they are accepted."""

from dataclasses import dataclass

import numpy as np

from irm.arrays import Floats, Ints
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper, inlined
from irm.structure.arrays import FORBIDDEN, REQUIRED, Classes, Families, Graph
from irm.structure.likelihoods.families import family_score, load_family
from irm.structure.sampler.kernels.graphs import descends, log_odds


@dataclass(frozen=True, eq=False)
class Draft(Bundle):
    """Scratch, by place: a variable, its other parents, and its former class and that class's
    position. A move says how many places it has filled."""

    nodes: Ints
    parents: Ints
    degree: Ints
    labels: Ints
    positions: Floats


def new_draft(nodes: int) -> Draft:
    named, degree, labels = np.zeros((3, nodes), np.int64)
    return Draft(named, np.zeros((nodes, nodes), np.int64), degree, labels, np.zeros(nodes))


@inlined
def add_parent(draft: Draft, place: int, parent: int) -> None:
    draft.parents[place, draft.degree[place]] = parent
    draft.degree[place] += 1


@helper
def copy_family(graph: Graph, draft: Draft, place: int, node: int) -> None:
    draft.nodes[place], draft.degree[place] = node, 0
    for at in range(graph.degree[node]):
        add_parent(draft, place, graph.parents[node, at])


@helper
def differs(graph: Graph, draft: Draft, count: int) -> bool:
    same = True
    for place in range(count):
        same &= draft.degree[place] == graph.degree[draft.nodes[place]]
        for at in range(draft.degree[place]):
            same &= graph.edge[draft.parents[place, at], draft.nodes[place]]
    return not same


@helper
def likelihood_gain(graph: Graph, data: Families, draft: Draft, count: int) -> float:
    """Minus infinity if the draft breaks a rule."""
    for place in range(count):
        node, lost = draft.nodes[place], 0
        for at in range(graph.degree[node]):
            lost += graph.rule[graph.parents[node, at], node] == REQUIRED
        for at in range(draft.degree[place]):
            rule = graph.rule[draft.parents[place, at], node]
            lost += len(draft.nodes) if rule == FORBIDDEN else 0 - (rule == REQUIRED)
        if lost or draft.degree[place] > graph.parents.shape[1]:
            return -np.inf
    gain = 0.0
    for step in range(2 * count):
        place, is_new = step >> 1, step & 1
        node = draft.nodes[place]
        parents = draft.degree[place] if is_new else load_family(data, graph, node, node)
        for at in range(parents * is_new):
            data.family[at] = draft.parents[place, at]
        gain += (2 * is_new - 1) * family_score(data, node, parents)
    return gain


@helper
def prior_gain(graph: Graph, classes: Classes, draft: Draft, count: int) -> float:
    gain = 0.0
    for place in range(count):
        node = draft.nodes[place]
        for at in range(draft.degree[place]):
            gain += log_odds(classes, draft.parents[place, at], node)
        for at in range(graph.degree[node]):
            gain -= log_odds(classes, graph.parents[node, at], node)
    return gain


@helper
def exchange(graph: Graph, draft: Draft, count: int) -> None:
    """The graph takes the draft's parents and leaves its own, so a second call undoes it."""
    for place in range(count):
        node, row = draft.nodes[place], draft.parents[place]
        old, new = graph.degree[node], draft.degree[place]
        for at in range(old):
            graph.edge[graph.parents[node, at], node] = False
        for at in range(max(old, new)):
            graph.parents[node, at], row[at] = row[at], graph.parents[node, at]
        for at in range(new):
            graph.edge[graph.parents[node, at], node] = True
        graph.degree[node], draft.degree[place] = new, old


@helper
def adopt(graph: Graph, draft: Draft, count: int) -> bool:
    """`exchange`, unless that closes a cycle."""
    exchange(graph, draft, count)
    for node in draft.nodes[:count]:
        if descends(graph, node, node, node):
            exchange(graph, draft, count)
            return False
    return True
