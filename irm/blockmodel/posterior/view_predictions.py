"""Predictions of a fit with views or attributes. In each draw, a cell follows its unit's view."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Floats, Ints
from irm.blockmodel.model.likelihoods.common import Forecast
from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.posterior.homophily import homophily_of
from irm.blockmodel.posterior.predictive import (
    MOST_UNSEEN,
    Prediction,
    Query,
    averaged,
    by_draw,
    predict,
)
from irm.blockmodel.posterior.views import seen_by
from irm.blockmodel.sampler.job import Job
from irm.blockmodel.sampler.views.subsets import Subset, Whole
from irm.chains import Draw
from irm.errors import InputError

#: Each relation passes over the draws by itself, so many relations take fewer.
_PASSES, _LEAST_DRAWS = 8000, 100


def predict_cells(
    job: Job,
    draws: Sequence[Draw],
    queries: Sequence[Query],
    newcomers: Mapping[str, pd.DataFrame] | None = None,
) -> list[Prediction]:
    """Of any job. Node numbers past a domain's last are those of its `newcomers`' attributes."""
    if job.sorting is None:
        return predict(job.data, job.layout, draws, queries)
    results = []
    for query in queries:
        parts, order = [], []
        for rows, answers in in_parts(job, draws, query, newcomers):
            parts += averaged(job.data, [_some(query, rows)], zip(answers, strict=True))
            order.append(rows)
        results.append(_in_order(parts, np.concatenate(order).argsort()))
    return results


def in_parts(
    job: Job,
    draws: Sequence[Draw],
    query: Query,
    newcomers: Mapping[str, pd.DataFrame] | None = None,
) -> Iterator[tuple[Ints, Iterator[Prediction]]]:
    """The query's rows that belong to each unit, and what each draw predicts of them."""
    every = np.arange(len(query.cells))
    if job.sorting is None:
        yield every, (answer for (answer,) in by_draw(job.data, job.layout, draws, [query]))
        return
    whole = job.whole
    draws = spaced(draws, max(_LEAST_DRAWS, _PASSES // whole.units.relations))
    relations = np.flatnonzero(whole.units.sources[:, 0] == query.relation)
    if whole.units.sources[relations[0], 1] < 0 or not len(query.cells):
        yield every, _answers(Subset(whole, relations[:1]), draws, query, newcomers or {})
        return
    columns = query.cells[:, -1]
    if columns.min() < 0 or columns.max() >= len(relations):
        raise InputError("In a fit with views each column is a relation, so none can be new.")
    for column, rows in pd.Series(columns).groupby(columns).indices.items():
        own = replace(_some(query, rows), cells=query.cells[rows, :-1])
        yield rows, _answers(Subset(whole, relations[[column]]), draws, own, newcomers or {})


def _some(query: Query, rows: Any) -> Query:
    values = None if query.values is None else query.values[rows]
    return Query(query.relation, query.cells[rows], values)


def _in_order(parts: list[Prediction], order: Ints) -> Prediction:
    lists = {
        field.name: [getattr(part, field.name) for part in parts] for field in fields(parts[0])
    }
    joined = {name: np.concatenate(own)[order] for name, own in lists.items() if own[0] is not None}
    return replace(parts[0], **joined)


def _answers(
    subset: Subset, draws: Sequence[Draw], query: Query, newcomers: Mapping[str, pd.DataFrame]
) -> Iterator[Prediction]:
    """The subset is one relation."""
    unit, domains = subset.whole.units.unit_of[subset.relations], subset.data.relations[0].domains
    seen, query = [seen_by(subset, unit, draw) for draw in draws], replace(query, relation=0)
    if newcomers and len(query.cells):
        rows = query.cells - [len(subset.data.domains[domain]) for domain in domains]
        spans = subset.layout.domains[["first_node", "stop_node"]].tolist()
        by_domain = {
            domain: _Leaning.of(subset.whole, domain, newcomers.get(domain), int(unit[0]))
            for domain in domains
        }
        span_of = dict(zip(subset.data.domains, spans, strict=True))

        def leaning(draw: int, position: int, cells: Ints) -> Floats:
            domain = domains[position]
            classes = seen[draw]["partition"][slice(*span_of[domain])]
            return by_domain[domain].logs(draws[draw], classes, rows[cells, position])

        query = replace(query, cells=_as_unseen(query.cells, rows >= 0, domains), leaning=leaning)
    answers = (answer for (answer,) in by_draw(subset.data, subset.layout, seen, [query]))
    if (homophily := homophily_of(subset, seen)) is None:
        yield from answers
        return
    # A new node's attributes have chosen its class already.
    known = (query.cells >= 0).all(axis=1) & (query.cells[:, 0] != query.cells[:, 1])
    for answer, factors in zip(answers, homophily.factors(query.cells[known], seen), strict=True):
        chance = answer.probability
        chance[known] *= factors / (1 + chance[known] * (factors - 1))
        logs = Forecast.of_links(chance, query.values).log_density
        yield replace(answer, mean=chance, log_density=answer.log_density if logs is None else logs)


def _as_unseen(cells: Any, described: Any, domains: Sequence[str]) -> Any:
    """Of a cell's new nodes, the first is numbered -1, and another one -2."""
    unseen = described | (cells < 0)
    if unseen.sum(axis=1).max() > MOST_UNSEEN:
        raise InputError("At most two nodes in a row may be new.")
    first = unseen.argmax(axis=1)
    same = cells == cells[np.arange(len(cells)), first][:, None]
    same &= np.array(domains) == np.array(domains)[first][:, None]
    return np.where(unseen, np.where(same, -1, -2), cells).astype(np.int32)


@dataclass(frozen=True)
class _Leaning:
    """What a domain's attributes say of the class of a new node, in a unit's view."""

    unit: int
    #: For each fork: its unit and term, its old nodes and their values, and each new node's
    #: value. That is -1 where there is none, as in the last row, which is for any other node.
    forks: list[tuple[int, int, Ints, Any, Ints]]

    @classmethod
    def of(cls, whole: Whole, domain: str, table: pd.DataFrame | None, unit: int) -> "_Leaning":
        forks: list[Any] = []
        for own, tree in enumerate(whole.units.trees, whole.units.relations):
            if tree.domain == domain and table is not None:
                subset = whole.of_units([own])
                pairs = zip(subset.data.relations, tree.relations(table), strict=True)
                for t, (old, new) in zip(subset.terms, pairs, strict=True):
                    values = np.full(len(table) + 1, -1)
                    values[new.networks[0].cells[:, 0]] = new.networks[0].values
                    forks.append(
                        (own, t, old.networks[0].cells[:, 0], old.networks[0].values, values)
                    )
        return cls(unit, forks)

    def logs(self, draw: Draw, classes: Any, rows: Ints) -> Floats:
        """By row and class, the log likelihood of the attributes. The last classes are empty."""
        seats = int(classes.max()) + 1 + MOST_UNSEEN
        distinct, places = np.unique(np.maximum(rows, -1), return_inverse=True)
        logs = np.zeros((len(distinct), seats))
        for unit, t, nodes, old, new in self.forks:
            if draw["view_of"][unit] == draw["view_of"][self.unit]:
                a, b, own = draw["a"][t], draw["b"][t], classes[nodes]
                chance = (a + np.bincount(own, old, seats)) / (
                    a + b + np.bincount(own, None, seats)
                )
                logs += np.log([1 - chance, chance, np.ones(seats)])[new[distinct]]
        return logs[places]
