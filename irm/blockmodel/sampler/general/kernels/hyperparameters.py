"""Updates of each term's block prior and of each side's kappa, and the log joint."""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, NONE, SUM, Record, Scratch, State, after_row
from irm.blockmodel.model.columns import list_blocks
from irm.blockmodel.model.likelihoods.table import (
    from_coordinates,
    sum_marginals,
    to_coordinates,
    update_own_prior,
)
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.lanes import LANES
from irm.compiled.slicing import CUT_OFF, log_normal_prior, shrink, slice_within
from irm.probability.restaurant import log_class, update_alpha

# Below this, weights get so small that a class's total is lost in rounding.
LEAST_KAPPA = 0.25
#: The mean and deviation of log(kappa - LEAST_KAPPA).
KAPPA_PRIOR = (0.5, 1.5)


@inlined
def prior_of(term: Record, which: int) -> tuple[float, float]:
    """The mean and deviation of one of the block prior's two coordinates."""
    return term["prior_mean"][which], term["prior_deviation"][which]


@helper
def gather_term(state: State, work: Scratch, term: Record) -> int:
    """The blocks that hold observed cells."""
    blocks, count = work.blocks[0], 0
    for at in range(list_blocks(state, term, NONE, NONE, blocks)):
        if state.stats[blocks[at], EXPOSURE] > 0.0 or state.stats[blocks[at], SUM] > 0.0:
            for statistic in range(term["statistics"]):
                work.gathered[statistic, count] = state.stats[blocks[at], statistic]
            count += 1
    return count


@helper
def term_likelihood(term: Record, gathered: Floats, count: int) -> float:
    for statistic in range(term["statistics"]):
        gathered[after_row(gathered) + statistic, 0] = 0.0
    empty_lanes = sum_marginals(term, gathered, after_row(gathered), 1)
    whole = sum_marginals(term, gathered, 0, count)
    return whole - (count + LANES - 1) // LANES * empty_lanes


@helper
def _term_density(
    x: float, which: int, other: float, term: Record, gathered: Floats, count: int
) -> float:
    """It also sets the term's a and b."""
    first, second = (x, other) if which == 0 else (other, x)
    term["a"], term["b"] = from_coordinates(term["kind"], first, second)
    return term_likelihood(term, gathered, count) + log_normal_prior(x, prior_of(term, which))


@helper
def update_term(term: Record, gathered: Floats, count: int, rng: np.random.Generator) -> float:
    """Returns the log density of the gathered blocks, and of a and b if they are inferred."""
    likelihood = term_likelihood(term, gathered, count)
    if not term["infer"]:
        return likelihood
    if update_own_prior(term, gathered, count, rng):
        likelihood = term_likelihood(term, gathered, count)
    (x, other), log_prior = to_coordinates(term["kind"], term["a"], term["b"]), 0.0
    for which in range(2):
        level = likelihood + log_normal_prior(x, prior_of(term, which))
        level += math.log(1.0 - rng.random())
        # A width that varies at random suits flat priors and far starts alike.
        width = 12.0 * 10.0 ** rng.random() / math.sqrt(1.0 + term["inverse_temperature"] * count)
        low, given = x - width * rng.random(), (which, other, term, gathered, count)
        x, density = shrink(_term_density, given, x, level, (low, low + width), rng)
        likelihood = density - log_normal_prior(x, prior_of(term, which))
        log_prior += density - likelihood
        x, other = other, x
    return likelihood + log_prior


@helper
def _kappa_density(x: float, nodes: int, statistic: float) -> float:
    kappa = LEAST_KAPPA + math.exp(x)
    likelihood = nodes * (kappa * math.log(kappa) - math.lgamma(kappa)) + kappa * statistic
    return likelihood + log_normal_prior(x, KAPPA_PRIOR)


@inlined
def _update_kappa(state: State, domain: Record, side: Record, rng: np.random.Generator) -> float:
    """Given the weights. Returns its log prior."""
    statistic = 0.0
    for node in range(domain["first_node"], domain["stop_node"]):
        weight = state.weights[side["weights"] + node, 0]
        statistic += math.log(weight) - weight
    given, reach = (domain["stop_node"] - domain["first_node"], statistic), CUT_OFF * KAPPA_PRIOR[1]
    bracket = KAPPA_PRIOR[0] - reach, KAPPA_PRIOR[0] + reach
    x, _ = slice_within(_kappa_density, given, math.log(side["kappa"] - LEAST_KAPPA), bracket, rng)
    side["kappa"] = LEAST_KAPPA + math.exp(x)
    return log_normal_prior(x, KAPPA_PRIOR)


@kernel
def update_hyperparameters(state: State, work: Scratch, rng: np.random.Generator) -> float:
    """Update those that are inferred, and return the log joint but for the degrees' part."""
    log_joint = 0.0
    for t in range(len(state.terms)):
        term = state.terms[t]
        if term["active"]:
            log_joint += update_term(term, work.gathered, gather_term(state, work, term), rng)
    for d in range(len(state.domains)):
        domain = state.domains[d]
        log_joint += update_alpha(domain, rng)
        for k in range(domain["count"]):
            log_joint += log_class(state.sizes[d, k])
        for s in range(domain["first_side"], domain["stop_side"]):
            if state.sides[s]["corrected"]:
                log_joint += _update_kappa(state, domain, state.sides[s], rng)
    return log_joint


@kernel
def log_likelihood(state: State, work: Scratch, inverse_temperature: float) -> float:
    """Set the likelihood's power, and return the log marginal likelihood of all blocks."""
    total = 0.0
    for t in range(len(state.terms)):
        term = state.terms[t]
        term["inverse_temperature"] = inverse_temperature
        total += term_likelihood(term, work.gathered, gather_term(state, work, term))
    return total
