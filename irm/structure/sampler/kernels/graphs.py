"""Editing the graph, and moves that change one edge or exchange one parent for another."""

import math

import numpy as np

from irm.arrays import Ints
from irm.compiled.jit import helper, inlined
from irm.compiled.random import accept, below
from irm.structure.arrays import FREE, Classes, Families, Graph
from irm.structure.likelihoods.families import family_score, load_family

_SWAPS = 6


@helper
def toggle(graph: Graph, source: int, target: int) -> None:
    row = graph.parents[target]
    if graph.edge[source, target]:
        graph.degree[target] -= 1
        for place in range(graph.degree[target]):
            if row[place] == source:
                row[place] = row[graph.degree[target]]
    else:
        row[graph.degree[target]] = source
        graph.degree[target] += 1
    graph.edge[source, target] = not graph.edge[source, target]


@inlined
def adjacent(graph: Graph, one: int, other: int) -> bool:
    return graph.edge[one, other] or graph.edge[other, one]


@helper
def descends(graph: Graph, node: int, one: int, other: int) -> int:
    """Bit 0: `one` is above the node; bit 1: `other` is. Paths through either do not count."""
    graph.queue[0], graph.seen[node] = node, True
    done, count, found = 0, 1, 0
    while done < count:
        current = graph.queue[done]
        done += 1
        for place in range(graph.degree[current]):
            parent = graph.parents[current, place]
            if parent == one:
                found |= 1
            elif parent == other:
                found |= 2
            elif not graph.seen[parent]:
                graph.queue[count], graph.seen[parent] = parent, True
                count += 1
    for place in range(count):
        graph.seen[graph.queue[place]] = False
    return found


@inlined
def log_odds(classes: Classes, source: int, target: int) -> float:
    block = classes.of[source], classes.of[target]
    return classes.link[block] - classes.gap[block]


@helper
def associate(graph: Graph, rng: np.random.Generator) -> int:
    """A place in a row of `nearest`, with a chance in proportion to log(1 + 1 / (place + 1))."""
    return min(int(len(graph.degree) ** rng.random()), len(graph.degree) - 1) - 1


@helper
def update_edges(
    graph: Graph,
    data: Families,
    classes: Classes,
    inverse_temperature: float,
    child: int,
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    """Gibbs on edges into the child.

    Every present edge is visited, and an absent one with a probability that is small when it is
    unlikely. The odds are divided by that probability, which keeps the step exact.
    """
    current = family_score(data, child, load_family(data, graph, child, child))
    last_odds, by_prior = 0.0, 2.0
    for source in range(len(graph.degree)):
        present = graph.edge[source, child]
        if graph.rule[source, child] != FREE or graph.edge[child, source]:
            continue
        odds = log_odds(classes, source, child)
        visit = 0.04 + 1.5 / (graph.rank[child, source] + 1)
        if odds != last_odds:
            last_odds, by_prior = odds, 2 * math.exp(min(odds, 0.0))
        visit = min(1.0, visit + by_prior)
        full = graph.degree[child] == graph.parents.shape[1]
        if not present and (rng.random() >= visit or odds < -1e8 or full):
            continue
        counts[0] += 1
        count = load_family(data, graph, child, source)
        data.family[count] = source
        score = family_score(data, child, count + (not present))
        odds -= math.log(visit)
        gain = inverse_temperature * (score - current) + (-odds if present else odds)
        if gain < -40.0 or rng.random() * (1.0 + math.exp(-gain)) >= 1.0:
            continue
        if present or not descends(graph, source, child, child):
            toggle(graph, source, child)
            current = score
            counts[1] += 1


@helper
def swap_parents(
    graph: Graph,
    data: Families,
    classes: Classes,
    inverse_temperature: float,
    child: int,
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    """Metropolis-Hastings that puts an associated variable in the place of a parent."""
    if graph.degree[child] == 0:
        return
    current = family_score(data, child, load_family(data, graph, child, child))
    for _ in range(_SWAPS):
        old = graph.parents[child, below(graph.degree[child], rng)]
        rank = associate(graph, rng)
        new = graph.nearest[child, rank]
        if graph.edge[new, child] or graph.rule[new, child] or graph.rule[old, child]:
            continue
        counts[0] += 1
        count = load_family(data, graph, child, old)
        data.family[count] = new
        score = family_score(data, child, count + 1)
        back = math.log1p(1 / (graph.rank[child, old] + 1)) / math.log1p(1 / (rank + 1))
        prior = log_odds(classes, new, child) - log_odds(classes, old, child)
        gain = inverse_temperature * (score - current) + prior + math.log(back)
        if accept(gain, rng) and not descends(graph, new, child, child):
            toggle(graph, old, child)
            toggle(graph, new, child)
            current = score
            counts[1] += 1
