"""The posterior predictive distribution of any cells, averaged over draws."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, logsumexp, ndtri, softmax

from irm.arrays import Floats, Ints
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.likelihoods.common import Forecast
from irm.blockmodel.model.likelihoods.table import CONJUGATE
from irm.blockmodel.model.terms import patterns_of
from irm.blockmodel.posterior.rating_forecast import forecast_ratings, styles_of
from irm.blockmodel.posterior.weight_forecast import forecast_weights
from irm.blockmodel.sampler.general.partition import Partition
from irm.chains import Draw
from irm.probability.restaurant import pull
from irm.relations.data import RelationalData

#: Nodes that the fit has not seen are numbered -1 and -2.
MOST_UNSEEN = 2
_CHUNK = 2**20


@dataclass(frozen=True)
class Query:
    relation: int
    cells: NDArray[np.int32]
    #: Values whose log predictive probability (or density) is wanted.
    values: Floats | None = None
    #: What else is known of unseen nodes. Given a draw's number, a position and some of the cells:
    #: by cell, a log likelihood for each class and for `MOST_UNSEEN` empty ones.
    leaning: Callable[[int, int, Ints], Floats] | None = None


@dataclass(frozen=True)
class Prediction:
    #: That the value is above zero.
    probability: Floats
    mean: Floats
    log_density: Floats
    #: By cell and category. NaN for a self-link that the model leaves out.
    chances: Floats = field(default_factory=lambda: np.empty((0, 0)))


def predict(
    data: RelationalData, layout: Layout, draws: Sequence[Draw], queries: Sequence[Query]
) -> list[Prediction]:
    return averaged(data, queries, by_draw(data, layout, draws, queries))


def averaged(
    data: RelationalData, queries: Sequence[Query], draws: Iterable[Sequence[Prediction]]
) -> list[Prediction]:
    results, count = [_blank(data, query) for query in queries], 0
    for answers in draws:
        count += 1
        for query, result, answer in zip(queries, results, answers, strict=True):
            result.probability[:] += answer.probability
            result.mean[:] += answer.mean
            result.chances[:] += answer.chances
            if query.values is not None:
                np.logaddexp(result.log_density, answer.log_density, out=result.log_density)
    return [
        Prediction(
            own.probability / count,
            own.mean / count,
            own.log_density - np.log(count),
            own.chances / count,
        )
        for own in results
    ]


def by_draw(
    data: RelationalData, layout: Layout, draws: Sequence[Draw], queries: Sequence[Query]
) -> Iterator[list[Prediction]]:
    """What each draw predicts. A self-link is predicted as zero where the data had none."""
    parts = []
    for number, query in enumerate(queries):
        for pattern, rows in patterns_of(data.relations[query.relation].domains, query.cells):
            terms = [
                t for t, own in enumerate(layout.origins) if own.key == (query.relation, pattern)
            ]
            if not terms:
                continue
            rows = np.arange(len(query.cells))[rows]
            nodes = query.cells[rows][:, layout.origins[terms[0]].positions].astype(np.intp)
            kinds = (1 + MOST_UNSEEN) ** np.arange(nodes.shape[1]) @ -np.minimum(nodes, 0).T
            for kind in np.unique(kinds):
                own = rows[kinds == kind]
                values = None if query.values is None else query.values[own]
                parts.append((number, own, terms, nodes[kinds == kind].T.copy(), values))
    partition = Partition(layout, draws[0]["partition"], draws[0])
    for count, draw in enumerate(draws):
        partition.assign(draw["partition"], draw)
        answers = [_blank(data, query, np.nan) for query in queries]
        for number, rows, terms, nodes, values in parts:
            leaning = queries[number].leaning
            known = leaning and partial(_leaning_of, leaning, count, rows)
            forecast = _given(partition, terms, nodes, values, count, known)
            answers[number].probability[rows] = forecast.probability
            answers[number].mean[rows] = forecast.mean
            if answers[number].chances.size:
                answers[number].chances[rows] = forecast.chances
            if forecast.log_density is not None:
                answers[number].log_density[rows] = forecast.log_density
        yield answers


def _leaning_of(
    leaning: Callable[[int, int, Ints], Floats], draw: int, rows: Ints, position: int, part: slice
) -> Floats:
    return leaning(draw, position, rows[part])


def _blank(data: RelationalData, query: Query, chance: float = 0.0) -> Prediction:
    size = len(query.cells)
    chances = np.full((size, len(data.relations[query.relation].categories)), chance)
    return Prediction(np.zeros(size), np.zeros(size), np.full(size, -np.inf), chances)


def _given(
    partition: Partition,
    terms: list[int],
    nodes: NDArray[np.intp],
    values: Floats | None,
    draw: int,
    leaning: Callable[[int, slice], Floats] | None,
) -> Forecast:
    """`nodes` has a row for each position. The same positions are unseen in all its cells."""
    origin = partition.layout.origins[terms[0]]
    unseen = np.flatnonzero(nodes[:, 0] < 0).tolist()
    weight, classes = np.ones((len(terms), nodes.shape[1])), []
    for position, (d, own) in enumerate(zip(origin.domains, nodes, strict=True)):
        classes.append(partition.state.classes[partition.nodes_of(d)][np.maximum(own, 0)])
        for product, t in zip(weight, terms, strict=True):
            product *= _weights(partition, t, position, own, draw)
    if origin.thresholds:
        weight = styles_of(partition, terms[0], nodes[0], draw)
    if not unseen:
        return _forecast(partition, terms, classes, list(weight), values)
    seats, chances = _seatings(partition, [origin.domains[position] for position in unseen])
    pieces, step = [], max(1, _CHUNK // (len(chances) * (origin.sums + len(origin.thresholds))))
    by_category = []
    for first in range(0, nodes.shape[1], step):
        rows = slice(first, first + step), None
        options = [
            seats[unseen.index(p)] if p in unseen else c[rows] for p, c in enumerate(classes)
        ]
        spread = np.broadcast_arrays(*options, *(product[rows] for product in weight))
        options, weights = list(spread[: len(options)]), list(spread[len(options) :])
        each = _forecast(
            partition, terms, options, weights, None if values is None else values[rows]
        )
        logs = np.zeros_like(each.mean) if each.log_density is None else each.log_density
        odds = np.broadcast_to(chances, logs.shape)
        if leaning is not None:
            said = [
                leaning(origin.positions[p], rows[0])[:, k]
                for p, k in zip(unseen, seats, strict=True)
            ]
            odds = softmax(np.log(chances) + np.sum(said, axis=0), axis=1)
        means = [(part * odds).sum(axis=1) for part in (each.probability, each.mean)]
        pieces.append([*means, logsumexp(logs, 1, odds)])
        if each.chances is not None:
            by_category.append((each.chances * odds[..., None]).sum(axis=1))
    probability, mean, log_density = np.hstack(pieces)
    categories = np.vstack(by_category) if by_category else None
    return Forecast(probability, mean, None if values is None else log_density, categories)


def _weights(
    partition: Partition, t: int, position: int, nodes: NDArray[np.intp], draw: int
) -> Floats | float:
    """An unseen node takes quantiles of the weights' prior, spread evenly over the draws."""
    origin, level = partition.layout.origins[t], (draw + 0.5) * (2 + position**2) ** 0.5 % 1
    if origin.strengths:
        cells = partition.latent_cells[t].cells
        first = cells.first_strength[position] + partition.nodes_of(origin.domains[position]).start
        return np.exp(
            cells.strengths[first + nodes] if nodes[0] >= 0 else cells.spread * ndtri(level)
        )
    if not origin.corrected:
        return 1.0
    if nodes[0] >= 0:
        return partition.weights_at(t, position)[nodes]
    kappa = partition.state.sides["kappa"][partition.state.terms[t]["side"][position]]
    return gammaincinv(kappa, level) / kappa


