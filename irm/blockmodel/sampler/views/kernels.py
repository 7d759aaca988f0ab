"""The compiled steps of the moves between views."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.blockmodel.model.arrays import Scratch, State
from irm.blockmodel.sampler.general.kernels.counts import drop, joining_gain, lift
from irm.blockmodel.sampler.general.kernels.hyperparameters import gather_term, term_likelihood
from irm.compiled.jit import kernel
from irm.compiled.random import choose, exponentiate
from irm.probability.restaurant import log_opening, log_pull


@kernel
def select_terms(state: State, sides: NDArray[Any], spare: NDArray[Any], active: Bools) -> None:
    """Put inactive terms' sides past their domain's last. `sides` are the layout's."""
    for s in range(len(sides)):
        spare[s] = state.sides[state.terms[sides[s]["term"]]["side"][sides[s]["position"]]]
    place = 0
    for d in range(len(state.domains)):
        first = state.domains[d]["first_side"]
        stop = state.domains[d + 1]["first_side"] if d + 1 < len(state.domains) else len(sides)
        state.domains[d]["first_marked"] = first
        for kept in (True, False):
            for s in range(first, stop):
                t, position = sides[s]["term"], sides[s]["position"]
                if active[t] == kept:
                    term = state.terms[t]
                    term["active"] = kept
                    state.domains[d]["first_marked"] += kept and term["arity"] > 1
                    state.sides[place] = spare[s]
                    state.sides[place]["corrected"] = sides[s]["corrected"] * kept
                    term["side"][position] = place
                    if term["symmetric"] and position == 0:
                        term["side"][1] = place
                    place += 1
            if kept:
                state.domains[d]["stop_side"] = place


@kernel
def score_terms(state: State, work: Scratch, scores: Floats) -> None:
    """Each term's log marginal likelihood, given the classes, if it is active."""
    for t in range(len(state.terms)):
        term = state.terms[t]
        if term["active"]:
            scores[t] = term_likelihood(term, work.gathered, gather_term(state, work, term))


@kernel
def reseat_units(
    scores: Floats,
    view_of: Ints,
    movable: Bools,
    sizes: Ints,
    odds: Floats,
    rng: np.random.Generator,
) -> int:
    """A Gibbs sweep among the existing views, by `scores[view, unit]`. Returns how many moved.

    A lone unit stays put, so the sweep conditions on the number of views.
    """
    moved = 0
    for unit in range(len(view_of)):
        own = view_of[unit]
        if movable[unit] and sizes[own] > 1:
            sizes[own] -= 1
            for view in range(len(sizes)):
                odds[view] = log_pull(sizes[view]) + scores[view, unit]
            exponentiate(odds, len(sizes))
            view_of[unit] = choose(odds, len(sizes), rng)
            sizes[view_of[unit]] += 1
            moved += view_of[unit] != own
    return moved


@kernel
def seat_nodes(
    state: State,
    work: Scratch,
    order: Ints,
    replayed: Ints,
    most: int,
    odds: Floats,
    rng: np.random.Generator,
) -> float:
    """Deal all nodes, which wait in class 0, into classes from 1 on, by sequential allocation.

    Returns the log probability of doing so, or NaN if a domain needs more than `most` classes.
    Unless `replayed` is empty it holds the classes to take, numbered as they first come in order.
    """
    log_probability = 0.0
    for node in order:
        d = 0
        while node >= state.domains[d]["stop_node"]:
            d += 1
        domain = state.domains[d]
        count = domain["count"]
        lift(state, work, d, node)
        for k in range(1, count + 1):
            prior = log_pull(state.sizes[d, k]) if k < count else log_opening(domain["alpha"])
            odds[k - 1] = prior + joining_gain(state, work, d, k)
        score = odds[replayed[node] - 1] if len(replayed) else 0.0
        top, total = exponentiate(odds, count), 0.0
        for k in range(count):
            total += odds[k]
        if len(replayed):
            choice = replayed[node]
        else:
            choice = 1 + choose(odds, count, rng)
            score = top + math.log(odds[choice - 1])
        if choice > most:
            return math.nan
        log_probability += score - top - math.log(total)
        drop(state, work, d, node, choice)
        domain["count"] += choice == count
    return log_probability
