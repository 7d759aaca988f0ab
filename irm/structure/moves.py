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
        self.graph_moves, self.class_moves = (
            entry.EDGES | entry.SWAP | entry.REVERSE,
            entry.SETTINGS,
        )
        if problem.prior.kind not in ("sparse", "uniform"):
            self.graph_moves |= entry.TURN
            self.class_moves |= entry.GIBBS | entry.SPLIT_MERGE * problem.prior.can_open

    def round(
        self, state: State, rng: np.random.Generator, pause: Pause, heat: float = 1.0
    ) -> None:
        self.move_graph(state, rng, pause, heat)
        self.move_classes(state, rng)
        self.move_parameters(state, rng, pause)

    def move_graph(self, state: State, rng: np.random.Generator, pause: Pause, heat: float) -> None:
        problem, graph, data, classes = self.problem, state.graph, state.data, state.classes
        if problem.prior.kind != "uniform":
            entry.move_classes(entry.BLOCKS, graph, classes, problem.prior.bounds, rng)
        counts = np.zeros((len(entry.GRAPH_MOVES), 2), np.int64)
        with problem.likelihood.scoring(graph, data, rng):
            for start in range(0, problem.nodes, self.step):
                pause()
                span = start, min(start + self.step, problem.nodes)
                entry.move_graph(
                    self.graph_moves, graph, data, classes, state.pool, heat, span, counts, rng
                )
            if problem.prior.kind == "written":
                jumps.jump(graph, data, classes, heat, rng)
        for name, (proposed, accepted) in zip(entry.GRAPH_MOVES, counts.tolist(), strict=True):
            state.tally.add(name, proposed, accepted)

    def move_classes(self, state: State, rng: np.random.Generator) -> None:
        prior, graph, classes = self.problem.prior, state.graph, state.classes
        if prior.kind != "uniform":
            state.log_prior = entry.move_classes(
                self.class_moves, graph, classes, prior.bounds, rng
            )

    def move_parameters(self, state: State, rng: np.random.Generator, pause: Pause) -> None:
        likelihood = self.problem.likelihood
        likelihood.impute(state.graph, state.data, rng, pause)
        state.log_likelihood = likelihood.update(state.graph, state.data, rng, state.tally)
