"""The forks of node attributes (`model/attributes.py`), with their probabilities integrated out.

A node's *codes* are twice each fork that it reaches, plus its value there. A code's prior is the
fork's a or b. Forks that are in another view have no codes and no counts.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.model.arrays import signed
from irm.blockmodel.sampler.sparse.arrays import SparseScratch, SparseState
from irm.blockmodel.sampler.sparse.log_sums import log_gamma
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, gather, load, spread
from irm.compiled.special import log
from irm.relations.data import Relation


def codes_of(forks: Sequence[Relation], nodes: int) -> NDArray[np.int32]:
    """A row for each node, padded with -1."""
    networks = [fork.networks[0] for fork in forks]
    depths = np.bincount(np.concatenate([own.cells[:, 0] for own in networks]), minlength=nodes)
    codes, filled = np.full((nodes, depths.max()), -1, np.int32), np.zeros(nodes, np.int64)
    for number, network in enumerate(networks):
        reached = network.cells[:, 0]
        codes[reached, filled[reached]] = 2 * number + (network.values != 0)
        filled[reached] += 1
    return codes


@inlined
def count_node(net: SparseState, node: int, k: int, sign: int) -> None:
    for code in net.codes[node]:
        if code < 0:
            break
        net.code_counts[code, k] += sign


@helper
def log_chances(net: SparseState, work: SparseScratch, node: int, at: int, every: bool) -> Lanes:
    """Of the lifted node's values, in the slots or the candidates from `at` on."""
    slots, logs, chances = len(net.sizes), spread(0.0), spread(1.0)
    for place in range(net.codes.shape[1]):
        code = signed(net.codes[node, place])
        if code < 0:
            break
        if every:
            same = load(net.code_counts, code * slots + at)
            other = load(net.code_counts, (code ^ 1) * slots + at)
        else:
            same = gather(net.code_counts, code * slots, work.candidates[at:])
            other = gather(net.code_counts, (code ^ 1) * slots, work.candidates[at:])
        same = same + net.code_priors[code]
        chances = chances * (same / (same + other + net.code_priors[code ^ 1]))
        if place % LANES == LANES - 1:  # before the product can underflow
            logs, chances = logs + log(chances), spread(1.0)
    return logs + log(chances)


@inlined
def deal_node(net: SparseState, work: SparseScratch, node: int, row: int) -> None:
    for code in net.codes[node]:
        if code < 0:
            break
        work.pair_codes[row, code] += 1.0


@helper
def log_dealing_odds(net: SparseState, work: SparseScratch, node: int) -> float:
    """For the first row of a pair."""
    log_odds, priors, first, second = 0.0, net.code_priors, work.pair_codes[0], work.pair_codes[1]
    for code in net.codes[node]:
        if code < 0:
            break
        one, two = priors[code] + first[code], priors[code] + second[code]
        above = one * (two + priors[code ^ 1] + second[code ^ 1])
        log_odds += math.log(above / (two * (one + priors[code ^ 1] + first[code ^ 1])))
    return log_odds


@inlined
def _log_beta(a: float, b: float) -> float:
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


@helper
def gain_of_parting(net: SparseState, work: SparseScratch) -> float:
    gain, first, second = 0.0, work.pair_codes[0], work.pair_codes[1]
    for no in range(0, len(net.code_priors), 2):
        yes, b, a = no + 1, net.code_priors[no], net.code_priors[no + 1]
        if first[no] + first[yes] and second[no] + second[yes]:
            gain += _log_beta(a + first[yes], b + first[no]) - _log_beta(a, b)
            gain += _log_beta(a + second[yes], b + second[no])
            gain -= _log_beta(a + first[yes] + second[yes], b + first[no] + second[no])
    return gain
