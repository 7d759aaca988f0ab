"""Blocks' marginal likelihoods, at many values of their prior's hyperparameters."""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import Record
from irm.blockmodel.model.likelihoods.table import block_marginal, from_coordinates
from irm.blockmodel.sampler.general.kernels.hyperparameters import prior_of
from irm.compiled.jit import helper, kernel
from irm.compiled.lanes import LANES, load, spread, store, total
from irm.compiled.slicing import log_normal_prior


def in_lanes(stats: Floats) -> Floats:
    """A row for each statistic, padded with empty blocks, of which the last lanes are full."""
    blocks = np.zeros((stats.shape[1], (-(-len(stats) // LANES) + 1) * LANES))
    blocks[:, : len(stats)] = stats.T
    return blocks


@helper
def _marginals(term: Record, blocks: Floats, logs: Floats) -> None:
    empty = spread(0.0)
    for at in range(len(logs) - LANES, -1, -LANES):
        own = block_marginal(term, (blocks, at, 1.0))
        if at == len(logs) - LANES:
            empty = own
        store(logs, at, own - empty)


@kernel
def block_marginals(terms: Record, blocks: Floats, logs: Floats) -> None:
    """Fill `logs`, by term and block."""
    for t in range(len(terms)):
        _marginals(terms[t], blocks, logs[t])


@kernel
def block_prior_density(
    terms: Record, blocks: Floats, counts: Floats, points: Floats, logs: Floats
) -> None:
    """Fill `logs`, at each point's two coordinates. Each block stands for `counts[0]`.

    `terms` holds the one term. It is overwritten, as is the second row of `counts`.
    """
    term = terms[0]
    for p in range(len(points)):
        logs[p] = log_normal_prior(points[p, 0], prior_of(term, 0))
        logs[p] += log_normal_prior(points[p, 1], prior_of(term, 1))
        if logs[p] == -math.inf:
            continue
        term["a"], term["b"] = from_coordinates(term["kind"], points[p, 0], points[p, 1])
        _marginals(term, blocks, counts[1])
        sums = spread(0.0)
        for at in range(0, counts.shape[1], LANES):
            sums = sums + load(counts[0], at) * load(counts[1], at)
        logs[p] += total(sums)