def _seatings(partition: Partition, domains: list[int]) -> tuple[NDArray[np.intp], Floats]:
    """Every way to seat one new node in each of these domains in turn, and its prior chance."""
    state = partition.state
    rooms = [range(partition.counts[d] + MOST_UNSEEN) for d in domains]
    seats = np.array(list(itertools.product(*rooms))).T
    chances = np.ones(seats.shape[1])
    for turn, d in enumerate(domains):
        earlier, count = seats[:turn][np.equal(domains[:turn], d)], partition.counts[d]
        sizes = state.sizes[d, seats[turn]] + (earlier == seats[turn]).sum(axis=0)
        opens = seats[turn] == count + (earlier >= count).sum(axis=0)
        odds = np.where(opens, state.domains["alpha"][d], np.vectorize(pull)(sizes))
        odds = odds.reshape(*map(len, rooms))
        chances *= (odds / odds.sum(axis=turn, keepdims=True)).ravel()
    return seats[:, chances > 0], chances[chances > 0]


def _forecast(
    partition: Partition,
    terms: list[int],
    classes: list[NDArray[np.intp]],
    weights: list[Floats],
    values: Floats | None,
) -> Forecast:
    """`terms` is one term, or one of links and one of their weights.

    `weights` has the nodes' product for each term or, for ratings, the raters' styles.
    """
    t, weight, linked = terms[-1], weights[-1], None
    if len(terms) > 1:
        linked = _forecast(partition, terms[:1], classes, weights[:1], None).probability
    origin, term = partition.layout.origins[t], partition.state.terms[t]
    if origin.symmetric:
        classes = [np.minimum(*classes[:2]), np.maximum(*classes[:2]), *classes[2:]]
    stats = np.moveaxis(partition.block_stats(t, MOST_UNSEEN)[tuple(classes)], -1, 0)
    np.maximum(stats[0], 0.0, out=stats[0])
    if origin.thresholds:
        return forecast_ratings(partition, t, stats, weights, values)
    if origin.robust:
        return forecast_weights(partition, t, tuple(classes), stats, weight, values, linked)
    likelihood = CONJUGATE[origin.kind]
    if origin.latent:
        return Forecast.of_links(
            likelihood.forecast(origin, term, stats, weight, None).probability, values
        )
    return likelihood.forecast(origin, term, stats, weight, values)
