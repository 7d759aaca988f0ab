"""One round of every move, in chunks that let a run be interrupted."""

from collections.abc import Callable

import numpy as np

from irm.structure.kernels import classes as class_moves
from irm.structure.kernels import families, graphs, jumps, missing, powers, reversal, turning
from irm.structure.observations import MISSING
from irm.structure.problem import NOISY_OR_SHAPES, Problem
from irm.structure.state import State, random_keys

Pause = Callable[[], None]
Move = Callable[..., None]


class Moves:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        codes = problem.observations.codes
        self.gaps = [np.flatnonzero(column == MISSING) for column in codes.T]
        # Children for each kernel call, so that a call takes about 0.1 s or less.
        self.step = max(1, 50_000_000 // ((problem.nodes + 200) * (len(codes) + 200)))

    def round(
        self, state: State, rng: np.random.Generator, pause: Pause, heat: float = 1.0
    ) -> None:
        self.move_graph(state, rng, pause, heat)
        self.move_classes(state, rng)
        self.move_parameters(state, rng, pause)

    def graph_moves(self, state: State) -> list[Move]:
        classed = self.problem.prior.kind not in ("sparse", "uniform")
        return [
            graphs.update_edges,
            graphs.swap_parents,
            lambda *arguments: reversal.reverse_edges(*arguments, state.pool),
            *[turning.turn_nodes] * classed,
        ]

    def move_graph(self, state: State, rng: np.random.Generator, pause: Pause, heat: float) -> None:
        problem, graph, data, classes = self.problem, state.graph, state.data, state.classes
        if problem.prior.kind != "uniform":
            class_moves.draw_blocks(graph, classes, rng)
        if problem.noisy_or:
            powers.open_powers(graph, data, state.backgrounds, problem.likely_powers, rng)
        try:
            for move in self.graph_moves(state):
                for start in range(0, problem.nodes, self.step):
                    pause()
                    stop = min(start + self.step, problem.nodes)
                    move(graph, data, classes, heat, start, stop, rng)
            if problem.prior.kind == "written":
                jumps.jump(graph, data, classes, heat, rng)
        finally:
            if problem.noisy_or:
                powers.close_powers(graph, data, state.backgrounds)

    def move_classes(self, state: State, rng: np.random.Generator) -> None:
        prior, graph, classes = self.problem.prior, state.graph, state.classes
        if prior.kind == "uniform":
            return
        if prior.kind != "sparse":
            class_moves.update_classes(graph, classes, rng)
        if prior.can_open:
            class_moves.split_or_merge(graph, classes, rng)
        state.log_prior = class_moves.update_settings(graph, classes, prior.bounds, rng)

    def move_parameters(self, state: State, rng: np.random.Generator, pause: Pause) -> None:
        graph, data, backgrounds = state.graph, state.data, state.backgrounds
        for node, rows in enumerate(self.gaps):
            if len(rows):
                pause()
                missing.impute(graph, data, backgrounds, state.codes, node, rows, rng)
                data.tags[:, node] = random_keys(rng, (2,))  # its cached scores are stale
        if self.problem.noisy_or:
            fit = powers.update_powers(graph, data, backgrounds, NOISY_OR_SHAPES, rng)
        else:
            low, high = self.problem.sample_sizes
            size = data.shapes[0] * (2.0 if rng.random() < 0.5 else 0.5)
            size = size if low <= size <= high else data.shapes[0]
            fit = families.update_sample_size(data, graph, size, rng)
        state.log_likelihood = fit
