"""The moves that only the degree-corrected model needs.

A link stands for a latent Poisson count of at least one (Zhou 2015), so its probability
is 1 - exp(-rate) in the likelihood itself, and dense blocks stay calibrated.
"""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, SUM, Scratch, State, count_proposal, signed
from irm.blockmodel.sampler.general.kernels.classes import (
    journal_score,
    open_journal,
    scale_class,
    undo_journal,
)
from irm.compiled.jit import kernel
from irm.compiled.random import log_gamma_draw, positive_poisson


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
            own = signed(state.classes[node])
            first, stop = state.starts[view["start"] + node], state.starts[view["start"] + node + 1]
            for entry in range(first, stop):
                at = view["others"] + entry * width
                if term["symmetric"] and state.others[at] < node:
                    continue
                block = term["first_block"] + own * stride[0]
                weight = state.weights[side["weights"] + node, 0]
                for position in range(1, term["arity"]):
                    other = state.others[at + position - 1]
                    k = signed(state.classes[other])
                    if term["symmetric"] and position == 1 and k < own:
                        block += (k - own) * stride[0] + own * stride[1]
                    else:
                        block += k * stride[position]
                    weight *= state.weights[
                        state.sides[term["side"][position]]["weights"] + other, 0
                    ]
                rate = -weight * parameters[block, EXPOSURE] / term["inverse_temperature"]
                state.values[state.cell_of[view["cells"] + entry]] = positive_poisson(rate, rng)


@kernel
def rescale_classes(state: State, work: Scratch, d: int, rng: np.random.Generator) -> None:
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
            whole = math.exp(log_gamma_draw(state.sizes[d, k] * side["kappa"], rng)) / side["kappa"]
            factors[k] = whole / state.mass[side["slot"], k, 0]
            scale_class(state, work, s, k, factors[k])
            log_ratio += journal_score(state, work, d, k, k)
            if not (math.isfinite(log_ratio) and math.log(1.0 - rng.random()) < log_ratio):
                undo_journal(state, work, d, k, k)
                factors[k] = 1.0
            count_proposal(state.tally, 0, factors[k] != 1.0)
        for node in range(domain["first_node"], domain["stop_node"]):
            state.weights[side["weights"] + node, 0] *= factors[state.classes[node]]


@kernel
def log_degree_term(state: State) -> float:
    """What degree correction adds to the log joint, with each class's shares summed out.

    The weights' own density would add far more noise than the partition's score varies.
    """
    log_joint = 0.0
    for s in range(len(state.sides)):
        side = state.sides[s]
        term, kappa = state.terms[side["term"]], side["kappa"]
        if not side["corrected"]:
            continue
        d = term["domain"][side["position"]]
        domain, empty = state.domains[d], math.lgamma(kappa)
        for node in range(domain["first_node"], domain["stop_node"]):
            log_joint += math.lgamma(kappa + state.weights[side["weights"] + node, 1]) - empty
        for k in range(domain["count"]):
            shape, degree = kappa * state.sizes[d, k], state.mass[side["slot"], k, 1]
            log_joint += math.lgamma(shape) - math.lgamma(shape + degree)
            log_joint += degree * math.log(state.mass[side["slot"], k, 0])
        if term["latent"] and side["position"] == 0 and side["first_view"] < side["stop_view"]:
            view, share = state.views[side["first_view"]], 0.5 if term["symmetric"] else 1.0
            entries = state.starts[view["start"] + domain["stop_node"]]
            for entry in range(entries if view["statistic"] == SUM else 0):
                count = state.values[state.cell_of[view["cells"] + entry]]
                if count > 1.0:
                    log_joint -= share * math.lgamma(count + 1.0)
    return log_joint
