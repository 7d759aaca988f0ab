"""The kernel that every run needs. Each move in a kernel of its own would compile the
local score again, so one kernel makes them all, each as often as it is told."""

import numpy as np

from irm.arrays import Floats, Ints
from irm.compiled.jit import kernel
from irm.structure.arrays import Classes, Families, Graph
from irm.structure.priors.classes import Census
from irm.structure.sampler.kernels.drafts import Draft, copy_family, differs
from irm.structure.sampler.kernels.flips import flip, trade
from irm.structure.sampler.kernels.gains import Gains
from irm.structure.sampler.kernels.graphs import adjacent, swap_parents, update_edges
from irm.structure.sampler.kernels.reinsertion import Blanket, reinsert
from irm.structure.sampler.kernels.reseating import reseat, take_census
from irm.structure.sampler.kernels.reversal import ParentPool, reverse_edge

GRAPH_MOVES = ("reinsert", "edge", "swap_parent", "trade", "flip", "path", "reverse")
REINSERT, EDGE, SWAP_PARENT, TRADE, FLIP, PATH, REVERSE = range(len(GRAPH_MOVES))


@kernel
def move_graph(
    effort: Floats,
    graph: Graph,
    data: Families,
    classes: Classes,
    pool: ParentPool,
    draft: Draft,
    blanket: Blanket,
    gains: Gains,
    census: Census,
    reseating: bool,
    inverse_temperature: float,
    span: tuple[int, int],
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    """Moves for the variables in `span`. `inverse_temperature` is the power of the likelihood.

    By move, `effort` is the mean number of tries for a variable or, for REVERSE, the share of the
    edges. A row of `counts` gains how often it proposed a change, and how often it made one.
    With `reseating`, `classes` is the stand-in, and only the moves from FLIP on may be made.
    """
    tries = int(effort[REINSERT] * (span[1] - span[0]) + rng.random())
    reinsert(
        graph, data, classes, blanket, gains, inverse_temperature, tries, counts[REINSERT], rng
    )
    top = take_census(graph, census) if reseating else 0
    for node in range(span[0], span[1]):
        for move in range(EDGE, len(effort)):
            tries = node if move == REVERSE else int(effort[move] + rng.random())
            tally = counts[move]
            for other in range(tries if effort[move] else 0):
                changed = 0
                if move == EDGE:
                    update_edges(graph, data, classes, inverse_temperature, node, tally, rng)
                elif move == SWAP_PARENT:
                    swap_parents(graph, data, classes, inverse_temperature, node, tally, rng)
                elif move == TRADE:
                    trade(graph, data, classes, draft, inverse_temperature, node, tally, rng)
                elif move != REVERSE:
                    changed = flip(
                        graph, data, classes, draft, inverse_temperature, move == PATH, tally, rng
                    )
                elif adjacent(graph, node, other) and rng.random() < effort[move]:
                    copy_family(graph, draft, 0, node)
                    copy_family(graph, draft, 1, other)
                    reverse_edge(graph, data, classes, pool, inverse_temperature, node, other, rng)
                    changed = 2 * differs(graph, draft, 2)
                    tally[0] += 1
                kept = changed > 0
                if kept and reseating:
                    kept, top = reseat(graph, classes, census, draft, changed, top, rng)
                tally[1] += kept
