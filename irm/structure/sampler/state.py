"""One chain's state: the kernels' arrays, built from a problem and a snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.structure.arrays import Classes, Families, Graph
from irm.structure.problem import Problem
from irm.structure.sampler.class_model import ClassModel
from irm.structure.sampler.kernels.drafts import Draft, new_draft
from irm.structure.sampler.kernels.gains import Gains, new_gains
from irm.structure.sampler.kernels.reinsertion import Blanket, new_blanket
from irm.structure.sampler.kernels.reseating import stand_in
from irm.structure.sampler.kernels.reversal import ParentPool, new_pool
from irm.structure.sampler.members import Member


@dataclass(eq=False)
class GraphState:
    graph: Graph
    data: Families
    #: The prior, and the part of it that graph moves need.
    model: ClassModel
    classes: Classes
    pool: ParentPool
    draft: Draft
    blanket: Blanket
    tally: Tally
    #: The graph after each round of the last sweep, as rows of parents padded with -1.
    graphs: NDArray[np.int16]
    log_likelihood: float = 0.0
    #: The likelihood's `parameters` after each of those rounds.
    parameters: list[Floats] = field(default_factory=list)

    @cached_property
    def stand_in(self) -> Classes:
        return stand_in(len(self.graph.degree))

    @cached_property
    def gains(self) -> Gains:
        return new_gains(len(self.graph.degree))


def new_graph(problem: Problem, edge: Bools) -> Graph:
    nodes, width = problem.nodes, max(1, min(problem.max_parents, problem.nodes - 1))
    return Graph(
        edge.copy(),
        np.ascontiguousarray(np.argsort(~edge.T, axis=1, kind="stable")[:, :width]),
        edge.sum(axis=0),
        problem.rule.copy(),
        problem.nearest,
        np.argsort(problem.nearest, axis=1),
        np.zeros(nodes, dtype=bool),
        np.zeros(nodes, np.int64),
    )


def snapshot_of(problem: Problem, state: GraphState) -> Draw:
    return {
        "edge": state.graph.edge.copy(),
        **state.model.snapshot(),
        **problem.likelihood.snapshot(state.data),
        **state.tally.to_snapshot(),
    }


def states_of(
    problems: Sequence[Problem], snapshots: Sequence[Draw], caches: Sequence[Ints], rounds: int = 1
) -> list[GraphState]:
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
        states.append(
            GraphState(
                graph, data, model, classes, pool, draft, new_blanket(problem.nodes), tally, graphs
            )
        )
    return states


def state_of(problem: Problem, snapshot: Draw, cache: Ints, rounds: int = 1) -> GraphState:
    return states_of([problem], [snapshot], [cache], rounds)[0]
