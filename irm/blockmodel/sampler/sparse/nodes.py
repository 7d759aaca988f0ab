"""Gibbs steps for one node at a time.

A node with d counts, c of them with class l, joins class k of n nodes, mass M and total count D
with odds n (kappa M)^kappa M^d gamma(A) / gamma(A + kappa + d), where A = n kappa + D, times
(a + C_kl) ... (a + C_kl + c - 1) / (b + M M_l)^c for each l. Most steps weigh only the classes
that link to a random neighbour's class. That set does not depend on the node's own class, so a
step within it is exact.

A large kappa ties a class's mass to its size, and with fixed masses a node could hardly move. So
masses grow and shrink with their classes. The odds allow for what that does to the masses' prior
and the node's own links, and a Metropolis test for what it does to the other links.
"""

import math

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import signed
from irm.blockmodel.sampler.sparse import attributes
from irm.blockmodel.sampler.sparse.arrays import (
    ABSENT,
    FREE,
    LINKS,
    PRESENT,
    SELF_LINKS,
    TOP,
    UNOBSERVED,
    SparseScratch,
    SparseState,
)
from irm.blockmodel.sampler.sparse.counts import (
    close_slot,
    facing,
    links_of,
    list_linked,
    neighbour,
    open_slot,
    own_share,
    read_profile,
    shift,
    sides_of,
)
from irm.blockmodel.sampler.sparse.latent_counts import gamma_draw
from irm.blockmodel.sampler.sparse.log_sums import (
    SAFE_FACTORS,
    log_gamma,
    log_rising,
    sum_log1p,
    whole_lanes,
)
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.lanes import (
    LANES,
    Lanes,
    exponent,
    gather,
    larger,
    largest,
    load,
    mantissa,
    spread,
    store,
    total,
)
from irm.compiled.random import accept
from irm.compiled.special import LOG_TWO, exp, log
from irm.probability.restaurant import log_opening, log_pull

#: The share of steps that weigh every class.
THOROUGH = 0.1
#: Above this count with one class, gamma functions are quicker than a factor for each.
MOST_FACTORS = 32
#: Up to this kappa, masses stay as they are, since the test would cost more than it gains.
TIED = 10.0
#: Rows of `work.constants`: the mass's own part of `base`, and the costs of a count within the
#: class and of a loop.
_OF_MASS, _WITHIN, _LOOP = 0, 1, 2
_NEVER = -1e30


@inlined
def _growth(net: SparseState, side: int, k: int) -> float:
    """The factor on a class's mass when it gains a member."""
    return 1.0 + 1.0 / net.sizes[k] if net.kappa[side] > TIED and net.sizes[k] > 0 else 1.0


@helper
def _note_mass(net: SparseState, work: SparseScratch, k: int) -> None:
    b, last = net.terms[LINKS]["b"], facing(net, 0)
    product = net.mass[0, k] * _growth(net, 0, k) * net.mass[last, k] * _growth(net, last, k)
    work.constants[_OF_MASS, k] = 0.0
    for side in range(sides_of(net)):
        work.inverse[side, k] = b / (net.mass[side, k] * _growth(net, side, k))
        work.constants[_OF_MASS, k] += net.kappa[side] * math.log(
            net.kappa[side] * net.mass[side, k]
        )
    work.constants[_LOOP, k] = math.log(b / product + own_share(net))
    work.constants[_WITHIN, k] = work.constants[_LOOP, k] - math.log(b / product + 1.0)


@helper
def _set_base(net: SparseState, work: SparseScratch, k: int, base: float) -> None:
    """By the node's self-link."""
    work.base[UNOBSERVED, k] = base
    if len(net.terms) > SELF_LINKS:
        present = net.terms[SELF_LINKS]["a"] + net.selves[PRESENT, k]
        absent = net.terms[SELF_LINKS]["b"] + net.selves[ABSENT, k]
        work.base[PRESENT, k] = base + math.log(present / (present + absent))
        work.base[ABSENT, k] = base + math.log(absent / (present + absent))


@helper
def _note_members(net: SparseState, work: SparseScratch, k: int) -> None:
    base = log_pull(net.sizes[k]) + work.constants[_OF_MASS, k]
    for side in range(sides_of(net)):
        shape = net.sizes[k] * net.kappa[side] + net.totals[side, k]
        work.shape[side, k] = shape + net.kappa[side]
        base += log_gamma(shape) - log_gamma(shape + net.kappa[side])
        growth = _growth(net, side, k)
        if growth > 1.0:
            added = (growth - 1.0) * net.mass[side, k]
            base += net.kappa[side] * ((net.sizes[k] + 1) * math.log(growth) - added)
    _set_base(net, work, k, base)


