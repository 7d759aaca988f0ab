"""Split-merge moves by sequential allocation (Dahl 2003; Dahl and Newcomb 2022).

A merge is scored from block counts alone, and most fail there. Only those that might be
accepted need the probability of the reverse split.
"""

import math

import numpy as np

from irm.blockmodel.model.arrays import Scratch, State, count_proposal, signed
from irm.blockmodel.sampler.general.kernels.classes import (
    journal_score,
    open_journal,
    pour,
    remove_class,
    scale_class,
    undo_journal,
)
from irm.blockmodel.sampler.general.kernels.counts import drop, joining_gain, lift
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.random import below, log_gamma_draw
from irm.probability.restaurant import pull

# Numbers that a proposal needs beyond the classes in use: a new class, and a waiting pool.
SPARE_CLASSES = 2

SAMPLE, SPLIT_ALWAYS, MERGE_IF_BETTER, SCORE_MERGE = 0, 1, 2, 3


@inlined
def log_choice_ratio(classes: int, size_a: int, size_b: int, split_share: float) -> float:
    """Of choosing a merge and its anchors to choosing the split of the merged `classes`."""
    size = float(size_a + size_b)
    merge = (1.0 - split_share) / ((classes + 1.0) * classes * size_a * size_b)
    return math.log(merge / (split_share / (classes * size * (size - 1.0))))


@helper
def _list_members(
    state: State, work: Scratch, d: int, a: int, b: int, rng: np.random.Generator
) -> int:
    """In random order, but for a first from class a and a second from class b."""
    members, count = work.members, 0
    for node in range(state.domains[d]["first_node"], state.domains[d]["stop_node"]):
        if state.classes[node] == a or state.classes[node] == b:
            members[count, 0] = node
            count += 1
    for at in range(count):
        other = at + below(count - at, rng)
        while at < 2 and state.classes[members[other, 0]] != (b if at else a):
            other = at + below(count - at, rng)
        members[at, 0], members[other, 0] = members[other, 0], members[at, 0]
        members[at, 1] = state.classes[members[at, 0]]
    return count


@helper
def _both_fixed(state: State, d: int, a: int, b: int) -> bool:
    """No move may join or part the nodes before `first_free`."""
    in_a = in_b = False
    for node in range(state.domains[d]["first_node"], state.domains[d]["first_free"]):
        in_a, in_b = in_a or state.classes[node] == a, in_b or state.classes[node] == b
    return in_a and in_b


@helper
def _allocate(
    state: State,
    work: Scratch,
    d: int,
    a: int,
    b: int,
    count: int,
    replay: bool,
    threshold: float,
    rng: np.random.Generator,
) -> float:
    """Deal the members, all counted in class a, out to a and b; return the log probability.

    With `replay` they go where they were, and scoring stops once it is below `threshold`.
    """
    pool = state.domains[d]["count"]
    state.domains[d]["count"] += 1
    pour(state, work, d, a, pool)
    for at in range(count):
        state.classes[work.members[at, 0]] = pool
    log_probability = 0.0
    for at in range(count):
        node = work.members[at, 0]
        lift(state, work, d, node)
        to_a = work.members[at, 1] == a if replay else at == 0
        if at >= 2:
            log_odds = joining_gain(state, work, d, a) - joining_gain(state, work, d, b)
            log_odds += math.log(pull(state.sizes[d, a]) / pull(state.sizes[d, b]))
            log_a = -max(-log_odds, 0.0) - math.log1p(math.exp(-abs(log_odds)))
            if not replay:
                to_a = rng.random() < math.exp(log_a)
            log_probability += log_a if to_a else log_a - log_odds
        drop(state, work, d, node, a if to_a else b)
        if log_probability < threshold:
            break
    pour(state, work, d, pool, a)
    state.domains[d]["count"] -= 1
    return log_probability


@helper
def _propose_weights(
    state: State, work: Scratch, d: int, a: int, b: int, merging: bool, rng: np.random.Generator
) -> None:
    """Rescale both classes on each corrected side, and leave the factors in `work.numbers`."""
    for s in range(state.domains[d]["first_side"], state.domains[d]["stop_side"]):
        side = state.sides[s]
        if not side["corrected"]:
            continue
        kappa, mass = side["kappa"], state.mass[side["slot"]]
        shape_a, shape_b = kappa * state.sizes[d, a], kappa * state.sizes[d, b]
        inverse_temperature = state.terms[side["term"]]["inverse_temperature"] if merging else 0.0
        new_a = math.exp(log_gamma_draw(shape_a + inverse_temperature * mass[a, 1], rng)) / kappa
        new_b = math.exp(log_gamma_draw(shape_b + inverse_temperature * mass[b, 1], rng)) / kappa
        if merging:
            whole = math.exp(log_gamma_draw(shape_a + shape_b, rng)) / kappa
            new_a, new_b = whole * new_a / (new_a + new_b), whole * new_b / (new_a + new_b)
        work.numbers[2 * s], work.numbers[2 * s + 1] = new_a / mass[a, 0], new_b / mass[b, 0]
        scale_class(state, work, s, a, work.numbers[2 * s])
        scale_class(state, work, s, b, work.numbers[2 * s + 1])


