"""One round of every move, in chunks that let a run be interrupted."""

from collections.abc import Mapping

import numpy as np

from irm.structure.likelihoods.base import Pause as Pause
from irm.structure.problem import Problem
from irm.structure.sampler.kernels import entry
from irm.structure.sampler.state import GraphState

#: How often a round tries each graph move, as `entry.move_graph` counts: given the classes and
#: block probabilities, and then with the variables reseated.
EFFORT = {"edge": 1, "swap_parent": 1, "trade": 0.5, "flip": 1, "path": 1, "reverse": 0.1}
RESEATED_EFFORT = {"flip": 1, "path": 2, "reverse": 0.1}
#: A schema settles most directions, so its rounds spend their time on reinsertions instead.
UNDER_A_SCHEMA = {"trade": 0.2, "reverse": 0.03}


class Moves:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        codes, prior = problem.observations.codes, problem.prior
        # Children for each kernel call, so that a call takes about 0.1 s or less.
        self.step = max(1, 50_000_000 // ((problem.nodes + 200) * (len(codes) + 200)))
        alone = len(prior.placements.graphs) == 1 and not problem.placement.lags
        self.effort = EFFORT | (UNDER_A_SCHEMA if prior.schema_classes else {})
        reseats = prior.sorts and alone and not prior.schema_classes
        #: Under a schema, reinsertion moves the classes, and Gibbs adds little at a high price.
        self.class_period = 4 if alone and prior.schema_classes else 1
        self.reseated_effort = RESEATED_EFFORT if reseats else {}
        self.effort |= dict.fromkeys(self.reseated_effort, 0)
        # Only the class model can move a variable that has several nodes.
        own = (prior.placements.appearances[problem.placement.variable] == 1).any()
        #: Tries for each variable, while edges are loose. One costs a few scores for each other.
        self.reinsertions = float(prior.sorts and own) * min(1, 100 / problem.nodes)
        self.reinsertions *= np.clip((80 / problem.nodes) ** 2, 1, 4)

    def looseness(self, inverse_temperature: float = 1.0) -> float:
        """With many rows for each variable the edges are firm, and summing gains little."""
        likelihood = self.problem.likelihood
        rows = len(likelihood.observations.codes) * inverse_temperature / likelihood.dispersion
        return max(0.1, min(1.0, 2 * (max(self.problem.nodes, 30) / max(rows, 1)) ** 2))

    def round(
        self,
        state: GraphState,
        rng: np.random.Generator,
        pause: Pause,
        inverse_temperature: float = 1.0,
        to_come: int = 0,
    ) -> None:
        """`to_come` counts the rounds before the state is next looked at."""
        with state.model.lending(self.problem.system, rng):
            self.move_graph(state, rng, pause, inverse_temperature)
        state.model.move(rng, state.tally, to_come % self.class_period > 0)
        self.move_parameters(state, rng, pause)

    def move_graph(
        self, state: GraphState, rng: np.random.Generator, pause: Pause, inverse_temperature: float
    ) -> None:
        with self.problem.likelihood.scoring(state.graph, state.data, rng):
            # Where the edges are firm, reseating does the same work for less.
            share = self.looseness(inverse_temperature) ** (2 if self.reseated_effort else 1)
            effort = {"reinsert": self.reinsertions * share}
            self.apply(effort | self.effort, False, state, rng, pause, inverse_temperature)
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
        classes = state.stand_in if reseating else state.classes
        arrays = (
            state.graph,
            state.data,
            classes,
            state.pool,
            state.draft,
            state.blanket,
            state.gains,
            state.model.census,
        )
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
