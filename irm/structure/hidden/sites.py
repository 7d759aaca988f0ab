"""A chain's state as it would be without one hidden cause, and the states on either side."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.structure.arrays import FORBIDDEN, IMPOSSIBLE
from irm.structure.hidden.completion import ColumnProposal, Hints
from irm.structure.hidden.guide import PRICE, ROWS, Guide, climb, residual_weights
from irm.structure.hidden.space import HiddenSpace
from irm.structure.sampler.state import GraphState, state_of

#: The most passes of a climb over all its changes.
PASSES = 8


@dataclass(frozen=True, eq=False)
class Site:
    """Graphs here have the `kept` nodes, and then the hidden cause if they have it."""

    space: HiddenSpace
    state: GraphState
    cache: Ints
    #: The node of `state` that is left out, or None if a new one is meant.
    node: int | None = None

    @cached_property
    def kept(self) -> Ints:
        nodes = np.arange(len(self.state.graph.edge))
        return nodes[nodes != self.node]

    @cached_property
    def order(self) -> Ints:
        return np.append(self.kept, -1 if self.node is None else self.node)

    @property
    def count(self) -> int:
        """Of the other hidden causes."""
        return len(self.kept) - self.space.base.nodes

    @property
    def edge(self) -> Bools:
        """The state's own graph."""
        own = self.kept if self.node is None else self.order
        return self.state.graph.edge[np.ix_(own, own)]

    @cached_property
    def _columns(self) -> tuple[Any, Any]:
        values = self.space.completion.values(self.state.data)
        if self.node is None:
            return values, None
        place = self.node - len(self.state.graph.edge)
        return np.delete(values, place, axis=0), values[place]

    @property
    def column(self) -> Any:
        """The hidden cause's present values."""
        return self._columns[1]

    @cached_property
    def _hints(self) -> Hints:
        if not self.count and not self.space.base.likelihood.gaps:
            return self.space.hints
        return self.space.completion.hints(self._columns[0])

    @cached_property
    def labels(self) -> tuple[Ints, Floats]:
        """The classes that the hidden cause may join, with a new one as -1, and their chances."""
        prior, of = self.space.problem(self.count + 1).prior, self.state.model.census.of[self.kept]
        weights = np.bincount(of, minlength=prior.known).astype(float)
        weights[np.unique(of[self.space.base.nodes :])] += len(of) / 2
        weights[: prior.known] += 1
        weights[: prior.known] *= prior.affinity[-1, :-1] > IMPOSSIBLE / 2
        weights = np.append(weights, prior.can_open * len(of) / 2)
        labels = np.flatnonzero(weights)
        return np.where(labels == len(weights) - 1, -1, labels), weights[labels] / weights.sum()

    @property
    def label(self) -> int:
        """The hidden cause's present class, as one of `labels`."""
        label = int(self.state.model.census.of[self.node])
        return label if label in self.labels[0] else -1

    def guide(self, plain: Bools, label: int) -> Guide:
        problem, (*_, correlations, rows) = self.space.problem(self.count + 1), self._hints
        rule = problem.rule.copy()
        if problem.prior.binding:
            of = np.append(self.state.model.census.of[self.kept], label)
            rule[problem.prior.extra[0, 0][np.ix_(of, of)] == 0] = FORBIDDEN
        # An edge pays for its parameter, and for being one of the few that a sparse graph has.
        price = np.log(rows) / 2 + np.log(max(self.space.base.nodes / 2, 1.5))
        room = min(problem.max_parents, len(plain))
        return Guide.of(correlations, rule, plain, np.array([rows, price, room, self.space.star]))

    def seeds(self, guide: Guide) -> Floats:
        """By ordered pair, a weight for being two of the hidden cause's effects: an edge, above
        all in a triangle, or a correlation that the graph leaves unexplained."""
        plain, weights = guide.plain[:-1, :-1], residual_weights(guide)
        adjacent = (plain | plain.T).astype(np.float32)
        left = (weights @ self._hints.correlations @ weights.T) ** 2 * guide.settings[ROWS] / 2
        seeds = plain * np.where(adjacent @ adjacent > 0, 1.0, 0.05) + 0.1 / len(plain)
        seeds += np.minimum(left / (guide.settings[PRICE] + 1), 1) ** 3 / 2
        possible = guide.rule[-1, :-1] != FORBIDDEN
        return np.asarray(seeds * np.outer(possible, possible) * (1 - np.eye(len(plain))))

    def proposal(self, guide: Guide, edge: Bools) -> ColumnProposal:
        """For the hidden cause's values in this graph."""
        completion, values = self.space.completion, self._columns[0]
        means, deviations = self._hints[:2]
        weights = climb(guide, edge, np.zeros(0, np.int64), 0)[1]
        slopes = weights[:-1] / deviations
        guess = slopes @ completion.scores(values) - slopes @ means
        guess /= np.sqrt(guess.var() + weights[-1])
        return completion.proposal(self.state.data, values, edge, guess)

    def moved(
        self, edge: Bools, rng: np.random.Generator, label: int = -1, column: Any = None
    ) -> GraphState:
        """The state with this graph and, if it has the hidden cause, that class and column."""
        old, nodes = self.state, self.order[: len(edge)]
        problem = self.space.problem(len(edge) - self.space.base.nodes)
        values = self._columns[0] if column is None else np.vstack([self._columns[0], column])
        census, known = old.model.census, problem.prior.known
        of = np.append(census.of[self.kept], label)[: len(edge)]
        # The classes are numbered afresh, since a smaller problem has room for fewer.
        labels = np.concatenate([np.arange(known), np.setdiff1d(of, np.arange(known))])
        position = rng.random(known + (len(edge) + 1) * problem.prior.can_open)
        position[np.flatnonzero(labels >= 0)] = census.position[labels[labels >= 0]]
        snapshot = {
            "edge": edge,
            "of": (of[:, None] == labels).argmax(axis=1),
            "position": position,
            "settings": census.settings[:3],
            **self.space.completion.snapshot(problem.likelihood, old.data, values, nodes, rng),
            **old.tally.to_snapshot(),
        }
        new = state_of(problem, snapshot, self.cache, len(old.graphs))
        new.model.take_doubts(old.model)
        return new

    def log_weight(self, state: GraphState, around: Bools, rng: np.random.Generator) -> float:
        """The log joint of the chain's state or of a `moved` one, up to the families that are the
        same in both. `around` is a graph whose hidden cause has the others as neighbours."""
        fresh, changed = state is not self.state, around[-1] | around[:, -1]
        changed[-1] = True
        nodes = np.flatnonzero(changed[: len(state.graph.edge)])
        likelihood = self.space.completion.log_weight(
            state, nodes if fresh else self.order[nodes], fresh, rng
        )
        return likelihood + state.model.score(rng) + self.space.log_prior(state.graph.edge)


def grown(guide: Guide, pair: tuple[int, int], wide: bool) -> tuple[Bools, float]:
    """The best graph that a climb finds from these two effects and, if `wide`, from all that are
    joined to both; and its gain."""
    edge, effects = guide.plain.copy(), np.array(pair, np.int64)
    if wide:
        effects = np.append(effects, _joined(guide, pair))
    return edge, climb(guide, edge, effects, PASSES)[0]


def grown_both_ways(guide: Guide, pair: tuple[int, int]) -> list[tuple[Bools, float]]:
    """Narrow, and wide too where that starts from more."""
    widths = (False, True) if len(_joined(guide, pair)) else (False,)
    return [grown(guide, pair, wide) for wide in widths]


def _joined(guide: Guide, pair: tuple[int, int]) -> Ints:
    adjacent = guide.plain[pair, :] | guide.plain[:, pair].T
    return np.flatnonzero(adjacent.all(axis=0) & (guide.rule[-1] != FORBIDDEN))
