"""One round of every move, in chunks that let a run be interrupted."""

from collections.abc import Mapping

import numpy as np

from irm.structure.likelihoods.base import Pause as Pause
from irm.structure.problem import Problem
from irm.structure.sampler.kernels import entry, jumps
from irm.structure.sampler.kernels.reseating import stand_in
from irm.structure.sampler.state import GraphState

#: How often a round tries each graph move, as `entry.move_graph` counts: given the classes and
#: block probabilities, and then with the variables reseated.
EFFORT = {
    "edge": 1,
    "swap_parent": 1,
    "trade": 0.5,
    "turn": 0.5,
    "rewire": 2,
    "flip": 1,
    "path": 1,
    "reverse": 0.1,
}
RESEATED_EFFORT = {"flip": 1, "path": 2, "reverse": 0.1}


class Moves:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        codes, prior = problem.observations.codes, problem.prior
        # Children for each kernel call, so that a call takes about 0.1 s or less.
        self.step = max(1, 50_000_000 // ((problem.nodes + 200) * (len(codes) + 200)))
        # Only the class model can move a variable that has several nodes.
        own = (prior.placements.appearances[problem.placement.variable] == 1).any()
        alone = len(prior.placements.graphs) == 1 and not problem.placement.lags
        self.effort = EFFORT | ({} if prior.sorts and own else {"turn": 0})
        # A reseating knows nothing of what the classes say of rates.
        reseats = prior.sorts and alone and prior.rates is None
        self.effort |= {} if prior.known > 1 and own else {"rewire": 0}
        self.reseated_effort = RESEATED_EFFORT if reseats else {}
        self.jumps = prior.binding and own

    def round(
        self,
        state: GraphState,
        rng: np.random.Generator,
        pause: Pause,
        inverse_temperature: float = 1.0,
    ) -> None:
        with state.model.lending(self.problem.system, rng):
            self.move_graph(state, rng, pause, inverse_temperature)
        state.model.move(rng, state.tally)
        self.move_parameters(state, rng, pause)

    def move_graph(
        self, state: GraphState, rng: np.random.Generator, pause: Pause, inverse_temperature: float
    ) -> None:
        with self.problem.likelihood.scoring(state.graph, state.data, rng):
            self.apply(self.effort, False, state, rng, pause, inverse_temperature)
            if self.jumps:
                jumps.jump(state.graph, state.data, state.classes, inverse_temperature, rng)
            # Last, because it leaves the drawn block probabilities stale.
            if self.reseated_effort:
                self.apply(self.reseated_effort, True, state, rng, pause, inverse_temperature)

    def apply(
        self,
        effort: Mapping[str, float],
        reseating: bool,
        state: GraphState,
        rng: np.random.Generator,
        pause: Pause,
        inverse_temperature: float,
    ) -> None:
        nodes, tries = self.problem.nodes, [effort.get(name, 0) for name in entry.GRAPH_MOVES]
        classes = stand_in(state.classes, nodes) if reseating else state.classes
        arrays = state.graph, state.data, classes, state.pool, state.draft, state.model.census
        counts = np.zeros((len(tries), 2), np.int64)
        for start in range(0, nodes, self.step):
            pause()
            span = start, min(start + self.step, nodes)
            entry.move_graph(
                np.array(tries, float), *arrays, reseating, inverse_temperature, span, counts, rng
            )
        for name, (proposed, accepted) in zip(entry.GRAPH_MOVES, counts.tolist(), strict=True):
            if proposed:
                state.tally.add(f"{name}_and_reseat" if reseating else name, proposed, accepted)

    def move_parameters(self, state: GraphState, rng: np.random.Generator, pause: Pause) -> None:
        likelihood = self.problem.likelihood
        likelihood.impute(state.graph, state.data, rng, pause)
        state.log_likelihood = likelihood.update(state.graph, state.data, rng, state.tally)
