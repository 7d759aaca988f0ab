"""Keeping block statistics in step with the partition, and scoring changes to them."""

import numpy as np

from irm.blockmodel.model.arrays import (
    EXPOSURE,
    NONE,
    SQUARES,
    SUM,
    Record,
    Scratch,
    State,
    after_row,
    signed,
)
from irm.blockmodel.model.columns import list_blocks, list_cells, list_exposure, weight_of
from irm.blockmodel.model.likelihoods.table import sum_marginals
from irm.blockmodel.sampler.general.kernels.marks import (
    count_marks,
    lift_marks,
    marks_gain,
    shift_marks,
)
from irm.compiled.jit import helper, inlined, kernel


@helper
def shift_mass(state: State, domain: Record, node: int, k: int, sign: float) -> None:
    for s in range(domain["first_side"], domain["first_marked"]):
        side = state.sides[s]
        term = state.terms[side["term"]]
        weight = product = sign * weight_of(state.weights, side, node)
        if side["corrected"]:
            state.mass[side["slot"], k, 0] += weight
            state.mass[side["slot"], k, 1] += sign * state.weights[side["weights"] + node, 1]
            if side["partner"] >= 0:
                partner = state.sides[term["side"][side["partner"]]]
                product *= weight_of(state.weights, partner, node)
        for layer in range(term["first_layer"], term["stop_layer"]):
            if state.present[state.layers[layer]["present"] + node]:
                slot = side["slot"] + 1 + layer - term["first_layer"]
                state.mass[slot, k, 0] += weight
                state.mass[slot, k, 1] += product


@kernel
def recount(state: State, work: Scratch) -> None:
    """Sizes, masses, degrees and block statistics, from nothing but the nodes' classes.

    A term that is not active keeps its counts, which are those of its own view.
    """
    state.sizes[:] = 0
    for t in range(len(state.terms)):
        if state.terms[t]["active"]:
            _clear(state, t)
    blocks = work.blocks[0]
    for d in range(len(state.domains)):
        domain = state.domains[d]
        for s in range(domain["first_side"], domain["first_marked"]):
            side = state.sides[s]
            if side["position"] == 0 or side["corrected"]:
                _count_side(state, work, domain, side)
        for node in range(domain["first_node"], domain["stop_node"]):
            k = signed(state.classes[node])
            state.sizes[d, k] += 1
            shift_mass(state, domain, node, k, 1.0)
    count_marks(state, work)
    exposure = work.gathered[0]
    for t in range(len(state.terms)):
        term = state.terms[t]
        for layer in range(term["first_layer"], term["stop_layer"] * term["active"]):
            count = list_blocks(state, term, NONE, NONE, blocks)
            list_exposure(state, term, layer, NONE, NONE, exposure)
            for at in range(count):
                state.stats[blocks[at], EXPOSURE] += state.layers[layer]["copies"] * exposure[at]


@inlined
def _clear(state: State, t: int) -> None:
    term = state.terms[t]
    stop = state.terms[t + 1]["first_block"] if t + 1 < len(state.terms) else len(state.stats)
    state.stats[term["first_block"] : stop] = 0.0
    for position in range(term["arity"]):
        slot = state.sides[term["side"][position]]["slot"]
        state.mass[slot : slot + 1 + term["stop_layer"] - term["first_layer"]] = 0.0


@inlined
def _count_side(state: State, work: Scratch, domain: Record, side: Record) -> None:
    """The stored cells: all degrees, and from a term's first side its statistics."""
    term, blocks, columns = state.terms[side["term"]], work.blocks[0], 0
    for k in range(domain["count"]):
        columns = list_blocks(state, term, side["position"], k, blocks[k * columns :])
    share = 0.5 if term["symmetric"] else 1.0  # an undirected pair is met from both ends
    for node in range(domain["first_node"], domain["stop_node"]):
        degree, own = 0.0, blocks[signed(state.classes[node]) * columns :]
        for v in range(side["first_view"], side["stop_view"]):
            view = state.views[v]
            statistic = view["statistic"]
            if side["position"] > 0 and statistic != SUM:
                continue
            count = list_cells(state, side, view, node, work.columns, work.amounts)
            if statistic == SUM and side["corrected"]:
                for entry in range(count):
                    degree += work.amounts[entry]
            if side["position"] > 0:
                continue
            scale = share * (weight_of(state.weights, side, node) if statistic == EXPOSURE else 1.0)
            for entry in range(count):
                state.stats[own[work.columns[entry]], statistic] += scale * work.amounts[entry]
            if statistic == SUM and term["squared"]:
                for entry in range(count):
                    square = work.amounts[entry] ** 2
                    state.stats[own[work.columns[entry]], SQUARES] += share * square
        if side["corrected"]:
            state.weights[side["weights"] + node, 1] = degree


