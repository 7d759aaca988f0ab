"""One chain's state: the kernels' arrays, built from a problem and a snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.structure.class_model import ClassModel
from irm.structure.kernels.arrays import Classes, Families, Floats, Graph, Ints
from irm.structure.kernels.drafts import Draft, new_draft
from irm.structure.kernels.reversal import Pool, new_pool
from irm.structure.members import Member
from irm.structure.problem import Problem


@dataclass(eq=False)
class State:
    graph: Graph
    data: Families
    #: The prior, and the part of it that graph moves need.
    model: ClassModel
    classes: Classes
    pool: Pool
    draft: Draft
    tally: Tally
    #: The graph after each round of the last sweep, as rows of parents padded with -1.
    graphs: NDArray[np.int16]
    log_likelihood: float = 0.0
    #: The likelihood's `parameters` after each of those rounds.
    parameters: list[Floats] = field(default_factory=list)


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


def snapshot_of(problem: Problem, state: State) -> Draw:
    return {
        "edge": state.graph.edge.copy(),
        **state.model.snapshot(),
        **problem.likelihood.snapshot(state.data),
        **state.tally.to_snapshot(),
    }


def states_of(
    problems: Sequence[Problem], snapshots: Sequence[Draw], caches: Sequence[Ints], rounds: int = 1
) -> list[State]:
    """All the systems that share a prior, in their order."""
    model, states = ClassModel(problems[0].prior, snapshots[0]), []
    for problem, snapshot, cache in zip(problems, snapshots, caches, strict=True):
        graph = new_graph(problem, snapshot["edge"])
        data = problem.likelihood.restore(snapshot, cache)
        data = model.rates.equip(data, problem.placement) if model.rates else data
        classes = model.join(Member(problem.placement, problem.likelihood, graph, data))
        pool = new_pool(problem.nodes, problem.likelihood.pool_size)
        graphs = np.full((rounds, *graph.parents.shape), -1, np.int16)
        draft, tally = new_draft(problem.nodes), Tally([snapshot])
        states.append(State(graph, data, model, classes, pool, draft, tally, graphs))
    return states


def state_of(problem: Problem, snapshot: Draw, cache: Ints, rounds: int = 1) -> State:
    return states_of([problem], [snapshot], [cache], rounds)[0]
