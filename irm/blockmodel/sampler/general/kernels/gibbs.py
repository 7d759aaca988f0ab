"""A Gibbs sweep among the existing classes, given a draw of the block parameters.

A lone node stays put, so the sweep conditions on the number of classes. Other moves change it.
"""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import State, signed
from irm.blockmodel.sampler.general.kernels.scores import score
from irm.blockmodel.sampler.general.kernels.tables import (
    LOG_SIZES,
    Tables,
    row_width,
    shift_background,
)
from irm.compiled.jit import inlined, kernel
from irm.compiled.lanes import LANES, larger, largest, load, spread, store, total
from irm.compiled.random import log_gamma_draw
from irm.compiled.special import exp
from irm.probability.restaurant import log_pull, pull


@inlined
def _leads(table: Floats, width: int, own: int, margin: float) -> bool:
    """Whether the own class's score is the only one within the margin of it, or above."""
    floor, excess = table[own] - margin, spread(0.0)
    for at in range(0, width, LANES):
        excess = excess + larger(load(table, at) - floor, 0.0)
    return total(excess) <= table[own] - floor


@inlined
def _choose(table: Floats, width: int, count: int, own: int, company: int, u: float) -> int:
    """A draw from the scores. They counted the node itself in its class's size."""
    best = load(table, 0)
    for at in range(LANES, width, LANES):
        best = larger(best, load(table, at))
    top, sums = largest(best), spread(0.0)
    for at in range(0, count, LANES):
        odds = exp(load(table, at) - top)
        store(table, at, odds)
        sums = sums + odds
    excess = table[own] * (1.0 - pull(company) / pull(company + 1))
    left = u * (total(sums) - excess) - (table[own] - excess)
    if left >= 0.0:
        for k in range(count):
            if k != own:
                left -= table[k]
                if left < 0.0:
                    return k
    return own


@kernel
def gibbs_sweep(state: State, tables: Tables, d: int, rng: np.random.Generator) -> int:
    """Redraw each node's class and weights; return how many moved. Block counts go stale."""
    domain, table = state.domains[d], tables.table
    count, moved, weighted = domain["count"], 0, False
    for s in range(domain["first_side"], domain["first_marked"]):
        weighted |= state.sides[s]["corrected"] != 0
    # A lead of `margin` gives the own class over 99% of the odds, and the draw tries it first.
    width, margin = row_width(count), math.log(200.0 * count)
    first_node = domain["first_node"] if len(state.weights) else domain["first_free"]
    for node in range(first_node, domain["stop_node"]):
        if not weighted and state.visits[node] < 1.0 and rng.random() >= state.visits[node]:
            continue
        own = signed(state.classes[node])
        free = state.sizes[d, own] > 1 and node >= domain["first_free"]
        if not free and not weighted:
            continue
        score(state, tables, domain, node, own, width)
        choice = own
        if free:
            u, state.unsure[node] = rng.random(), not _leads(table, width, own, margin)
            if u > 0.99 or state.unsure[node]:
                choice = _choose(table, width, count, own, state.sizes[d, own] - 1, u)
        if choice == own and not weighted:
            continue
        shift_background(state, table, d, node, own, -1.0)
        for s in range(domain["first_side"], domain["first_marked"] if weighted else 0):
            side = state.sides[s]
            if side["corrected"]:
                at = side["weights"] + node
                shape = (
                    side["kappa"]
                    + state.terms[side["term"]]["inverse_temperature"] * state.weights[at, 1]
                )
                log_rate = table[(side["layer_row"] - 1) * width + choice]
                state.weights[at, 0] = math.exp(log_gamma_draw(shape, rng) - log_rate)
        shift_background(state, table, d, node, choice, 1.0)
        if choice != own:
            state.classes[node] = choice
            tables.moves[moved, 0], tables.moves[moved, 1] = node, own
            moved += 1
            for k, change in ((own, -1), (choice, 1)):
                state.sizes[d, k] += change
                table[LOG_SIZES * width + k] = log_pull(state.sizes[d, k])
    return moved
