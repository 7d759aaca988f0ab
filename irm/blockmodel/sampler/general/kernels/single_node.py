"""Moves of one node with the block parameters integrated out. They open and close classes."""

import math

import numpy as np

from irm.arrays import Ints
from irm.blockmodel.model.arrays import Scratch, State, count_proposal, signed
from irm.blockmodel.sampler.general.kernels.classes import remove_class
from irm.blockmodel.sampler.general.kernels.counts import drop, joining_gain, lift
from irm.compiled.jit import kernel
from irm.compiled.random import below
from irm.probability.restaurant import log_opening, log_pull


@kernel
def open_close(
    state: State,
    work: Scratch,
    d: int,
    proposals: int,
    thorough: float,
    by_class: float,
    rng: np.random.Generator,
) -> int:
    """So many proposals for random nodes; fewer, if room for classes runs out.

    A share `thorough` are collapsed Gibbs steps. The others are Neal's (2000) algorithm 7:
    a node in company proposes to stand alone, and a lone one to join a class drawn from its
    conditional. Its own class bounds that ratio, so two classes usually settle it.

    A share `by_class` pick a class, and go on only if it holds one node. Among many nodes a lone
    one would otherwise wait thousands of sweeps. The odds of standing alone make up for that.
    """
    domain, scores = state.domains[d], work.numbers
    nodes = domain["stop_node"] - domain["first_free"]
    if nodes == 0 or domain["stop_node"] - domain["first_node"] == 1:
        return proposals
    for proposal in range(proposals):
        count = domain["count"]
        if count == domain["capacity"]:
            return proposal
        node = domain["first_free"] + below(nodes, rng)
        if by_class and rng.random() < by_class:
            k, node = below(count, rng), domain["first_free"]
            if state.sizes[d, k] > 1:
                continue
            while node < domain["stop_node"] and state.classes[node] != k:
                node += 1
            if node == domain["stop_node"]:
                continue
        own = signed(state.classes[node])
        lift(state, work, d, node)
        alone = own if state.sizes[d, own] == 0 else count
        gibbs, log_u = rng.random() < thorough, math.log(1.0 - rng.random())
        picked_more = 1.0 + by_class / (1.0 - by_class) * nodes / (count + (alone != own))
        log_alone = log_opening(domain["alpha"] * picked_more) + joining_gain(state, work, d, alone)
        best, choice = -math.inf, own
        for step in range(count):
            k = (own + step) % count
            scores[k] = -math.inf
            if k != alone:
                scores[k] = log_pull(state.sizes[d, k]) + joining_gain(state, work, d, k)
                best = max(best, scores[k])
            if not gibbs and alone != own and log_alone - best < log_u:
                break
        else:
            together = 0.0
            for k in range(count):
                scores[k] = math.exp(scores[k] - best)
                together += scores[k]
            log_odds = log_alone - best - math.log(together)
            if gibbs:
                goes_alone = log_u < -math.log1p(math.exp(min(-log_odds, 700.0)))
            else:
                goes_alone = log_u < log_odds if alone != own else log_u >= -log_odds
            if goes_alone:
                choice = alone
            elif gibbs or alone == own:
                left = rng.random() * together
                for k in range(count):
                    if scores[k] > 0.0 and left >= 0.0:
                        choice = k
                    left -= scores[k]
        count_proposal(state.tally, int(gibbs), choice != own)
        drop(state, work, d, node, choice)
        if choice == count:
            domain["count"] += 1
        elif state.sizes[d, own] == 0:
            remove_class(state, work, d, own)
    return proposals


@kernel
def relocate(state: State, work: Scratch, d: int, moves: Ints) -> None:
    """Each row is a node and its new class."""
    for move in range(len(moves)):
        lift(state, work, d, moves[move, 0])
        drop(state, work, d, moves[move, 0], moves[move, 1])
