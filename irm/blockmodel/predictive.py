"""The posterior predictive distribution of any cells, averaged over draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, stdtr, xlogy

from irm.blockmodel.blocks import normal_posterior
from irm.blockmodel.kernels.state import BERNOULLI, EXPOSURE, NORMAL, SUM
from irm.blockmodel.layout import Layout
from irm.blockmodel.partition import Partition
from irm.blockmodel.terms import patterns_of
from irm.chains import Draw
from irm.relations.data import RelationalData

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Query:
    relation: int
    cells: NDArray[np.int32]
    #: Values whose log predictive probability (or density) is wanted.
    values: Floats | None = None


@dataclass(frozen=True)
class Prediction:
    #: That the value is above zero.
    probability: Floats
    mean: Floats
    log_density: Floats


def predict(
    data: RelationalData, layout: Layout, draws: Sequence[Draw], queries: Sequence[Query]
) -> list[Prediction]:
    """A self-link is predicted as zero where the data had none."""
    terms = {(term.relation, term.pattern): t for t, term in enumerate(layout.origins)}
    results, parts = [], []
    for query in queries:
        size = len(query.cells)
        result = Prediction(np.zeros(size), np.zeros(size), np.full(size, -np.inf))
        results.append(result)
        for pattern, rows in patterns_of(data.relations[query.relation].domains, query.cells):
            t = terms.get((query.relation, pattern))
            if t is not None:
                nodes = [query.cells[rows, p].astype(np.intp) for p in layout.origins[t].positions]
                values = None if query.values is None else query.values[rows]
                parts.append((result, rows, t, nodes, values))
    partition = Partition(layout, draws[0]["partition"])
    for draw in draws:
        partition.assign(draw["partition"], draw)
        for result, rows, t, nodes, values in parts:
            probability, mean, log_density = _given(partition, t, nodes, values)
            result.probability[rows] += probability / len(draws)
            result.mean[rows] += mean / len(draws)
            if log_density is not None:
                share = log_density - np.log(len(draws))
                result.log_density[rows] = np.logaddexp(result.log_density[rows], share)
    for query, result in zip(queries, results, strict=True):
        if query.values is not None and data.relations[query.relation].likelihood == "bernoulli":
            chance = np.where(query.values > 0, result.probability, 1 - result.probability)
            result.log_density[:] = np.log(np.maximum(chance, 1e-300))
    return results


def _given(
    partition: Partition, t: int, nodes: list[NDArray[np.intp]], values: Floats | None
) -> tuple[Floats, Floats, Floats | None]:
    origin, term = partition.layout.origins[t], partition.state.terms[t]
    classes = [
        partition.state.classes[partition.nodes_of(d)][own]
        for d, own in zip(origin.domains, nodes, strict=True)
    ]
    if origin.symmetric:
        classes[:2] = np.minimum(*classes[:2]), np.maximum(*classes[:2])
    stats, a, b = partition.block_stats(t), term["a"], term["b"]
    block = np.ravel_multi_index(classes, stats.shape[:-1])
    if origin.kind == NORMAL:
        parameters = [part.take(block) for part in normal_posterior(a, b, stats)]
        return _student(parameters, origin.shift, origin.scale, values)
    shape, exposure = a + stats[..., SUM], np.maximum(stats[..., EXPOSURE], 0.0)
    if origin.kind == BERNOULLI:
        probability = (shape / (a + b + exposure)).take(block)
        return probability, probability, None
    shape, odds = shape.take(block), (1 / (b + exposure)).take(block)
    for position in range(len(nodes) if origin.corrected else 0):
        odds *= partition.weights_at(t, position)[nodes[position]]
    log_zero = -shape * np.log1p(odds)
    probability = -np.expm1(log_zero)
    if origin.latent:
        return probability, probability, None
    if values is None:
        return probability, shape * odds, None
    ways = gammaln(shape + values) - gammaln(shape) - gammaln(values + 1)
    return probability, shape * odds, ways + log_zero + xlogy(values, odds / (1 + odds))


def _student(
    parameters: list[Any], shift: float, scale: float, values: Floats | None
) -> tuple[Floats, Floats, Floats | None]:
    location, weight, shape, rate = parameters
    mean, spread = shift + scale * location, scale * np.sqrt(rate * (1 + 1 / weight) / shape)
    probability = stdtr(2 * shape, mean / spread)
    if values is None:
        return probability, mean, None
    peak = gammaln(shape + 0.5) - gammaln(shape) - np.log(spread * np.sqrt(2 * np.pi * shape))
    tail = (shape + 0.5) * np.log1p(((values - mean) / spread) ** 2 / (2 * shape))
    return probability, mean, peak - tail
