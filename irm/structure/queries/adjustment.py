"""From the posterior's graphs to the few plans of adjustment that stand for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.errors import InputError
from irm.structure.arrays import FORBIDDEN
from irm.structure.data.levels import centred, features, residuals, unexplained
from irm.structure.data.observations import MISSING
from irm.structure.networks.draws import Draws
from irm.structure.queries.estimation import Study
from irm.structure.queries.identification import Nodes, Stage, Strategy, identify
from irm.structure.queries.question import EffectQuestion

#: A strategy for each arm.
Plan = tuple[Strategy, ...]
#: A covariate that fewer graphs call for is left out.
_NOTABLE = 0.025
#: Optional covariates may leave no less than this of the treatment's own variance. Beyond that
#: they are instruments, which would only widen the interval. A series' own past nearly always is.
_LEAST_LEFT, _LEAST_LEFT_IN_TIME = 0.4, 0.8
_MOST_OPTIONAL, _ROWS_FOR_EACH = 25, 10


@dataclass(frozen=True, eq=False)
class Graphs:
    """The draws over the question's nodes. A time series' are repeated at every step."""

    draws: Draws
    #: By draw and child, its parents, padded with -1.
    parents: NDArray[np.int16]
    #: By source and target, whether what was known allows the edge.
    allowed: Bools

    @classmethod
    def of(cls, draws: Draws, question: EffectQuestion) -> "Graphs":
        nodes, rule = len(question.data.names), draws.problem.rule
        count, allowed = len(rule) // (question.lags + 1), np.zeros((nodes, nodes), bool)
        for start in range(0, nodes, count):
            edges = rule[: nodes - start, :count] != FORBIDDEN
            allowed[start : start + len(rule), start : start + count] = edges
        graphs = cls(draws, draws.unrolled(nodes), allowed)
        for node in question.choosers:
            # To choose rows by a variable is to say that it came first.
            after = graphs.leads(question.treatments, node)
            if graphs.probability(after) > 0.9:
                raise InputError(
                    f"{question.data.names[node]} is itself affected by what is set, so the rows "
                    "that it chooses cannot be compared. Choose by something that came before."
                )
            weights = graphs.draws.weights * ~after
            graphs = replace(graphs, draws=replace(draws, weights=weights / weights.sum()))
        return graphs

    def leads(self, nodes: Sequence[int], target: int) -> Bools:
        """By draw, whether a path leads from one of the nodes to the target."""
        found = np.zeros((len(self.parents), len(self.allowed) + 1), bool)
        newest = found.copy()
        newest[:, target] = True
        while newest[:, :-1].any():
            draws, children = np.nonzero(newest[:, :-1])
            newest[:] = False
            newest[draws[:, None], self.parents[draws, children]] = True
            newest &= ~found
            found |= newest
        return np.asarray(found[:, nodes].any(axis=1))

    def probability(self, which: Bools) -> float:
        return min(1.0, round(float(self.draws.weights @ which), 12))

    def cut(self, nodes: Sequence[int]) -> "Graphs":
        """As in an experiment that sets these nodes."""
        parents, allowed = self.parents.copy(), self.allowed.copy()
        parents[:, nodes], allowed[:, nodes] = -1, False
        return Graphs(self.draws, parents, allowed)

    def reachable(self, nodes: Sequence[int]) -> Bools:
        """These nodes, and those to which some allowed path leads from them."""
        found = np.isin(np.arange(len(self.allowed)), nodes)
        while (more := self.allowed[found].any(axis=0) & ~found).any():
            found |= more
        return found


def plans_of(
    graphs: Graphs, picks: Ints, weights: Floats, question: EffectQuestion
) -> tuple[Study, list[Plan]]:
    """A plan for each pick. All adjust for the same covariates where their graphs allow it."""
    study, target, nodes = _study(question), question.outcome.node, len(graphs.allowed)
    data, treatments = study.data, question.treatments
    lag = np.arange(nodes) // (graphs.draws.problem.nodes // (question.lags + 1))
    before = (graphs.allowed & ~graphs.allowed.T) | (lag[:, None] > lag)
    # What is known to come first is adjusted for even if no graph says that it matters.
    earlier = before[:, treatments].any(axis=1) | ~graphs.reachable(treatments)
    earlier &= lag <= lag[treatments].max() + question.lags
    if data is not question.data:  # whatever varies within a unit came after the unit's treatment
        later = (lag > 0) | [not question.data.is_fixed(node) for node in range(nodes)]
        before[treatments] |= later
        earlier &= ~later
    # The oldest steps have causes that lie further back than the graph.
    tied = np.flatnonzero(lag > lag.max() - question.lags).tolist()
    distinct, which = np.unique(graphs.parents[picks], axis=0, return_inverse=True)
    families = [[[p for p in row if p >= 0] for row in graph] for graph in distinct.tolist()]

    def plans(candidates: Nodes) -> Iterator[Plan]:
        for graph in families:
            of = cache(partial(identify, graph, target, before, tied, candidates))
            yield tuple(of(frozenset(arm)) for arm in question.arms)

    needed, wanted = np.zeros(nodes), np.zeros(nodes)
    shares = np.bincount(which, weights) / (weights.sum() or 1)
    for graph, plan, share in zip(families, plans(Nodes()), shares, strict=True):
        needed[list({n for one in plan for stage in one.stages for n in stage.needed})] += share
        wanted[list(covariates_of(plan).union(*(graph[node] for node in treatments)))] += share
    pool = _nodes((wanted >= _NOTABLE) | earlier) - {target, *treatments}
    pool -= {
        node for node in question.choosers if len(np.unique(data.column(node)[study.rows])) < 2
    }
    ranking = sorted(pool, key=lambda node: (-needed[node] - wanted[node], node))
    study = replace(study, ranking=ranking, sure=[node for node in ranking if needed[node] > 0.5])
    cheap, was_set = _affordable(study, treatments), _nodes(data.intervened.any(axis=0))
    # Whether a covariate is needed matters only if it has gaps, or would not be taken anyway.
    whole = _nodes((data.codes != MISSING).all(axis=0))
    strict = (pool & _nodes(needed >= _NOTABLE)) - (cheap & whole)

    def simplified(strategy: Strategy) -> Strategy:
        stages = tuple(
            Stage(
                s.treatments,
                s.needed & strict,
                (s.needed | s.optional) & cheap - (s.needed & strict),
            )
            for s in strategy.stages
        )
        return Strategy(stages, strategy.mechanisms & was_set, strategy.background & was_set)

    found = [tuple(map(simplified, plan)) for plan in plans(cheap)]
    return study, [found[number] for number in which]


def covariates_of(plan: Plan) -> Nodes:
    return Nodes(n for one in plan for stage in one.stages for n in stage.needed | stage.optional)


def _nodes(which: Bools | np.bool_) -> Nodes:
    return Nodes(np.flatnonzero(which).tolist())


def _study(question: EffectQuestion) -> Study:
    """Where whole units are treated, each unit is one row, with its mean outcome."""
    data, node, worth = question.data, question.outcome.node, question.outcome.worth
    outcome = data.column(node) if worth is None else np.r_[worth, np.nan][data.codes[:, node]]
    rows, target = question.rows, question.target
    if data.is_grouped and all(map(data.is_fixed, question.treatments)):
        seen = np.flatnonzero(rows & ~np.isnan(outcome))
        _, first, units = np.unique(np.asarray(data.units)[seen], True, True)
        outcome, first = np.bincount(units, outcome[seen]) / np.bincount(units), seen[first]
        data, rows, target = data.only(first), rows[first], target[first]
    return Study(data, question.lags, question.arms, question.labels, node, outcome, rows, target)


def _affordable(study: Study, treatments: list[int]) -> Nodes:
    """The sure covariates, and then as many others as leave enough of each treatment's variance."""
    data, kept = study.data, list(study.sure)
    rows = np.flatnonzero(study.rows & (data.codes[:, treatments] != MISSING).all(axis=1))
    room, rows = (
        len(kept) + min(_MOST_OPTIONAL, len(rows) // _ROWS_FOR_EACH),
        rows[:: 1 + len(rows) // 3000],
    )

    @cache
    def columns(node: int) -> Floats:
        return centred(residuals(data, features(data, node))[rows])

    def left(nodes: list[int]) -> Floats:
        own = np.hstack([columns(node) for node in treatments])
        return (unexplained(own, np.hstack([own[:, :0], *map(columns, nodes)]))[0] ** 2).sum(axis=0)

    least = (_LEAST_LEFT_IN_TIME if study.lags else _LEAST_LEFT) * left(kept)
    for node in study.ranking[: 2 * room]:
        varies = len(kept) < room and columns(node).any()
        if node not in kept and varies and (left([*kept, node]) >= least).all():
            kept.append(node)
    return Nodes(kept)
