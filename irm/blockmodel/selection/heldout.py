"""Hiding cells from a fit, and scoring its predictions of them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.blockmodel.model.terms import patterns_of
from irm.blockmodel.posterior.predictive import Prediction, Query
from irm.errors import InputError
from irm.relations.data import ObservedNetwork, Relation, RelationalData
from irm.relations.sampling import has_degrees
from irm.relations.summary import held_masks

#: Hidden cells are stored and visited, so on a large network a smaller share is hidden.
MOST_HIDDEN = 2_000_000
#: A trial hides no more of a network's empty cells than this, or than it has links.
MOST_GAPS = 20_000


def hide_cells(
    data: RelationalData, fraction: float, folds: int, rng: np.random.Generator
) -> Iterator[tuple[RelationalData, list[Query]]]:
    """For each fold, the data without a random share of its cells, and those cells.

    Folds do not overlap. Links and non-links are hidden alike, and self-links never.
    """
    if not (0 < fraction < 1 and folds >= 1 and fraction * folds <= 1 + 1e-9):
        raise InputError("The fraction must be between 0 and 1, and at most 1 / folds.")
    pools = [_pool(data, r, network) for r in data.relations for network in r.networks]
    fraction = min(fraction, MOST_HIDDEN / max(1, sum(pools)))
    picks = [
        rng.choice(pool, min(pool, round(pool * fraction * folds)), replace=False) for pool in pools
    ]
    for fold in range(folds):
        parts, relations, queries = (pick[fold::folds] for pick in picks), [], []
        for number, relation in enumerate(data.relations):
            networks = []
            for network in relation.networks:
                rest, cells, values = _hide(data, relation, network, np.sort(next(parts)))
                networks.append(rest)
                queries.append(Query(number, cells, values))
            relations.append(replace(relation, networks=tuple(networks)))
        if not any(len(query.cells) for query in queries):
            raise InputError("There are too few cells to hide any. Raise the fraction.")
        yield replace(data, relations=tuple(relations)), queries


@dataclass(frozen=True)
class HeldOutSplit:
    """Data without a share of its links, and without a smaller share of its empty cells."""

    rest: RelationalData
    queries: list[Query]
    #: By query: the cells that each, if empty, stands for; and by what factor the odds of a link
    #: are higher in the whole than in the rest.
    gap_weights: list[float]
    odds: list[float]

    @property
    def weights(self) -> Floats:
        pairs = zip(self.queries, self.gap_weights, strict=True)
        return np.concatenate([np.where(query.values != 0, 1.0, weight) for query, weight in pairs])

    def losses(self, predictions: list[Prediction]) -> Floats:
        return np.concatenate(
            [
                np.log1p((odds - 1) * answer.probability)
                - np.where(query.values != 0, math.log(odds), 0.0)
                - answer.log_density
                for query, odds, answer in zip(self.queries, self.odds, predictions, strict=True)
            ]
        )


def trials_of(data: RelationalData, folds: int, rng: np.random.Generator) -> Iterator[HeldOutSplit]:
    """Each link of the relations that can be corrected is hidden in one of them."""
    turns = {n: rng.permutation(len(n.cells)) % folds for r in data.relations for n in r.networks}
    for fold in range(folds):
        relations, queries, weights, odds = list(data.relations), [], [], []
        for number, relation in enumerate(data.relations):
            if not has_degrees(relation):
                continue
            networks = []
            for network in relation.networks:
                picked, share = np.flatnonzero(turns[network] == fold), 1 / folds
                if network.unlisted == "zero":
                    pool = _pool(data, relation, network)
                    keys = np.ravel_multi_index(tuple(network.cells.T), _shape(data, relation))
                    most = max(MOST_GAPS, len(keys)) * (2 - relation.directed)
                    share = min(share, most / pool)
                    gaps = rng.choice(pool, round(share * pool), replace=False)
                    picked = np.union1d(keys[picked], gaps[~np.isin(gaps, keys)])
                rest, cells, values = _hide(data, relation, network, picked)
                networks.append(rest)
                queries.append(Query(number, cells, values))
                weights.append(1 / folds / share)
                odds.append((1 - share) / (1 - 1 / folds))
            relations[number] = replace(relation, networks=tuple(networks))
        yield HeldOutSplit(replace(data, relations=tuple(relations)), queries, weights, odds)


def _shape(data: RelationalData, relation: Relation) -> list[int]:
    return [len(data.domains[domain]) for domain in relation.domains]


def _pool(data: RelationalData, relation: Relation, network: ObservedNetwork) -> int:
    if math.prod(_shape(data, relation)) >= 2**63:
        raise InputError(f"Relation {relation.name!r} has too many cells to pick among.")
    return math.prod(_shape(data, relation)) if network.unlisted == "zero" else len(network.cells)


def _hide(
    data: RelationalData, relation: Relation, network: ObservedNetwork, picked: Ints
) -> tuple[ObservedNetwork, NDArray[np.int32], Floats]:
    shape = _shape(data, relation)

    def keys(cells: NDArray[np.int32]) -> NDArray[np.intp]:
        return np.ravel_multi_index(tuple(cells.T), shape)

    if network.unlisted == "missing":
        cells = network.cells[picked]
    else:
        cells = np.stack(np.unravel_index(picked, shape), axis=1).astype(np.int32)
        observed = ~np.isin(picked, keys(network.missing))
        for position, held in enumerate(held_masks(data, relation, network)):
            observed &= held[cells[:, position]]
        cells = cells[observed if relation.directed else observed & (cells[:, 0] <= cells[:, 1])]
    cells = cells[next(patterns_of(relation.domains, cells))[1]]
    _, here, there = np.intersect1d(keys(cells), keys(network.cells), True, return_indices=True)
    values, kept = np.zeros(len(cells)), np.ones(len(network.cells), bool)
    values[here], kept[there] = 1.0 if network.values is None else network.values[there], False
    rest = replace(
        network,
        cells=network.cells[kept],
        values=None if network.values is None else network.values[kept],
        missing=np.vstack([network.missing, cells if network.unlisted == "zero" else cells[:0]]),
    )
    return rest, cells, values


def area_under_curve(scores: Floats, linked: Bools) -> float:
    """The chance that a link outscores a non-link, a tie counting half."""
    links, others = scores[linked], np.sort(scores[~linked])
    if not len(links) or not len(others):
        return math.nan
    below = np.searchsorted(others, links, "left") + np.searchsorted(others, links, "right")
    return float(below.mean() / (2 * len(others)))


def average_precision(scores: Floats, linked: Bools) -> float:
    """The area under the precision-recall curve: the mean precision at each link's score."""
    links, every = np.sort(scores[linked]), np.sort(scores)
    if not 0 < len(links) < len(every):
        return math.nan
    found, guessed = (len(own) - np.searchsorted(own, links, "left") for own in (links, every))
    return float(np.mean(found / guessed))


def measure(queries: list[Query], answers: list[Prediction]) -> dict[str, float]:
    """The log loss of a cell, and two areas. Those are means over yes-or-no questions: whether a
    value is above zero, and whether a cell holds each category.
    """
    questions: dict[tuple[int, int] | None, list[tuple[Floats, Bools]]] = {}
    for query, answer in zip(queries, answers, strict=True):
        assert query.values is not None
        if not answer.chances.size and len(query.values):
            questions.setdefault(None, []).append((answer.probability, query.values > 0))
        for place, chances in enumerate(answer.chances.T):
            own = questions.setdefault((query.relation, place), [])
            own.append((chances, query.values == place))
    pooled = [list(map(np.concatenate, zip(*own, strict=True))) for own in questions.values()]
    logs = np.concatenate([answer.log_density for answer in answers])
    facts = {"cells": len(logs), "log_loss": -float(logs.mean())}
    for name, area in (("auc", area_under_curve), ("auprc", average_precision)):
        areas = [own for own in itertools.starmap(area, pooled) if not math.isnan(own)]
        facts[name] = float(np.mean(areas)) if areas else math.nan
    return facts
