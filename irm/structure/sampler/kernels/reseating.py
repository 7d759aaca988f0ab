"""Lets a graph move escape the classes that have formed around the present graph.

The move is made under a stand-in prior with no classes, and then judged again (delayed
acceptance, Christen and Fox 2005) under the real one, with the block probabilities integrated
out. The variables that it touched leave their classes, and are seated afresh one by one. The
Hastings ratio is then that of the seatings' normalisers, so their old classes do not hold them.
"""

import numpy as np

from irm.compiled.jit import helper
from irm.compiled.random import accept, choose
from irm.structure.arrays import Classes, Graph
from irm.structure.priors.classes import Census, lift, put, recount, weigh_classes
from irm.structure.sampler.kernels.drafts import Draft, exchange, prior_gain


def stand_in(nodes: int) -> Classes:
    """One class, in which a variable expects about one parent."""
    return Classes(
        of=np.zeros(nodes, np.int64),
        size=np.array([nodes]),
        link=np.full((1, 1), -np.log(nodes / 2)),
        gap=np.zeros((1, 1)),
        settings=np.ones(4),
        size_prior=np.zeros((1, nodes + 1)),
        affinity=np.zeros((nodes, 1)),
        weights=np.zeros(1),
    )


@helper
def _read_parents(graph: Graph, census: Census, node: int) -> None:
    nodes = len(graph.degree)
    for source in range(nodes):
        census.edge[source * nodes + node] = graph.edge[source, node]


@helper
def take_census(graph: Graph, census: Census) -> int:
    """The census must be of this graph alone. Returns a bound on the labels in use."""
    for node in range(len(graph.degree)):
        _read_parents(graph, census, node)
    return recount(census)


@helper
def reseat(
    graph: Graph,
    plain: Classes,
    census: Census,
    draft: Draft,
    count: int,
    top: int,
    rng: np.random.Generator,
) -> tuple[bool, int]:
    """Keep or undo a move whose old parents are in the draft. Returns which, and the new `top`."""
    # The way back may list the variables in the opposite order.
    nodes = draft.nodes[:count][:: 1 if rng.random() < 0.5 else -1]
    gain = prior_gain(graph, plain, draft, count)
    for place in range(count):
        draft.labels[place] = census.of[nodes[place]]
        draft.positions[place] = census.position[draft.labels[place]]
    for step in range(2 * count):
        for node in nodes[: count * (step == count)]:
            _read_parents(graph, census, node)
        node = nodes[count - 1 - step if step < count else step - count]
        total, top = weigh_classes(census, node, top, rng)
        gain += -total if step < count else total
        if step >= count:
            put(census, node, choose(census.weights, top, rng), 1, top)
    if accept(gain, rng):
        return True, top
    exchange(graph, draft, count)
    for node in nodes:
        lift(census, node, top)
    for node in nodes:
        _read_parents(graph, census, node)
    for place in range(count):
        lift(census, nodes[place], top)
        put(census, nodes[place], draft.labels[place], 1, top)
        census.position[draft.labels[place]] = draft.positions[place]
    return False, top
