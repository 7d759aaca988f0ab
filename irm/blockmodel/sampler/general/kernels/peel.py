"""A node's neighbours leave a class for one of their own, or go back.

In a sparse network a hub and its followers often raise the posterior only if both get classes
at once, which moves of one node or class seldom do. So in half of the proposals the hub opens a
class as well.
"""

import math

import numpy as np

from irm.arrays import Indices
from irm.blockmodel.model.arrays import SUM, Scratch, State, count_proposal, signed
from irm.blockmodel.sampler.general.kernels.classes import remove_class
from irm.blockmodel.sampler.general.kernels.counts import drop, joining_gain, lift
from irm.blockmodel.sampler.general.kernels.split_merge import SPARE_CLASSES
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.random import accept, below
from irm.probability.restaurant import log_opening, log_pull

#: A node with more links than this is tried less often, in proportion.
USUAL_LINKS = 20


@helper
def _transfer(state: State, work: Scratch, d: int, node: int, k: int, scored: bool) -> float:
    """Move the node to class k, and return the gain in log joint if it is `scored`."""
    gain, own = 0.0, signed(state.classes[node])
    lift(state, work, d, node)
    for sign in range(-1, 2 if scored else -1, 2):
        place = k if sign > 0 else own
        size, alpha = state.sizes[d, place], state.domains[d]["alpha"]
        prior = log_pull(size) if size else log_opening(alpha)
        gain += sign * (prior + joining_gain(state, work, d, place))
    drop(state, work, d, node, k)
    return gain


@inlined
def _nodes(state: State, d: int) -> int:
    return state.domains[d]["stop_node"] - state.domains[d]["first_node"]


@inlined
def _class_by_size(state: State, d: int, rng: np.random.Generator) -> int:
    return signed(state.classes[state.domains[d]["first_node"] + below(_nodes(state, d), rng)])


@inlined
def _open(state: State, d: int) -> int:
    state.domains[d]["count"] += 1
    return state.domains[d]["count"] - 1


@inlined
def _list_followers(state: State, work: Scratch, neighbours: Indices, k: int) -> int:
    """Several networks can name a neighbour twice."""
    count = 0
    for node in neighbours:
        if state.classes[node] == k:
            work.members[count, 0], state.classes[node] = node, k + 1
            count += 1
    for at in range(count):
        state.classes[work.members[at, 0]] = k
    return count


@helper
def _send(state: State, work: Scratch, e: int, count: int, k: int, scored: bool) -> float:
    gain = 0.0
    for at in range(count):
        gain += _transfer(state, work, e, work.members[at, 0], k, scored)
    return gain


@inlined
def _propose(
    state: State,
    work: Scratch,
    d: int,
    hub: int,
    e: int,
    neighbours: Indices,
    rng: np.random.Generator,
) -> None:
    """The hub is in domain d, and its neighbours in domain e."""
    own, k = (
        signed(state.classes[hub]),
        signed(state.classes[neighbours[below(len(neighbours), rng)]]),
    )
    count, both, scored = _list_followers(state, work, neighbours, k), rng.random() < 0.5, d >= 0
    left = state.sizes[e, k] - count
    leaving = left > 0
    left -= both and d == e and own == k
    if both and ((state.sizes[d, own] > 1) != leaving or (leaving and left == 0)):
        return
    target = _open(state, e) if leaving else _class_by_size(state, e, rng)
    if not leaving:
        left = state.sizes[e, target]
        for node in neighbours:
            if state.classes[node] == target:
                return
        if both and d == e and target == own:
            return
    log_ratio = (1 if leaving else -1) * math.log(left / _nodes(state, e))
    place = own
    if both and leaving:
        place = _open(state, d)
        log_ratio += _transfer(state, work, d, hub, place, scored)
        log_ratio += math.log(state.sizes[d, own] / _nodes(state, d))
    log_ratio += _send(state, work, e, count, target, scored)
    if both and not leaving:
        place = _class_by_size(state, d, rng)
        log_ratio -= math.log(state.sizes[d, place] / _nodes(state, d))
        log_ratio += _transfer(state, work, d, hub, place, scored) if place != own else -math.inf
    accepted = accept(log_ratio, rng)
    count_proposal(state.tally, 0, accepted)
    if not accepted:
        _send(state, work, e, count, k, accepted)
        if place != own:
            _transfer(state, work, d, hub, own, accepted)
        state.domains[e]["count"] -= leaving
        state.domains[d]["count"] -= leaving and both
    elif not leaving:
        if both:  # the last class takes the number of one that is removed
            k = own if d == e and k == state.domains[e]["count"] - 1 else k
            remove_class(state, work, d, own)
        remove_class(state, work, e, k)


@kernel
def peel(state: State, work: Scratch, d: int, proposals: int, rng: np.random.Generator) -> int:
    """So many tries, with hubs from domain d; fewer, if room for classes runs out."""
    domain = state.domains[d]
    for proposal in range(proposals):
        hub = domain["first_node"] + below(_nodes(state, d), rng)
        s = domain["first_side"] + below(domain["stop_side"] - domain["first_side"], rng)
        side = state.sides[s]
        term = state.terms[side["term"]]
        if term["arity"] != 2 or side["first_view"] == side["stop_view"]:
            continue
        view, e = state.views[side["first_view"]], term["domain"][1 - side["position"]]
        first, stop = state.starts[view["start"] + hub], state.starts[view["start"] + hub + 1]
        if view["statistic"] != SUM or stop - first < 2:
            continue
        for own in (domain, state.domains[e]):
            if own["count"] + SPARE_CLASSES > own["capacity"]:
                return proposal
        if rng.random() * (stop - first) < USUAL_LINKS:
            neighbours = state.others[view["others"] + first : view["others"] + stop]
            _propose(state, work, d, hub, e, neighbours, rng)
    return proposals
