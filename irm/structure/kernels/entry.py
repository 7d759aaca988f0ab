"""The two kernels that every run needs. Each move in a kernel of its own would compile the
local score again, so these take a set of flags that says which moves to make."""

import numpy as np

from irm.compiled.jit import kernel
from irm.structure.kernels.arrays import Classes, Families, Floats, Graph
from irm.structure.kernels.classes import (
    draw_blocks,
    split_or_merge,
    update_classes,
    update_settings,
)
from irm.structure.kernels.families import update_sample_size
from irm.structure.kernels.graphs import swap_parents, update_edges
from irm.structure.kernels.reversal import Pool, reverse_edges
from irm.structure.kernels.turning import turn_node

EDGES, SWAP, REVERSE, TURN, SAMPLE_SIZE = 1, 2, 4, 8, 16
GIBBS, SPLIT_MERGE, SETTINGS, BLOCKS = 1, 2, 4, 8


@kernel
def move_graph(
    moves: int,
    graph: Graph,
    data: Families,
    classes: Classes,
    pool: Pool,
    heat: float,
    span: tuple[int, int],
    rng: np.random.Generator,
) -> float:
    """Moves for the variables in `span`. `heat` is the power of the likelihood.

    With SAMPLE_SIZE it returns the log likelihood.
    """
    for node in range(span[0], span[1]):
        if moves & EDGES:
            update_edges(graph, data, classes, heat, node, rng)
        if moves & SWAP:
            swap_parents(graph, data, classes, heat, node, rng)
        if moves & REVERSE:
            reverse_edges(graph, data, classes, pool, heat, node, rng)
        if moves & TURN:
            turn_node(graph, data, classes, heat, node, rng)
    return update_sample_size(data, graph, rng) if moves & SAMPLE_SIZE else 0.0


@kernel
def move_classes(
    moves: int, graph: Graph, classes: Classes, bounds: Floats, rng: np.random.Generator
) -> float:
    """With SETTINGS it returns the log prior."""
    if moves & GIBBS:
        update_classes(graph, classes, rng)
    if moves & SPLIT_MERGE:
        split_or_merge(graph, classes, rng)
    if moves & BLOCKS:
        draw_blocks(graph, classes, rng)
    return update_settings(graph, classes, bounds, rng) if moves & SETTINGS else 0.0