@helper
def _scale_members(state: State, work: Scratch, d: int, a: int, count: int, power: float) -> None:
    """Apply (power 1) or take back (power -1) the factors of `_propose_weights`."""
    for s in range(state.domains[d]["first_side"], state.domains[d]["stop_side"]):
        side = state.sides[s]
        if side["corrected"]:
            for_a, for_b = work.numbers[2 * s] ** power, work.numbers[2 * s + 1] ** power
            for at in range(count):
                node = work.members[at, 0]
                factor = for_a if state.classes[node] == a else for_b
                state.weights[side["weights"] + node, 0] *= factor


@inlined
def _split(
    state: State, work: Scratch, d: int, a: int, share: float, mode: int, rng: np.random.Generator
) -> None:
    domain = state.domains[d]
    b = domain["count"]
    count = _list_members(state, work, d, a, a, rng)
    domain["count"] += 1
    open_journal(state, work, d, a, b)
    log_ratio = -journal_score(state, work, d, a, b)
    log_ratio -= _allocate(state, work, d, a, b, count, False, -math.inf, rng)
    _propose_weights(state, work, d, a, b, False, rng)
    log_ratio += journal_score(state, work, d, a, b)
    log_ratio += log_choice_ratio(b, state.sizes[d, a], state.sizes[d, b], share)
    accepted = mode == SPLIT_ALWAYS or math.log(1.0 - rng.random()) < log_ratio
    if accepted and math.isfinite(log_ratio) and not _both_fixed(state, d, a, b):
        _scale_members(state, work, d, a, count, 1.0)
        return
    undo_journal(state, work, d, a, b)
    state.sizes[d, a], state.sizes[d, b] = count, 0
    for at in range(count):
        state.classes[work.members[at, 0]] = a
    domain["count"] -= 1


@inlined
def _merge(
    state: State,
    work: Scratch,
    d: int,
    a: int,
    b: int,
    share: float,
    mode: int,
    rng: np.random.Generator,
) -> float:
    """Returns what the merge gains, or would gain, in log joint."""
    size_a, size_b = state.sizes[d, a], state.sizes[d, b]
    open_journal(state, work, d, a, b)
    gain = -journal_score(state, work, d, a, b)
    _propose_weights(state, work, d, a, b, True, rng)
    pour(state, work, d, b, a)
    gain += journal_score(state, work, d, a, b)
    # What the reverse split's log probability, at most 0, has to exceed.
    needed = math.inf if mode == SCORE_MERGE else -gain
    if mode == SAMPLE:
        needed += math.log(1.0 - rng.random())
        needed += log_choice_ratio(state.domains[d]["count"] - 1, size_a, size_b, share)
    if needed < 0.0 and math.isfinite(gain) and not _both_fixed(state, d, a, b):
        count = _list_members(state, work, d, a, b, rng)
        _scale_members(state, work, d, a, count, 1.0)
        if (
            mode != SAMPLE
            or _allocate(state, work, d, a, b, count, mode == SAMPLE, needed, rng) > needed
        ):
            pour(state, work, d, b, a)
            for at in range(count):
                state.classes[work.members[at, 0]] = a
            remove_class(state, work, d, b)
            return gain
        for at in range(count):
            state.classes[work.members[at, 0]] = work.members[at, 1]
        _scale_members(state, work, d, a, count, -1.0)
    undo_journal(state, work, d, a, b)
    state.sizes[d, a], state.sizes[d, b] = size_a, size_b
    return gain


@kernel
def split_merge(
    state: State,
    work: Scratch,
    d: int,
    mode: int,
    chosen: np.ndarray,
    gains: np.ndarray,
    split_share: float,
    rng: np.random.Generator,
) -> int:
    """One proposal for each entry of `gains`; fewer, if room for classes runs out.

    SAMPLE picks them at random and leaves the posterior invariant. The other modes serve
    the search for a starting point: each row of `chosen` holds a node of either class.
    """
    domain = state.domains[d]
    for proposal in range(len(gains)):
        count = domain["count"]
        if count + SPARE_CLASSES > domain["capacity"]:
            return proposal
        if mode == SAMPLE:
            splitting = rng.random() < split_share
            a = below(count, rng)
            b = (a + 1 + below(count - 1, rng)) % count
        else:
            splitting = mode == SPLIT_ALWAYS
            a = signed(state.classes[chosen[proposal, 0]])
            b = signed(state.classes[chosen[proposal, 1]])
        if splitting:
            if state.sizes[d, a] > 1:
                _split(state, work, d, a, split_share, mode, rng)
                count_proposal(state.tally, 1, domain["count"] > count)
        elif a != b:
            gains[proposal] = _merge(state, work, d, a, b, split_share, mode, rng)
            count_proposal(state.tally, 0, domain["count"] < count)
    return len(gains)