@inlined
def _note_empty(net: SparseState, work: SparseScratch, k: int) -> None:
    work.base[ABSENT, k] = work.base[PRESENT, k] = work.base[UNOBSERVED, k] = _NEVER
    work.constants[_LOOP, k] = 0.0
    for side in range(sides_of(net)):
        work.inverse[side, k], work.shape[side, k] = 1.0, net.kappa[side]


@helper
def _offer_new_class(
    net: SparseState, work: SparseScratch, k: int, offered: float, rng: np.random.Generator
) -> None:
    """Slot k is the lifted node's own, with its masses, or else an empty one that gets some.

    Its odds are weighted by how those masses are proposed (Neal 2000, algorithm 8), and divided
    by the share of sweeps in which a node in company is `offered` it: a lone node always is.
    """
    a, b, slots = net.terms[LINKS]["a"], net.terms[LINKS]["b"], len(net.sizes)
    nodes, others = len(net.classes), max(1, slots - net.marks[FREE] - 1)
    base, own = log_opening(net.domains[0]["alpha"] / offered), work.scores
    for side in range(sides_of(net)):
        own[side], net.mass[side, k] = net.mass[side, k], 0.0
    for side in range(sides_of(net)):
        kappa, across = net.kappa[side], facing(net, side)
        shape, rate = kappa, kappa + a * nodes / (b + nodes / others)
        for at in range(work.reach[side]):
            other = work.touched[side, at]
            shape += work.profile[side, other] * b / (b + net.mass[across, other])
        if own[side] == 0.0:
            own[side] = gamma_draw(shape, rng) / rate
        mass, first = own[side], across * slots
        base += kappa * (math.log(kappa * mass) - mass) - log_gamma(kappa)
        base -= shape * math.log(rate * mass) - rate * mass - log_gamma(shape)
        base -= a * sum_log1p(mass / b, net.mass, first, first + net.marks[TOP])
        work.shape[side, k] = kappa
    for side in range(sides_of(net)):
        net.mass[side, k] = own[side]
    base -= a * math.log1p(own_share(net) * own[0] * own[facing(net, 0)] / b)
    _note_mass(net, work, k)
    _set_base(net, work, k, base)


@inlined
def _list_factors(net: SparseState, work: SparseScratch, node: int) -> tuple[int, int]:
    """One for each count, side after side. Returns where the first side's end, and the last's."""
    a, slots, count, middle = net.terms[LINKS]["a"], len(net.sizes), 0, 0
    for side in range(sides_of(net)):
        middle, across = count, facing(net, side)
        for at in range(work.reach[side]):
            other = work.touched[side, at]
            if work.profile[side, other] <= MOST_FACTORS:
                row, mass = (across * slots + other) * slots, net.mass[across, other]
                for step in range(int(work.profile[side, other])):
                    work.rows[count] = row
                    work.factors[count, 0], work.factors[count, 1] = a + step, mass
                    count += 1
    return (middle if sides_of(net) == 2 else count), count


@inlined
def _count_own_block(net: SparseState, work: SparseScratch, node: int, sign: float) -> None:
    """Loops, links out and links in can all fall in one block. Each must see the earlier ones."""
    for side in range(sides_of(net)):
        for at in range(work.reach[side] if side or net.loops[node] else 0):
            k = work.touched[side, at]
            earlier = net.loops[node] + side * work.profile[0, k]
            net.counts[facing(net, side), k, k] += sign * earlier


@inlined
def _fetch(array: Floats, row: int, work: SparseScratch, at: int, every: bool) -> Lanes:
    return load(array, row + at) if every else gather(array, row, work.candidates[at:])


@helper
def _heavy_score(net: SparseState, work: SparseScratch, node: int, at: int, every: bool) -> Lanes:
    """What loops add, and counts that have no factors. They come last in the degree's product."""
    a, slots, loops = net.terms[LINKS]["a"], len(net.sizes), net.loops[node]
    score = spread(0.0)
    if loops > 0.0:
        score = log_rising(a + _fetch(net.diagonal, 0, work, at, every), loops)
        score = score - loops * _fetch(work.constants, _LOOP * slots, work, at, every)
    for side in range(sides_of(net)):
        across, rest = facing(net, side), loops / own_share(net)
        for place in range(work.reach[side] if net.degrees[side, node] > MOST_FACTORS else 0):
            other = work.touched[side, place]
            amount = work.profile[side, other]
            if amount > MOST_FACTORS:
                held = _fetch(net.counts, (across * slots + other) * slots, work, at, every)
                inverse = _fetch(work.inverse, side * slots, work, at, every)
                score = score + log_rising(a + held, amount)
                score = score - amount * log(inverse + net.mass[across, other])
                rest += amount
        if rest > 0.0:
            shape = _fetch(work.shape, side * slots, work, at, every)
            score = score - log_rising(shape + (net.degrees[side, node] - rest), rest)
    return score


