"""Metropolis-Hastings moves that change many edges for the price of a few local scores.

Each proposal is its own inverse. A move returns the places of the draft that it has changed, or 0.
"""

import math

import numpy as np

from irm.arrays import Ints
from irm.compiled.jit import helper
from irm.compiled.random import accept, below
from irm.structure.arrays import IMPOSSIBLE, Classes, Families, Graph
from irm.structure.priors.classes import membership
from irm.structure.sampler.kernels.drafts import (
    Draft,
    add_parent,
    adopt,
    copy_family,
    likelihood_gain,
    prior_gain,
)
from irm.structure.sampler.kernels.graphs import associate

#: The chance that a path goes on for one more edge.
_GO_ON = 0.65


@helper
def _draft_flip(graph: Graph, draft: Draft, rng: np.random.Generator) -> tuple[int, float]:
    """Reverse an edge. Its ends' other parents are the effect's (1), the cause's (2) or both's
    (3), and two of those three groups change places."""
    effect = below(len(graph.degree), rng)
    if graph.degree[effect] == 0:
        return 0, 0.0
    cause, staying = graph.parents[effect, below(graph.degree[effect], rng)], 1 + below(3, rng)
    draft.nodes[0], draft.nodes[1], draft.degree[0], draft.degree[1] = effect, cause, 0, 0
    add_parent(draft, 1, effect)
    for end in (effect, cause):
        for parent in graph.parents[end, : graph.degree[end]]:
            group = 1 * graph.edge[parent, effect] + 2 * graph.edge[parent, cause]
            if parent != cause and (end == effect or group == 2):
                group = group if group == staying else 6 - group - staying
                for place in range(2):
                    if group >> place & 1:
                        add_parent(draft, place, parent)
    return 2, graph.degree[effect] / draft.degree[1]


@helper
def _draft_path(graph: Graph, draft: Draft, rng: np.random.Generator) -> tuple[int, float]:
    """Walk up from a variable, and reverse every edge among those met."""
    node = draft.nodes[0] = below(len(graph.degree), rng)
    count, ratio = 1, 1.0
    while graph.degree[node] > 0 and (count == 1 or rng.random() < _GO_ON):
        ratio *= graph.degree[node]
        node = draft.nodes[count] = graph.parents[node, below(graph.degree[node], rng)]
        count += 1
    if count == 1:
        return 0, 0.0
    path = draft.nodes[:count]
    for place in range(count):
        draft.degree[place] = 0
        for parent in graph.parents[path[place], : graph.degree[path[place]]]:
            outside = True
            for other in path:
                outside &= other != parent
            if outside:
                add_parent(draft, place, parent)
        for other in path:
            if graph.edge[path[place], other]:
                add_parent(draft, place, other)
        ratio /= draft.degree[place] if place else 1
    # A walk that ends at a root had no choice but to stop.
    ratio *= 1 - _GO_ON if draft.degree[0] else 1.0
    return count, ratio / (1 - _GO_ON if graph.degree[node] else 1.0)


@helper
def flip(
    graph: Graph,
    data: Families,
    classes: Classes,
    draft: Draft,
    inverse_temperature: float,
    whole_path: bool,
    counts: Ints,
    rng: np.random.Generator,
) -> int:
    count, ratio = _draft_path(graph, draft, rng) if whole_path else _draft_flip(graph, draft, rng)
    if count == 0:
        return 0
    counts[0] += 1
    prior = prior_gain(graph, classes, draft, count)
    gain = likelihood_gain(graph, data, draft, count) if prior > IMPOSSIBLE / 2 else -np.inf
    if gain == -np.inf:
        return 0
    gain = inverse_temperature * gain + prior + math.log(ratio)
    return count if accept(gain, rng) and adopt(graph, draft, count) else 0


@helper
def trade(
    graph: Graph,
    data: Families,
    classes: Classes,
    draft: Draft,
    inverse_temperature: float,
    one: int,
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    """Two associated variables exchange their classes and all their edges, so every block keeps
    its links. Near copies of each other can pass in no other way."""
    if len(graph.degree) == 1:
        return
    other, count = graph.nearest[one, associate(graph, rng)], 0
    if len(data.roles) and classes.of[one] != classes.of[other]:
        return  # the scores would change with the classes
    for node in range(len(graph.degree)):
        is_end = node in (one, other)
        if is_end or graph.edge[one, node] != graph.edge[other, node]:
            copy_family(graph, draft, count, one + other - node if is_end else node)
            draft.nodes[count], row = node, draft.parents[count]
            for at in range(draft.degree[count]):
                row[at] = one + other - row[at] if row[at] == one or row[at] == other else row[at]
            count += 1
    first, second = classes.of[one], classes.of[other]
    prior = membership(classes, one, second) - membership(classes, one, first)
    prior += membership(classes, other, first) - membership(classes, other, second)
    counts[0] += 1
    gain = likelihood_gain(graph, data, draft, count)
    if (
        gain > -np.inf
        and accept(inverse_temperature * gain + prior, rng)
        and adopt(graph, draft, count)
    ):
        classes.of[one], classes.of[other] = second, first
        counts[1] += 1
