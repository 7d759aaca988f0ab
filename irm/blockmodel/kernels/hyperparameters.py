"""The priors on alpha, the block prior and kappa, and their slice sampler (Neal 2003).

Each is sampled on a coordinate where its prior is normal, cut off at four deviations.
"""

import math
from typing import Any

import numpy as np

from irm.blockmodel.kernels.columns import list_blocks
from irm.blockmodel.kernels.likelihoods import sum_marginals
from irm.blockmodel.kernels.state import (
    BERNOULLI,
    EXPOSURE,
    NONE,
    POISSON,
    SUM,
    Floats,
    Record,
    State,
    Work,
)
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.lanes import LANES
from irm.compiled.special import LOG_TWO_PI

CUT_OFF = 4.0
# Below this, weights get so small that a class's total is lost in rounding.
LEAST_KAPPA = 0.25

# (mean, deviation) of log alpha, and of log(kappa - LEAST_KAPPA).
ALPHA_PRIOR = (0.0, 1.5)
KAPPA_PRIOR = (0.5, 1.5)


@inlined
def block_prior(kind: int, centre: float, which: int) -> tuple[float, float]:
    """(mean, deviation) of each of the two coordinates of `from_coordinates`."""
    if kind == BERNOULLI:
        return (0.0, 5.0) if which == 0 else (-0.5, 1.5)
    if kind == POISSON:
        return (centre, 5.0) if which == 0 else (-0.5, 1.5)
    return (-1.0, 2.0)


@inlined
def from_coordinates(kind: int, first: Any, second: Any) -> tuple[Any, Any]:
    """(a, b) from the log odds or log of the prior mean, and the log of the prior's strength."""
    if kind == BERNOULLI:
        return np.exp(second) * (1.0 + np.exp(first)), np.exp(second) * (1.0 + np.exp(-first))
    if kind == POISSON:
        return np.exp(second), np.exp(second - first)
    return np.exp(first), np.exp(second)


def mean_coordinate(kind: int, exposure: float, total: float) -> float:
    """About where the first coordinate lies, given all blocks' statistics together."""
    if kind == BERNOULLI:
        return math.log((total + 0.5) / (exposure - total + 0.5))
    return math.log((total + 0.5) / (exposure + 0.5)) if kind == POISSON else -1.0


@inlined
def _to_coordinates(kind: int, a: float, b: float) -> tuple[float, float]:
    if kind == BERNOULLI:
        return math.log(a / b), math.log(a * b / (a + b))
    if kind == POISSON:
        return math.log(a / b), math.log(a)
    return math.log(a), math.log(b)


@inlined
def _log_prior(x: float, prior: tuple[float, float]) -> float:
    z = (x - prior[0]) / prior[1]
    return -0.5 * (z * z + LOG_TWO_PI) - math.log(prior[1]) if abs(z) <= CUT_OFF else -math.inf


@helper
def _gather_term(state: State, work: Work, term: Record) -> int:
    """The blocks that hold observed cells."""
    blocks, count = work.blocks[0], 0
    for at in range(list_blocks(state, term, NONE, NONE, blocks)):
        if state.stats[blocks[at], EXPOSURE] > 0.0 or state.stats[blocks[at], SUM] > 0.0:
            for statistic in range(3):
                work.gathered[statistic, count] = state.stats[blocks[at], statistic]
            count += 1
    return count


@helper
def _term_likelihood(term: Record, gathered: Floats, count: int) -> float:
    for statistic in range(3, 6):
        gathered[statistic, 0] = 0.0
    empty_lanes = sum_marginals(term, gathered, 3, 1)
    whole = sum_marginals(term, gathered, 0, count)
    return whole - (count + LANES - 1) // LANES * empty_lanes


