"""Each block's mean weight given one partition, with zeros counted and wild cells left out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SUM
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.likelihoods import negative_binomial, normal
from irm.blockmodel.posterior.weight_forecast import (
    block_sums,
    grade_factor,
    inlier_mean,
    midpoints,
    unlogged,
)
from irm.blockmodel.sampler.general.partition import Partition
from irm.chains.chain import TypedGenerator

#: Updates of everything but the classes, first to forget the start and then to average over.
_BURN, _STATES = 30, 50
#: Draws of each block's mean, in all. Where blocks are very many they get fewer.
_DRAWS, _MOST_NUMBERS = 4000, 2 * 10**7
_LARGEST_LOG = 50.0


def states_given(layout: Layout, classes: Any) -> Iterator[Partition]:
    """A chain over everything but the classes. Its seed is fixed, so tables never change."""
    partition, rng = Partition(layout, classes), TypedGenerator(np.random.PCG64(0))
    for step in range(-_BURN, _STATES):
        partition.update_hyperparameters(rng)
        if step >= 0:
            yield partition


def block_means(layout: Layout, classes: Any, interval: tuple[float, float]) -> dict[Any, Floats]:
    """By the key of each term of weights: means, low ends and high ends, by position.

    The layout must be of the model without degree correction.
    """
    rng = np.random.default_rng(0)
    found: dict[int, list[tuple[Floats, Floats]]] = {own.term: [] for own in layout.weighted}
    for partition in states_given(layout, classes):
        each = max(1, min(_DRAWS, _MOST_NUMBERS // partition.blocks) // _STATES)
        for t, states in found.items():
            states.append(_given_state(partition, t, each, rng))
    tables = {}
    for t, states in found.items():
        means, draws = zip(*states, strict=True)
        # With no cell to bound it, an average would come from the far tail of the prior.
        ends = np.quantile(np.concatenate(draws), interval, 0)
        tables[layout.origins[t].key] = np.stack([np.median(means, 0), *ends])
    return tables


def _given_state(
    partition: Partition, t: int, draws: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    origins, terms = partition.layout.origins, partition.state.terms
    stats = np.moveaxis(partition.block_stats(t), -1, 0)
    classes: Any = tuple(np.indices(stats.shape[1:]))
    size = draws, *stats.shape[1:]
    mean = inlier_mean(partition, t, classes, stats, 1.0)
    if not origins[t].real:
        factor = grade_factor(partition, t, classes, negative_binomial.excess_mean(terms[t], stats))
        # The factor is a ratio of two sums, whose error a few large counts can dominate.
        given, seen = midpoints(partition, t)
        total, *squares = (
            block_sums(partition, t, classes, own)
            for own in (given, given**2, given * seen, seen**2)
        )
        residual = squares[0] - 2 * factor * squares[1] + factor**2 * squares[2]
        error = np.sqrt(np.maximum(residual, 0.0)) / (total + 0.5)
        drawn = factor * (negative_binomial.draw_means(terms[t], stats, size, rng) + 0.5) - 0.5
        drawn = origins[t].shift + drawn * np.exp(error * rng.standard_normal(size))
    else:
        freedom, _, error = normal.student(terms[t], stats, 0.0)
        noise = rng.standard_t(freedom, size)
        drawn = mean + error * noise
        if origins[t].logged:
            # A mean of skewed values is less sure than their median.
            cells = stats[EXPOSURE] + 1
            squared = block_sums(partition, t, classes, unlogged(partition, t) ** 2)
            spread = (squared / mean**2 + 1) / cells - 1
            error = np.sqrt(np.maximum(error**2, spread / cells))
            drawn = mean * np.exp(np.minimum(error * noise, _LARGEST_LOG))
    if not t or origins[t - 1].key != origins[t].key:
        return mean, drawn
    links = partition.block_stats(t - 1)
    hits = terms["a"][t - 1] + links[..., SUM]
    misses = terms["b"][t - 1] + (links[..., EXPOSURE] - links[..., SUM])
    return mean * hits / (hits + misses), drawn * rng.beta(hits, misses, size)
