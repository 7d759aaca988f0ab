"""The kernel that every run needs. Each move in a kernel of its own would compile the
local score again, so it takes a set of flags that says which moves to make."""

import numpy as np

from irm.compiled.jit import kernel
from irm.structure.kernels.arrays import Classes, Families, Graph, Ints
from irm.structure.kernels.graphs import swap_parents, update_edges
from irm.structure.kernels.reversal import Pool, reverse_edges
from irm.structure.kernels.turning import turn_node

#: The flag of each graph move is 1 << its place here.
GRAPH_MOVES = ("edge", "swap_parent", "reverse", "turn")
EDGES, SWAP, REVERSE, TURN = 1, 2, 4, 8


@kernel
def move_graph(
    moves: int,
    graph: Graph,
    data: Families,
    classes: Classes,
    pool: Pool,
    heat: float,
    span: tuple[int, int],
    counts: Ints,
    rng: np.random.Generator,
) -> None:
    """Moves for the variables in `span`. `heat` is the power of the likelihood.

    Each move adds to its row of `counts` how often it proposed a change, and how often it made one.
    """
    for node in range(span[0], span[1]):
        if moves & EDGES:
            update_edges(graph, data, classes, heat, node, counts[0], rng)
        if moves & SWAP:
            swap_parents(graph, data, classes, heat, node, counts[1], rng)
        if moves & REVERSE:
            reverse_edges(graph, data, classes, pool, heat, node, counts[2], rng)
        if moves & TURN:
            turn_node(graph, data, classes, heat, node, counts[3], rng)
