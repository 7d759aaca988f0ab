"""Integrating the hyperparameters out, on grids."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import Record
from irm.blockmodel.model.likelihoods.table import LIKELIHOODS, from_coordinates
from irm.blockmodel.posterior.block_prior import block_marginals, in_lanes
from irm.blockmodel.sampler.general.kernels.hyperparameters import prior_of
from irm.compiled.slicing import CUT_OFF
from irm.probability.restaurant import ALPHA_PRIOR, log_count

_POINTS = 48
_NEGLIGIBLE = 20.0
_CHUNK = 512

Pair = tuple[float, float]


def _support(prior: Pair) -> Pair:
    return prior[0] - CUT_OFF * prior[1], prior[0] + CUT_OFF * prior[1]


def _grid(prior: Pair, bounds: Pair, centre: float, count: int = _POINTS) -> tuple[Floats, Floats]:
    """Gauss-Legendre points, closest together around `centre`, and their log prior weights."""
    points, weights = np.polynomial.legendre.leggauss(count)
    low, high = np.arcsinh(np.array(bounds) - centre)
    steps = low + (points + 1) * (high - low) / 2
    x, weights = centre + np.sinh(steps), weights * np.cosh(steps) * (high - low) / 2
    mass = math.erf(CUT_OFF / math.sqrt(2)) * math.sqrt(2 * math.pi) * prior[1]
    return x, np.log(weights / mass) - ((x - prior[0]) / prior[1]) ** 2 / 2


def log_partition_prior(domain: Record, classes: Ints) -> Floats:
    """The restaurant process's factor for so many classes, without the sizes' factorials."""
    log_alpha, weights = np.log([domain["alpha"]]), np.zeros(1)
    if domain["infer"]:
        log_alpha, weights = _grid(ALPHA_PRIOR, _support(ALPHA_PRIOR), 2.0, 4 * _POINTS)
    nodes = domain["stop_node"] - domain["first_node"]
    counts, which = np.unique(classes, return_inverse=True)
    logs = np.array([log_count(x, nodes, counts) for x in log_alpha])  # type: ignore[arg-type]
    return logsumexp(logs.T + weights, axis=1)[which]


def log_term_marginals(term: Record, stats: Floats, uses: csr_array) -> Floats:
    """One for each row of `uses`, which counts how often each row of `stats` is a block."""
    if not term["infer"]:
        return uses @ _marginals(term, np.array([term["a"]]), np.array([term["b"]]), stats)[:, 0]
    priors = [prior_of(term, which) for which in range(2)]
    counts = uses[:1].toarray()[0]
    centres = LIKELIHOODS[term["kind"]].first_coordinate(counts @ stats), priors[1][0]
    bounds = [_support(prior) for prior in priors]
    while True:
        grids = [_grid(*settings) for settings in zip(priors, bounds, centres, strict=True)]
        point = grids[0][0][:, None], grids[1][0]
        a, b = (
            part.ravel() for part in np.broadcast_arrays(*from_coordinates(term["kind"], *point))
        )
        weights = (grids[0][1][:, None] + grids[1][1]).ravel()
        if uses.shape[0] > 1:
            table = _marginals(term, a, b, stats)
            chunks = (uses[at : at + _CHUNK] for at in range(0, uses.shape[0], _CHUNK))
            return np.concatenate([logsumexp(chunk @ table + weights, axis=1) for chunk in chunks])
        # One row may stand for millions of cells, whose peak is narrow: close in on it.
        logs = weights + sum(
            counts[at : at + _CHUNK] @ _marginals(term, a, b, stats[at : at + _CHUNK])
            for at in range(0, len(stats), _CHUNK)
        )
        alive = (logs > logs.max() - _NEGLIGIBLE).reshape(_POINTS, _POINTS)
        spans = [np.flatnonzero(alive.any(axis=1 - which))[[0, -1]] for which in range(2)]
        if all(last - first >= _POINTS // 2 for first, last in spans):
            return np.array([logsumexp(logs)])
        for which, (first, last) in enumerate(spans):
            fenced = [bounds[which][0], *grids[which][0], bounds[which][1]]
            bounds[which] = fenced[first], fenced[last + 2]


def _marginals(term: Record, a: Floats, b: Floats, stats: Floats) -> Floats:
    """By block and grid point."""
    terms, blocks = np.full(len(a), term), in_lanes(stats)
    terms["a"], terms["b"], logs = a, b, np.empty((len(a), blocks.shape[1]))
    block_marginals(terms, blocks, logs)
    return np.ascontiguousarray(logs[:, : len(stats)].T)