@inlined
def _score(
    net: SparseState,
    work: SparseScratch,
    node: int,
    stops: tuple[int, int],
    count: int,
    every: bool,
) -> Lanes:
    """The log odds of every slot or of the candidates, into `work.scores`; returns the highest."""
    slots, best, degree = len(net.sizes), spread(_NEVER), 0.0
    for side in range(sides_of(net)):
        degree += net.degrees[side, node]
    for at in range(0, count, LANES):
        score = _fetch(work.base, signed(net.self_links[node]) * slots, work, at, every)
        odds, powers, first = spread(1.0), spread(0.0), 0
        for side in range(sides_of(net)):
            inverse = _fetch(work.inverse, side * slots, work, at, every)
            shape, stop = _fetch(work.shape, side * slots, work, at, every), stops[side]
            for begin in range(first, stop, SAFE_FACTORS):
                divisor = spread(1.0)
                for step in range(begin, min(stop, begin + SAFE_FACTORS)):
                    factor = np.uint64(step)
                    held = _fetch(net.counts, work.rows[factor], work, at, every)
                    odds = odds * (held + work.factors[factor, 0])
                    divisor = divisor * ((inverse + work.factors[factor, 1]) * shape)
                    shape = shape + 1.0
                odds = odds / divisor
                powers, odds = powers + exponent(odds), mantissa(odds)
            first = stop
        score = score + LOG_TWO * powers + log(odds)
        if degree > stops[1]:
            score = score + _heavy_score(net, work, node, at, every)
        if len(net.code_priors):
            score = score + attributes.log_chances(net, work, node, at, every)
        store(work.scores, at, score)
        best = larger(best, score)
    return best


@inlined
def _choose(work: SparseScratch, count: int, top: float, u: float) -> tuple[int, float]:
    """First a lane, and then a place along it. The scores become odds, whose sum is returned."""
    scores, sums, width = work.scores, spread(0.0), whole_lanes(count)
    for at in range(0, count, LANES):
        odds = exp(load(scores, at) - top)
        store(scores, at, odds)
        sums = sums + odds
    store(scores, width, sums)
    left, at = u * total(sums), 0
    while at < LANES - 1 and left >= scores[width + at]:
        left -= scores[width + at]
        at += 1
    while at + LANES < width and left >= scores[at]:
        left -= scores[at]
        at += LANES
    return at, total(sums)


@inlined
def _list_candidates(
    net: SparseState, work: SparseScratch, node: int, rng: np.random.Generator
) -> int:
    """None, if the step is to weigh every class."""
    if links_of(net, node) == 0 or rng.random() < THOROUGH:
        return -1
    side, other = neighbour(net, node, rng)
    return list_linked(net, work, facing(net, side), signed(net.classes[other]))


@inlined
def _draw_class(
    net: SparseState, work: SparseScratch, node: int, new: int, crowd: int, rng: np.random.Generator
) -> int:
    own = place = signed(net.classes[node])
    slots, net.unsure[node] = len(net.sizes), 0.0
    count = _list_candidates(net, work, node, rng) if crowd else -1
    every = count < 0 or count > crowd
    if every:
        count = net.marks[TOP]
    else:
        if new >= 0:
            work.candidates[count] = new
            count += 1
        place = -1
        for at in range(count):
            place = at if work.candidates[at] == own else place
        if count < 2 or place < 0:
            return own
        for at in range(count, whole_lanes(count)):
            work.candidates[at] = slots - 1  # always empty
    stops, row = _list_factors(net, work, node), signed(net.self_links[node])
    _count_own_block(net, work, node, 1.0)
    for at in range(work.reach[0] if sides_of(net) == 1 else 0):
        k = work.touched[0, at]
        work.listed[0, at] = work.base[row, k]
        work.base[row, k] -= work.profile[0, k] * work.constants[_WITHIN, k]
    if every:
        best = _score(net, work, node, stops, count, True)
    else:
        best = _score(net, work, node, stops, count, False)
    for at in range(work.reach[0] if sides_of(net) == 1 else 0):
        work.base[row, work.touched[0, at]] = work.listed[0, at]
    _count_own_block(net, work, node, -1.0)
    choice, together = _choose(work, count, largest(best), rng.random())
    net.unsure[node] = 1.0 - work.scores[place] / together
    choice = choice if every else signed(work.candidates[choice])
    return choice if net.sizes[choice] > 0 or choice == new else own


