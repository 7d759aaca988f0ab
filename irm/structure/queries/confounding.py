"""Effects in graphs where a hidden cause would have to be adjusted for.

Its other effects reveal it. So its values are drawn by the chains, and the usual estimate
is made once for each filling, as in multiple imputation.
"""

from dataclasses import dataclass, replace

import numpy as np

from irm.arrays import Bools, Ints
from irm.structure.hidden.completion import with_columns
from irm.structure.hidden.draws import HiddenDraws
from irm.structure.networks.completed import names_in
from irm.structure.networks.network import upstream
from irm.structure.queries.adjustment import Graphs, Plan, plans_of
from irm.structure.queries.estimation import Contrast, Study, estimate
from irm.structure.queries.identification import identify
from irm.structure.queries.question import EffectQuestion
from irm.structure.sampler.state import GraphState

#: So many fillings are wanted, among at most so many states.
_FILLINGS, _STATES = 12, 60
_DRAWS = 400
#: With a larger dispersion, a hidden cause may only stand for what the model lacks.
_MISFIT = 2.0


@dataclass(frozen=True, eq=False)
class Confounding:
    hidden: HiddenDraws
    graphs: Graphs
    question: EffectQuestion

    def _families(self, edge: Bools) -> list[list[int]]:
        """A treatment that an experiment set has no causes."""
        allowed, was_set = self.graphs.allowed, self.question.data.intervened
        cut = {
            n for n in self.question.treatments if not allowed[:, n].any() and was_set[:, n].any()
        }
        return [[] if n in cut else np.flatnonzero(own).tolist() for n, own in enumerate(edge.T)]

    def shares(self, edge: Bools) -> bool:
        """Whether a hidden cause leads both to what is changed and, apart from it, the outcome."""
        families, question = self._families(edge), self.question
        treatments = set(question.treatments)
        ours = upstream(question.changed, families.__getitem__)
        theirs = upstream([question.outcome.node], lambda n: () if n in treatments else families[n])
        return max({*ours} & {*theirs}, default=0) >= len(self.graphs.allowed)

    def needs(self, edge: Bools) -> bool:
        """Whether one must be adjusted for. If a treatment's causes are recorded, they serve."""
        families, unknown = self._families(edge), np.zeros(edge.shape, bool)
        node, treatments = self.question.outcome.node, self.question.treatments
        if all(max(families[one], default=0) < len(self.graphs.allowed) for one in treatments):
            return False
        stages = identify(families, node, unknown, (), (), treatments).stages
        return any(n >= len(self.graphs.allowed) for stage in stages for n in stage.needed)

    @property
    def probability(self) -> float:
        picks = self.graphs.draws.spread(_DRAWS)
        return float(np.mean([self.shares(self.hidden.graph(pick)) for pick in picks]))

    def entangled(self, picks: Ints) -> Bools:
        """Under misfit, a study whose cause is known to come first rests on its covariates."""
        known_first = not self.graphs.allowed[
            self.question.outcome.node, self.question.changed
        ].any()
        if known_first and self.hidden.space.base.likelihood.dispersion > _MISFIT:
            return np.zeros(len(picks), bool)
        return np.array([self.needs(self.hidden.graph(pick)) for pick in picks], bool)

    def estimates(self, rng: np.random.Generator) -> list[tuple[Study, Plan, Contrast]]:
        """From states in which a path leads to the outcome, and a hidden cause is needed."""
        found, question = list[tuple[Study, Plan, Contrast]](), self.question
        # With levels or trends taken out, the chains' rows are not the table's.
        is_whole = self.hidden.space.base.observations.recorded is None
        for state in self.hidden.onward(_STATES * is_whole, rng):
            families = self._families(state.graph.edge)
            causes = upstream([question.outcome.node], families.__getitem__)
            if self.needs(state.graph.edge) and set(causes) & set(question.changed):
                found.append(self._estimate(state, families))
            if len(found) == _FILLINGS:
                break
        return found

    def _estimate(
        self, state: GraphState, families: list[list[int]]
    ) -> tuple[Study, Plan, Contrast]:
        space, names = self.hidden.space, names_in(self.hidden, state.graph.edge)
        data = with_columns(self.question.data, names, space.completion.states)
        columns = space.completion.values(state.data)[-len(names) :].T
        data.codes[:, -len(names) :] = columns if space.completion.states else 0
        if data.numbers is not None and not space.completion.states:
            data.numbers[:, -len(names) :] = columns
        width = max(1, *map(len, families))
        parents = np.array([[own + [-1] * (width - len(own)) for own in families]], np.int16)
        allowed = np.pad(self.graphs.allowed, (0, len(names)), constant_values=True)
        draws = replace(self.graphs.draws, problem=space.problem(len(names)))
        question = replace(self.question, data=data)
        study, (plan,) = plans_of(
            Graphs(draws, parents, allowed), np.zeros(1, int), np.ones(1), question
        )
        return study, plan, estimate(study, plan)