@helper
def lift(state: State, work: Scratch, d: int, node: int) -> None:
    """Take the node out of its class, and leave its profile in `work`."""
    domain, k = state.domains[d], signed(state.classes[node])
    state.sizes[d, k] -= 1
    shift_mass(state, domain, node, k, -1.0)
    lift_marks(state, work, domain, node, k)
    first, exposure, blocks = 0, work.gathered[0], work.blocks[0]
    for s in range(domain["first_side"], domain["first_marked"]):
        side = state.sides[s]
        term, position = state.terms[side["term"]], side["position"]
        columns = list_blocks(state, term, position, k, blocks)
        profile = work.profile[first : first + columns]
        profile[:] = 0.0
        weight = weight_of(state.weights, side, node)
        for layer in range(term["first_layer"], term["stop_layer"]):
            if state.present[state.layers[layer]["present"] + node]:
                scale = weight * state.layers[layer]["copies"]
                list_exposure(state, term, layer, position, NONE, exposure)
                for column in range(columns):
                    profile[column, EXPOSURE] += scale * exposure[column]
        for v in range(side["first_view"], side["stop_view"]):
            statistic = state.views[v]["statistic"]
            scale = weight if statistic == EXPOSURE else 1.0
            count = list_cells(state, side, state.views[v], node, work.columns, work.amounts)
            for entry in range(count):
                profile[work.columns[entry], statistic] += scale * work.amounts[entry]
            if statistic == SUM and term["squared"]:
                for entry in range(count):
                    profile[work.columns[entry], SQUARES] += work.amounts[entry] ** 2
        for statistic in range(term["statistics"]):
            for column in range(columns):
                state.stats[blocks[column], statistic] -= profile[column, statistic]
        first += columns


@helper
def drop(state: State, work: Scratch, d: int, node: int, k: int) -> None:
    """Put the lifted node into class k."""
    domain, blocks = state.domains[d], work.blocks[0]
    state.classes[node] = k
    state.sizes[d, k] += 1
    shift_mass(state, domain, node, k, 1.0)
    shift_marks(state, work, k, 1.0)
    first = 0
    for s in range(domain["first_side"], domain["first_marked"]):
        side = state.sides[s]
        term, profile = state.terms[side["term"]], work.profile[first:]
        columns = list_blocks(state, term, side["position"], k, blocks)
        for statistic in range(term["statistics"]):
            for column in range(columns):
                state.stats[blocks[column], statistic] += profile[column, statistic]
        first += columns


@helper
def joining_gain(state: State, work: Scratch, d: int, k: int) -> float:
    """The change in log marginal likelihood if the lifted node joined class k."""
    domain, gathered, stats = state.domains[d], work.gathered, state.stats
    later = after_row(gathered)
    blocks, gain, first, waiting = work.blocks[0], marks_gain(state, work, k), 0, 0
    for s in range(domain["first_side"], domain["first_marked"]):
        side = state.sides[s]
        term = state.terms[side["term"]]
        columns = list_blocks(state, term, side["position"], k, blocks[waiting:])
        # A block such as (k, k) is met from several sides; each must see the earlier ones.
        more = s + 1 < domain["first_marked"] and state.sides[s + 1]["term"] == side["term"]
        own, profile = blocks[waiting:], work.profile[first:]
        for statistic in range(term["statistics"]):
            before, after = gathered[statistic, waiting:], gathered[later + statistic, waiting:]
            for column in range(columns):
                before[column] = held = stats[own[column], statistic]
                after[column] = held + profile[column, statistic]
            for column in range(columns if more else 0):
                stats[own[column], statistic] = after[column]
        first += columns
        if more:
            waiting += columns
            continue
        for statistic in range(term["statistics"]):
            for back in range(waiting):
                at = np.uint32(waiting - 1 - back)
                stats[blocks[at], statistic] = gathered[statistic, at]
        gain += sum_marginals(term, gathered, later, waiting + columns)
        gain -= sum_marginals(term, gathered, 0, waiting + columns)
        waiting = 0
    return gain
