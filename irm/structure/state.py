"""One chain's state: the kernels' arrays, built from a problem and a snapshot."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irm.chains import Draw
from irm.structure.kernels.arrays import IMPOSSIBLE, Classes, Families, Floats, Graph, Ints
from irm.structure.kernels.reversal import Pool, new_pool
from irm.structure.observations import MISSING
from irm.structure.problem import MAX_TABLE, NOISY_OR_SHAPES, Problem

_POOL_FOR_TABLES, _POOL_FOR_NOISY_OR = 5, 3


@dataclass(eq=False)
class State:
    graph: Graph
    data: Families
    classes: Classes
    pool: Pool
    backgrounds: Floats
    #: The graph after each round of the last sweep, as rows of parents padded with -1.
    graphs: NDArray[np.int16]
    log_likelihood: float = 0.0
    log_prior: float = 0.0


def _as_bits(flags: NDArray[np.bool_]) -> Ints:
    """Each row of flags as 64-bit words."""
    return np.packbits(flags, axis=1, bitorder="little").view("<i8").astype(np.int64)


def random_keys(rng: np.random.Generator, shape: tuple[int, ...]) -> Ints:
    return rng.integers(-(2**63), 2**63, size=shape)


def new_graph(problem: Problem, edge: NDArray[np.bool_]) -> Graph:
    nodes, width = problem.nodes, max(1, min(problem.max_parents, problem.nodes - 1))
    return Graph(
        edge.copy(),
        np.ascontiguousarray(np.argsort(~edge.T, axis=1, kind="stable")[:, :width]),
        edge.sum(axis=0),
        problem.rule,
        problem.nearest,
        np.argsort(problem.nearest, axis=1),
        np.zeros(nodes, dtype=bool),
        np.zeros(nodes, np.int64),
    )


def new_families(
    problem: Problem, codes: NDArray[np.int8], shapes: Floats, tags: Ints, cache: Ints
) -> Families:
    sizes, nodes, rows = problem.observations.sizes, problem.nodes, len(codes)
    columns, unset = np.zeros((2, nodes, 64 * max(1, -(-rows // 64))), np.int8)
    columns[:, :rows], unset[:, :rows] = codes.T, ~problem.observations.intervened.T
    masks = np.concatenate(
        [_as_bits(columns[node] == np.arange(size)[:, None]) for node, size in enumerate(sizes)]
    )
    depth, square = min(problem.max_parents, nodes) + 2, nodes * problem.noisy_or
    return Families(
        noisy_or=problem.noisy_or,
        max_cells=MAX_TABLE,
        codes=columns,
        unset=unset,
        masks=masks,
        first=np.concatenate([[0], np.cumsum(sizes)]),
        natural=_as_bits(unset > 0),
        shapes=shapes.copy(),
        bounds=NOISY_OR_SHAPES if problem.noisy_or else np.array([problem.sample_sizes]),
        tags=tags.copy(),
        cache=cache,
        powers=np.full((square, square), 0.5),
        bonus=np.zeros((square, square)),
        silence=np.zeros(nodes),
        family=np.zeros(nodes + 1, np.int64),
        stack=np.zeros((depth, masks.shape[1]), np.int64),
        cursor=np.zeros(depth, np.int64),
        counts=np.zeros(min((rows + 1) * sizes.max(), MAX_TABLE), np.int64),
        failing=np.zeros(columns.shape[1] * problem.noisy_or),
        chances=np.zeros(columns.shape[1] * problem.noisy_or),
    )


def new_classes(problem: Problem, of: Ints, position: Floats, settings: Floats) -> Classes:
    prior, labels = problem.prior, len(position)
    return Classes(
        prior.can_open,
        prior.kind == "ordered",
        of.copy(),
        np.bincount(of, minlength=labels),
        position.copy(),
        np.full((labels, labels), np.log(0.5)),
        np.full((labels, labels), np.log(0.5)),
        np.append(settings, IMPOSSIBLE),
        prior.size_prior,
        prior.affinity,
        prior.extra,
        np.zeros((labels, labels), np.int64),
        np.zeros((2, labels), np.int64),
        np.zeros(labels),
        np.zeros((2, problem.nodes + 1), np.int64),
    )


def snapshot_of(problem: Problem, state: State) -> Draw:
    return {
        "edge": state.graph.edge.copy(),
        "of": state.classes.of.copy(),
        "position": state.classes.position.copy(),
        "settings": state.classes.settings[:3].copy(),
        "shapes": state.data.shapes.copy(),
        "tags": state.data.tags.copy(),
        "powers": state.data.powers.copy(),
        "backgrounds": state.backgrounds.copy(),
        "filled": state.data.codes.T[np.nonzero(problem.observations.codes == MISSING)],
    }


def state_of(problem: Problem, snapshot: Draw, cache: Ints, rounds: int = 1) -> State:
    codes = problem.observations.codes.copy()
    codes[codes == MISSING] = snapshot["filled"]
    graph = new_graph(problem, snapshot["edge"])
    data = new_families(problem, codes, snapshot["shapes"], snapshot["tags"], cache)
    data.powers[:] = snapshot["powers"]
    return State(
        graph,
        data,
        new_classes(problem, snapshot["of"], snapshot["position"], snapshot["settings"]),
        new_pool(problem.nodes, _POOL_FOR_NOISY_OR if problem.noisy_or else _POOL_FOR_TABLES),
        snapshot["backgrounds"].copy(),
        np.full((rounds, *graph.parents.shape), -1, np.int16),
    )
