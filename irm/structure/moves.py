"""One round of every move, in chunks that let a run be interrupted."""

import numpy as np

from irm.structure.kernels import entry, jumps
from irm.structure.likelihoods.base import Pause as Pause
from irm.structure.problem import Problem
from irm.structure.state import State


class Moves:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        codes = problem.observations.codes
        # Children for each kernel call, so that a call takes about 0.1 s or less.
        self.step = max(1, 50_000_000 // ((problem.nodes + 200) * (len(codes) + 200)))
        self.graph_moves = entry.EDGES | entry.SWAP | entry.REVERSE
        # Only the class model can move a variable that has several nodes.
        own = (problem.prior.placements.appearances[problem.placement.variable] == 1).any()
        self.graph_moves |= entry.TURN if problem.prior.sorts and own else 0
        self.jumps = problem.prior.binding and own

    def round(
        self, state: State, rng: np.random.Generator, pause: Pause, heat: float = 1.0
    ) -> None:
        with state.model.lending(self.problem.system, rng):
            self.move_graph(state, rng, pause, heat)
        state.model.move(rng, state.tally)
        self.move_parameters(state, rng, pause)

    def move_graph(self, state: State, rng: np.random.Generator, pause: Pause, heat: float) -> None:
        problem, graph, data, classes = self.problem, state.graph, state.data, state.classes
        counts = np.zeros((len(entry.GRAPH_MOVES), 2), np.int64)
        with problem.likelihood.scoring(graph, data, rng):
            for start in range(0, problem.nodes, self.step):
                pause()
                span = start, min(start + self.step, problem.nodes)
                entry.move_graph(
                    self.graph_moves, graph, data, classes, state.pool, heat, span, counts, rng
                )
            if self.jumps:
                jumps.jump(graph, data, classes, heat, rng)
        for name, (proposed, accepted) in zip(entry.GRAPH_MOVES, counts.tolist(), strict=True):
            state.tally.add(name, proposed, accepted)

    def move_parameters(self, state: State, rng: np.random.Generator, pause: Pause) -> None:
        likelihood = self.problem.likelihood
        likelihood.impute(state.graph, state.data, rng, pause)
        state.log_likelihood = likelihood.update(state.graph, state.data, rng, state.tally)