@inlined
def _narrow(
    low: float, high: float, x: float, rejected: float, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The slice's bracket after a rejection, and the next point to try."""
    low, high = (rejected, high) if rejected < x else (low, rejected)
    return low, high, low + rng.random() * (high - low)


@helper
def _update_term(term: Record, gathered: Floats, count: int, rng: np.random.Generator) -> float:
    kind, likelihood = term["kind"], _term_likelihood(term, gathered, count)
    if not term["infer"]:
        return likelihood
    point, log_prior = _to_coordinates(kind, term["a"], term["b"]), 0.0
    for which in range(2):
        prior, x = block_prior(kind, term["centre"], which), point[which]
        level = likelihood + _log_prior(x, prior) + math.log(1.0 - rng.random())
        # A width that varies at random suits flat priors and far starts alike.
        width = 12.0 * 10.0 ** rng.random() / math.sqrt(1.0 + term["heat"] * count)
        low = x - width * rng.random()
        high, tried = low + width, low + width * rng.random()
        while True:
            point = (tried, point[1]) if which == 0 else (point[0], tried)
            term["a"], term["b"] = from_coordinates(kind, point[0], point[1])
            likelihood = _term_likelihood(term, gathered, count)
            if likelihood + _log_prior(tried, prior) >= level or high - low < 1e-9:
                break
            low, high, tried = _narrow(low, high, x, tried, rng)
        log_prior += _log_prior(tried, prior)
    return likelihood + log_prior


@helper
def _scalar_likelihood(is_alpha: bool, x: float, nodes: int, statistic: float) -> float:
    """Of alpha given the number of classes, or of kappa given the sum of log weight - weight."""
    if is_alpha:
        return statistic * x + math.lgamma(math.exp(x)) - math.lgamma(math.exp(x) + nodes)
    kappa = LEAST_KAPPA + math.exp(x)
    return nodes * (kappa * math.log(kappa) - math.lgamma(kappa)) + kappa * statistic


@helper
def _update_scalar(
    is_alpha: bool, x: float, nodes: int, statistic: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The new coordinate, and the log density there."""
    prior = ALPHA_PRIOR if is_alpha else KAPPA_PRIOR
    level = _scalar_likelihood(is_alpha, x, nodes, statistic) + _log_prior(x, prior)
    level += math.log(1.0 - rng.random())
    low, high = prior[0] - CUT_OFF * prior[1], prior[0] + CUT_OFF * prior[1]
    tried = low + rng.random() * (high - low)
    while True:
        density = _scalar_likelihood(is_alpha, tried, nodes, statistic) + _log_prior(tried, prior)
        if density >= level or high - low < 1e-9:
            return tried, density
        low, high, tried = _narrow(low, high, x, tried, rng)


@kernel
def update_hyperparameters(state: State, work: Work, rng: np.random.Generator) -> float:
    """Update those that are inferred, and return the log joint but for the degrees' part."""
    log_joint = 0.0
    for t in range(len(state.terms)):
        term = state.terms[t]
        log_joint += _update_term(term, work.gathered, _gather_term(state, work, term), rng)
    for d in range(len(state.domains)):
        domain = state.domains[d]
        nodes, count = domain["stop_node"] - domain["first_node"], float(domain["count"])
        x = math.log(domain["alpha"])
        density = _scalar_likelihood(True, x, nodes, count)
        if domain["infer"]:
            x, density = _update_scalar(True, x, nodes, count, rng)
            domain["alpha"] = math.exp(x)
        log_joint += density
        for k in range(domain["count"]):
            log_joint += math.lgamma(state.sizes[d, k])
        for s in range(domain["first_side"], domain["stop_side"]):
            side = state.sides[s]
            if not side["corrected"]:
                continue
            statistic = 0.0
            for node in range(domain["first_node"], domain["stop_node"]):
                weight = state.weights[side["weights"] + node, 0]
                statistic += math.log(weight) - weight
            x = math.log(side["kappa"] - LEAST_KAPPA)
            x, _ = _update_scalar(False, x, nodes, statistic, rng)
            side["kappa"] = LEAST_KAPPA + math.exp(x)
            log_joint += _log_prior(x, KAPPA_PRIOR)
    return log_joint


@kernel
def log_likelihood(state: State, work: Work, heat: float) -> float:
    """Set the likelihood's power, and return the log marginal likelihood of all blocks."""
    total = 0.0
    for t in range(len(state.terms)):
        term = state.terms[t]
        term["heat"] = heat
        total += _term_likelihood(term, work.gathered, _gather_term(state, work, term))
    return total
