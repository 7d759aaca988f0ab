"""The sampler over acyclic graphs, classes and parameters, as the chain driver wants it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from irm.arrays import Ints
from irm.chains import Draw, Run, Schedule
from irm.chains.diagnostics import MIN_ESS
from irm.structure.problem import Problem
from irm.structure.sampler.initialisation import find_starts
from irm.structure.sampler.monte_carlo_error import EdgeEstimates
from irm.structure.sampler.moves import Moves, Pause
from irm.structure.sampler.state import GraphState, snapshot_of, state_of

WARMUP, SEGMENT = 10, 25
#: Rounds that are not kept after a change of subsample, while the chain catches up with it.
SETTLING = 2


def edges_agree(run: Run) -> bool:
    return not EdgeEstimates.of(run).disputed


class StructureSampler:
    """A round applies every move once. A sweep is a few rounds, and keeps `rounds` graphs."""

    # Only the edges that point to a later column notice a chain that cannot turn an edge round.
    monitored: tuple[str, ...] = ("log_joint", "edges", "forward_edges", "classes")

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.moves = Moves(problem)
        nodes = problem.nodes
        self.rounds = min(12, max(2, 60 // nodes))
        is_loose = 16 < nodes <= 64 and self.moves.reinsertions * self.moves.looseness() > 1
        #: Rounds for each kept graph. Classes that rest on loose edges take many to move.
        self.spacing = 2 if is_loose else 1
        self.usual_sweeps = (
            400 if is_loose else 800 if nodes <= 16 else 600 if nodes <= 100 else 200
        )
        self.most_sweeps = self.usual_sweeps * (1 if is_loose else 2)

    def default_cap(self, run: Run) -> int:
        """Chains that are on course to converge get the most sweeps. Others get the usual number,
        and half of it once their edges have settled."""
        found = run.diagnostics
        least = min(trace.ess for trace in found.traces.values())
        if least * self.most_sweeps >= MIN_ESS * found.sweeps:
            return self.most_sweeps
        return self.usual_sweeps // (2 if EdgeEstimates.of(run).settled else 1)

    def schedule(
        self, draws: int | None = None, max_sweeps: int | Callable[[Run], int] | None = None
    ) -> Schedule:
        cap = self.default_cap if max_sweeps is None else max_sweeps
        return Schedule(WARMUP, cap, SEGMENT, draws, edges_agree)

    @cached_property
    def cache(self) -> Ints:
        """Local scores, shared by the chains of one process. It never changes a result."""
        return self.problem.likelihood.new_cache()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cache"}

    def start(self, rng: np.random.Generator, pause: Pause) -> GraphState:
        return self.restore(find_starts([self.problem], [self.cache], rng, pause)[0])

    def sweep(self, state: GraphState, rng: np.random.Generator, pause: Pause) -> None:
        graph = state.graph
        places = np.arange(graph.parents.shape[1])
        state.parameters = []
        for _ in range(SETTLING * self.problem.likelihood.resample(state.data, rng)):
            self.moves.round(state, rng, pause)
        for done, kept in enumerate(state.graphs):
            left = (len(state.graphs) - done) * self.spacing
            for step in range(1, self.spacing + 1):
                self.moves.round(state, rng, pause, to_come=left - step)
            kept[:] = np.where(places < graph.degree[:, None], graph.parents, -1)
            state.parameters.append(self.problem.likelihood.parameters(graph, state.data))

    def record(self, state: GraphState) -> Draw:
        return {
            "log_joint": state.log_likelihood + state.model.log_prior,
            "edges": int(state.graph.degree.sum()),
            "forward_edges": np.count_nonzero(np.triu(state.graph.edge)),
            "graphs": state.graphs.copy(),
            "parameters": np.array(state.parameters, np.float32),
            **state.model.record(),
            **self.problem.likelihood.record(state.graph, state.data),
        }

    def snapshot(self, state: GraphState) -> Draw:
        return snapshot_of(self.problem, state)

    def restore(self, snapshot: Draw) -> GraphState:
        return state_of(self.problem, snapshot, self.cache, self.rounds)
