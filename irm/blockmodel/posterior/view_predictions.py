"""Predictions of a fit with views or attributes. In each draw, a cell follows its unit's view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from irm.arrays import Floats, Ints
from irm.blockmodel.model.likelihoods.common import Forecast
from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.posterior.homophily import homophily_of
from irm.blockmodel.posterior.predictive import MOST_UNSEEN, Prediction, Query, by_draw, predict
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
    whole, results = job.whole, []
    draws = spaced(draws, max(_LEAST_DRAWS, _PASSES // whole.units.relations))
    for query in queries:
        relations = np.flatnonzero(whole.units.sources[:, 0] == query.relation)
        if whole.units.sources[relations[0], 1] < 0 or not len(query.cells):
            results.append(_predict(Subset(whole, relations[:1]), draws, query, newcomers or {}))
            continue
        columns = query.cells[:, -1]
        if columns.min() < 0 or columns.max() >= len(relations):
            raise InputError("In a fit with views each column is a relation, so none can be new.")
        groups, parts = pd.Series(columns).groupby(columns).indices, []
        for column, rows in groups.items():
            values = None if query.values is None else query.values[rows]
            own = Query(0, query.cells[rows, :-1], values)
            parts.append(_predict(Subset(whole, relations[[column]]), draws, own, newcomers or {}))
        results.append(_in_order(parts, np.concatenate(list(groups.values())).argsort()))
    return results


def _in_order(parts: list[Prediction], order: Ints) -> Prediction:
    lists = {
        field.name: [getattr(part, field.name) for part in parts] for field in fields(parts[0])
    }
    joined = {name: np.concatenate(own)[order] for name, own in lists.items() if own[0] is not None}
    return replace(parts[0], **joined)


def _predict(
    subset: Subset, draws: Sequence[Draw], query: Query, newcomers: Mapping[str, pd.DataFrame]
) -> Prediction:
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
    homophily = homophily_of(subset, seen)
    if homophily is None:
        return predict(subset.data, subset.layout, seen, [query])[0]
    # A new node's attributes have chosen its class already.
    known = (query.cells >= 0).all(axis=1) & (query.cells[:, 0] != query.cells[:, 1])
    answers, chance = by_draw(subset.data, subset.layout, seen, [query]), np.zeros(len(known))
    for (answer,), factors in zip(
        answers, homophily.factors(query.cells[known], seen), strict=True
    ):
        own = answer.probability
        own[known] *= factors / (1 + own[known] * (factors - 1))
        chance += own / len(seen)
    logs = Forecast.of_links(chance, query.values).log_density
    return replace(
        answer,
        probability=chance,
        mean=chance,
        log_density=answer.log_density if logs is None else logs,
    )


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
