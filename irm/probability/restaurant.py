"""The prior on a partition: a Chinese restaurant process of concentration alpha.

log P(partition) is the sum of `log_class` over the classes, plus `log_count` of their number.
"""

import math
from typing import Any

import numpy as np

from irm.arrays import Floats, Ints
from irm.compiled.jit import helper, inlined
from irm.compiled.slicing import CUT_OFF, log_normal_prior, slice_within

#: The mean and deviation of log alpha.
ALPHA_PRIOR = (0.0, 1.5)


@inlined
def pull(size: int) -> float:
    """The prior odds that a node joins a class of so many others."""
    return float(size)


@inlined
def log_pull(size: int) -> float:
    return math.log(pull(size))


@inlined
def log_opening(alpha: float) -> float:
    """The same odds for a class of its own."""
    return math.log(alpha)


@inlined
def log_class(size: int) -> float:
    return math.lgamma(size)


@inlined
def log_count(log_alpha: float, nodes: int, classes: int) -> float:
    alpha = math.exp(log_alpha)
    return classes * log_alpha + math.lgamma(alpha) - math.lgamma(alpha + nodes)


def log_counts(nodes: int, classes: Any, alpha: float | None = None) -> Floats:
    """`log_count` of each number of classes. Unless it is given, alpha is integrated out."""
    from scipy.special import gammaln, logsumexp

    deviations = np.zeros(1) if alpha else np.linspace(-CUT_OFF, CUT_OFF, 161)
    logs = np.log([alpha]) if alpha else ALPHA_PRIOR[0] + ALPHA_PRIOR[1] * deviations
    weights = gammaln(np.exp(logs)) - gammaln(np.exp(logs) + nodes) - deviations**2 / 2
    return logsumexp(np.outer(classes, logs) + weights, axis=1) - logsumexp(-(deviations**2) / 2)


@helper
def alpha_density(log_alpha: float, nodes: int, classes: int) -> float:
    return log_count(log_alpha, nodes, classes) + log_normal_prior(log_alpha, ALPHA_PRIOR)


@helper
def update_alpha(domain: Any, rng: np.random.Generator) -> float:
    """Slice sampling, in place, for a record of the block model's domains.

    Returns `log_count`, with alpha's own log prior if it is inferred.
    """
    given = domain["stop_node"] - domain["first_node"], domain["count"]
    log_alpha = math.log(domain["alpha"])
    if not domain["infer"]:
        return log_count(log_alpha, given[0], given[1])
    reach = CUT_OFF * ALPHA_PRIOR[1]
    bracket = ALPHA_PRIOR[0] - reach, ALPHA_PRIOR[0] + reach
    log_alpha, density = slice_within(alpha_density, given, log_alpha, bracket, rng)
    domain["alpha"] = math.exp(log_alpha)
    return density


def sample_partition(nodes: int, alpha: float, rng: np.random.Generator) -> Ints:
    """One class at a time: who joins the first node left?"""
    sizes = []
    while nodes:
        sizes.append(1 + rng.binomial(nodes - 1, rng.beta(1, alpha)))
        nodes -= sizes[-1]
    return rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