@helper
def _gain_of_growth(net: SparseState, work: SparseScratch, k: int) -> float:
    """What the lifted node's score for class k leaves out."""
    a, b, slots, gain = net.terms[LINKS]["a"], net.terms[LINKS]["b"], len(net.sizes), 0.0
    growths = _growth(net, 0, k), _growth(net, facing(net, 0), k)
    within = net.mass[0, k] * net.mass[facing(net, 0), k]
    own = (b + own_share(net) * within) / (b + own_share(net) * within * growths[0] * growths[1])
    for side in range(sides_of(net)):
        growth, logs = growths[side], spread(0.0)
        for at in range(0, net.marks[TOP], LANES):
            exposure = net.mass[side, k] * load(net.mass, facing(net, side) * slots + at)
            counts = load(net.counts, (side * slots + k) * slots + at)
            logs = logs + (a + counts) * log((b + growth * exposure) / (b + exposure))
        gain += net.totals[side, k] * math.log(growth) - total(logs)
        # The row took the own block for any other, and in the score it grew on one side only.
        own *= (b + growth * within) / (b + within)
        grown = (b + growth * within) / (b + growths[0] * growths[1] * within)
        gain += work.profile[side, k] * math.log(grown)
    return gain + (a + net.diagonal[k]) * math.log(own)


@inlined
def _passes(
    net: SparseState, work: SparseScratch, own: int, choice: int, new: int, rng: np.random.Generator
) -> bool:
    """The class on offer has no blocks unless the node is in it."""
    spare, last = new if new >= 0 else len(net.sizes) - 1, facing(net, 0)
    masses = net.mass[0, spare], net.mass[last, spare]
    net.mass[0, spare] = net.mass[last, spare] = 0.0
    gain = _gain_of_growth(net, work, choice) - _gain_of_growth(net, work, own)
    net.mass[0, spare], net.mass[last, spare] = masses
    return accept(gain, rng)


@kernel
def move_nodes(
    net: SparseState,
    work: SparseScratch,
    first: int,
    crowd: int,
    offers: float,
    rng: np.random.Generator,
) -> int:
    """From node `first` on; it returns the node at which the slots ran out, if they did.

    A step that would have more candidates than `crowd` weighs every class. A share `offers` of
    the steps offer a new class.
    """
    tied = max(net.kappa[0], net.kappa[facing(net, 0)]) > TIED
    for k in range(len(net.sizes)):
        if net.sizes[k] > 0:
            _note_mass(net, work, k)
            _note_members(net, work, k)
        else:
            _note_empty(net, work, k)
    for node in range(first, len(net.classes)):
        if net.marks[FREE] < 2:
            return node
        own = signed(net.classes[node])
        turn = 0.0 if net.sizes[own] == 1 else rng.random()
        if turn >= net.visits[node]:
            continue
        offered = offers * net.visits[node]
        kept = work.base[ABSENT, own], work.base[PRESENT, own], work.base[UNOBSERVED, own]
        shapes = work.shape[0, own], work.shape[facing(net, 0), own]
        read_profile(net, work, node)
        shift(net, work, node, own, -1)
        new = -1
        if net.sizes[own] > 0:
            if tied:
                for side in range(sides_of(net)):
                    net.mass[side, own] /= _growth(net, side, own)
                _note_mass(net, work, own)
            _note_members(net, work, own)
        if turn < offered:
            new = open_slot(net) if net.sizes[own] > 0 else own
            _offer_new_class(net, work, new, offered, rng)
        choice = _draw_class(net, work, node, new, crowd, rng)
        if tied:
            if choice != own and not _passes(net, work, own, choice, new, rng):
                choice = own
            for side in range(sides_of(net)):
                net.mass[side, choice] *= _growth(net, side, choice)
        shift(net, work, node, choice, 1)
        if tied:
            _note_mass(net, work, choice)
        if new >= 0 and choice != new:
            close_slot(net, new)
            _note_empty(net, work, new)
        if choice == own:
            work.base[ABSENT, own], work.base[PRESENT, own], work.base[UNOBSERVED, own] = kept
            work.shape[0, own], work.shape[facing(net, 0), own] = shapes
        else:
            net.classes[node] = choice
            _note_members(net, work, choice)
        net.tally[0, 0] += 1
        net.tally[0, 1] += choice != own
    return len(net.classes)
