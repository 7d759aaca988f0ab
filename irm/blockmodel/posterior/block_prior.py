"""The posterior density of a term's block prior, given blocks that may each stand for many."""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import Record
from irm.blockmodel.model.likelihoods.table import block_marginal, from_coordinates
from irm.blockmodel.sampler.general.kernels.hyperparameters import prior_of
from irm.compiled.jit import kernel
from irm.compiled.lanes import LANES, load, spread, total
from irm.compiled.slicing import log_normal_prior


def in_lanes(stats: Floats, counts: Floats) -> Floats:
    """A row for each statistic and one for the counts, padded with blocks that count for none."""
    blocks = np.zeros((4, -(-len(counts) // LANES) * LANES))
    blocks[:, : len(counts)] = *stats.T, counts
    return blocks


@kernel
def block_prior_density(terms: Record, blocks: Floats, points: Floats, logs: Floats) -> None:
    """Fill `logs`, at each point's two coordinates. `terms` holds the one term."""
    term, width, zero = terms[0], blocks.shape[1], spread(0.0)
    for p in range(len(points)):
        logs[p] = log_normal_prior(points[p, 0], prior_of(term, 0))
        logs[p] += log_normal_prior(points[p, 1], prior_of(term, 1))
        if logs[p] == -math.inf:
            continue
        a, b = from_coordinates(term["kind"], points[p, 0], points[p, 1])
        empty, sums = block_marginal(term, a, b, zero, zero, zero), zero
        for at in range(0, width, LANES):
            exposure, events = load(blocks, at), load(blocks, at + width)
            own = block_marginal(term, a, b, exposure, events, load(blocks, at + 2 * width))
            sums = sums + load(blocks, at + 3 * width) * (own - empty)
        logs[p] += total(sums)
