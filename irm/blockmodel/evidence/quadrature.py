"""Integrating the hyperparameters out, on grids."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import gammaln, logsumexp

from irm.blockmodel.kernels.hyperparameters import (
    ALPHA_PRIOR,
    CUT_OFF,
    block_prior,
    from_coordinates,
)
from irm.blockmodel.kernels.likelihoods import block_marginal
from irm.blockmodel.kernels.state import Floats, Record

_POINTS = 48
_NEGLIGIBLE = 20.0
_CHUNK = 512


def _grid(
    prior: tuple[float, float], low: float, high: float, count: int = _POINTS
) -> tuple[Floats, Floats]:
    """Gauss-Legendre points between two numbers of deviations, and their log prior weights."""
    points, weights = np.polynomial.legendre.leggauss(count)
    z, weights = low + (points + 1) * (high - low) / 2, weights * (high - low) / 2
    kept = math.erf(CUT_OFF / math.sqrt(2))
    return prior[0] + prior[1] * z, np.log(weights / (kept * math.sqrt(2 * math.pi))) - z * z / 2


def log_partition_prior(domain: Record, classes: NDArray[np.int64]) -> Floats:
    """The restaurant process's factor for so many classes, without the sizes' factorials."""
    log_alpha, weights = np.log([domain["alpha"]]), np.zeros(1)
    if domain["infer"]:
        log_alpha, weights = _grid(ALPHA_PRIOR, -CUT_OFF, CUT_OFF, 4 * _POINTS)
    alpha, nodes = np.exp(log_alpha), domain["stop_node"] - domain["first_node"]
    rising = gammaln(alpha + nodes) - gammaln(alpha)
    return logsumexp(np.outer(classes, log_alpha) - rising + weights, axis=1)


def log_term_marginals(term: Record, stats: Floats, uses: csr_array) -> Floats:
    """One for each row of `uses`, which counts how often each row of `stats` is a block."""
    if not term["infer"]:
        return uses @ _marginals(term, np.array([term["a"]]), np.array([term["b"]]), stats)[:, 0]
    priors = [block_prior(term["kind"], term["centre"], which) for which in range(2)]
    bounds = [(-CUT_OFF, CUT_OFF)] * 2
    while True:
        (first, first_weights), (second, second_weights) = (
            _grid(prior, *bound) for prior, bound in zip(priors, bounds, strict=True)
        )
        a, b = np.broadcast_arrays(*from_coordinates(term["kind"], first[:, None], second))
        weights = (first_weights[:, None] + second_weights).ravel()
        if uses.shape[0] > 1:
            table = _marginals(term, a.ravel(), b.ravel(), stats)
            chunks = (uses[at : at + _CHUNK] for at in range(0, uses.shape[0], _CHUNK))
            return np.concatenate([logsumexp(chunk @ table + weights, axis=1) for chunk in chunks])
        # One row may stand for millions of cells, whose peak is narrow: close in on it.
        counts = uses.toarray()[0]
        logs = weights + sum(
            counts[at : at + _CHUNK]
            @ _marginals(term, a.ravel(), b.ravel(), stats[at : at + _CHUNK])
            for at in range(0, len(stats), _CHUNK)
        )
        alive = (logs > logs.max() - _NEGLIGIBLE).reshape(_POINTS, _POINTS)
        spans = [np.flatnonzero(alive.any(axis=1 - which))[[0, -1]] for which in range(2)]
        if all(last - start >= _POINTS // 2 for start, last in spans):
            return np.array([logsumexp(logs)])
        for which, (points, (start, last)) in enumerate(zip((first, second), spans, strict=True)):
            z = [
                bounds[which][0],
                *(points - priors[which][0]) / priors[which][1],
                bounds[which][1],
            ]
            bounds[which] = z[start], z[last + 2]


def _marginals(term: Record, a: Floats, b: Floats, stats: Floats) -> Floats:
    """By block and grid point."""
    prior = term["kind"], a, b, term["centre"]
    return block_marginal(*prior, *stats.T[:, :, None]) - block_marginal(*prior, *np.zeros(3))
