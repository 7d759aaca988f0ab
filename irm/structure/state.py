"""One chain's state: the kernels' arrays, built from a problem and a snapshot."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.structure.kernels.arrays import IMPOSSIBLE, Classes, Families, Floats, Graph, Ints
from irm.structure.kernels.reversal import Pool, new_pool
from irm.structure.problem import Problem


@dataclass(eq=False)
class State:
    graph: Graph
    data: Families
    classes: Classes
    pool: Pool
    tally: Tally
    #: The graph after each round of the last sweep, as rows of parents padded with -1.
    graphs: NDArray[np.int16]
    log_likelihood: float = 0.0
    log_prior: float = 0.0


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
        **problem.likelihood.snapshot(state.data),
        **state.tally.to_snapshot(),
    }


def state_of(problem: Problem, snapshot: Draw, cache: Ints, rounds: int = 1) -> State:
    graph = new_graph(problem, snapshot["edge"])
    return State(
        graph,
        problem.likelihood.restore(snapshot, cache),
        new_classes(problem, snapshot["of"], snapshot["position"], snapshot["settings"]),
        new_pool(problem.nodes, problem.likelihood.pool_size),
        Tally([snapshot]),
        np.full((rounds, *graph.parents.shape), -1, np.int16),
    )
