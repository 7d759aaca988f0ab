"""The moves that only the degree-corrected model needs.

A link stands for an unseen Poisson count of at least one (Zhou 2015), so its probability
is 1 - exp(-rate) in the likelihood itself, and dense blocks stay calibrated.
"""

import math

import numpy as np

from irm.blockmodel.kernels.classes import journal_score, open_journal, scale_class, undo_journal
from irm.blockmodel.kernels.likelihoods import draw_log_gamma
from irm.blockmodel.kernels.state import EXPOSURE, SUM, Floats, State, Work
from irm.jit import inlined, kernel


@inlined
def _positive_poisson(rate: float, rng: np.random.Generator) -> float:
    if rate > 50.0:
        # The first event's time, given that there is one; the rest are an ordinary Poisson.
        wait = -math.log1p(rng.random() * math.expm1(-rate))
        return 1.0 + rng.poisson(max(rate - wait, 0.0))
    u = rng.random()
    if u < 1.0 - 0.5 * rate:  # a lower bound on the chance of exactly one
        return 1.0
    count, chance = 1.0, rate / math.expm1(rate)
    while u > chance > 0.0:
        u -= chance
        count += 1.0
        chance *= rate / count
    return count


@kernel
def redraw_counts(state: State, parameters: Floats, d: int, rng: np.random.Generator) -> None:
    """The counts behind the links, given the rates that the domain's Gibbs sweep drew."""
    domain = state.domains[d]
    for s in range(domain["first_side"], domain["stop_side"]):
        side = state.sides[s]
        term = state.terms[side["term"]]
        if not term["latent"] or side["position"] > 0 or side["first_view"] == side["stop_view"]:
            continue
        view, width, stride = state.views[side["first_view"]], term["arity"] - 1, term["stride"]
        if view["statistic"] != SUM:
            continue
        for node in range(domain["first_node"], domain["stop_node"]):
            own = np.int64(state.classes[node])
            first, stop = state.starts[view["start"] + node], state.starts[view["start"] + node + 1]
            for entry in range(first, stop):
                at = view["others"] + entry * width
                if term["symmetric"] and state.others[at] < node:
                    continue
                block = term["first_block"] + own * stride[0]
                weight = state.weights[side["weights"] + node, 0]
                for position in range(1, term["arity"]):
                    other = state.others[at + position - 1]
                    k = np.int64(state.classes[other])
                    if term["symmetric"] and position == 1 and k < own:
                        block += (k - own) * stride[0] + own * stride[1]
                    else:
                        block += k * stride[position]
                    weight *= state.weights[state.sides[term["side"][position]]["weights"] + other, 0]
                rate = -weight * parameters[block, EXPOSURE] / term["heat"]
                state.values[state.cell_of[view["cells"] + entry]] = _positive_poisson(rate, rng)


@kernel
def rescale_classes(state: State, work: Work, d: int, rng: np.random.Generator) -> None:
    """Propose each class's total weight afresh from its prior.

    The data fix only the product of weights and rates, so Gibbs steps crawl along this ridge.
    """
    domain, factors = state.domains[d], work.numbers
    for s in range(domain["first_side"], domain["stop_side"]):
        side = state.sides[s]
        if not side["corrected"]:
            continue
        for k in range(domain["count"]):
            open_journal(state, work, d, k, k)
            log_ratio = -journal_score(state, work, d, k, k)
            whole = math.exp(draw_log_gamma(rng, state.sizes[d, k] * side["kappa"])) / side["kappa"]
            factors[k] = whole / state.mass[side["slot"], k, 0]
            scale_class(state, work, s, k, factors[k])
            log_ratio += journal_score(state, work, d, k, k)
            if not (math.isfinite(log_ratio) and math.log(1.0 - rng.random()) < log_ratio):
                undo_journal(state, work, d, k, k)
                factors[k] = 1.0
        for node in range(domain["first_node"], domain["stop_node"]):
            state.weights[side["weights"] + node, 0] *= factors[state.classes[node]]
