"""Two classes and their union, scored apart from the network, with proposals for their masses.

Each has a row of counts on each side. The first two columns are the pair itself, and the others
are the classes that it links with. A count within a class stands there once for each end.
"""

import math

import numpy as np

from irm.blockmodel.model.arrays import signed
from irm.blockmodel.sampler.sparse import attributes
from irm.blockmodel.sampler.sparse.arrays import (
    ABSENT,
    COLUMNS,
    FREE,
    LINKS,
    PRESENT,
    SELF_LINKS,
    TOP,
    UNOBSERVED,
    SparseScratch,
    SparseState,
)
from irm.blockmodel.sampler.sparse.counts import facing, list_linked, own_share, sides_of
from irm.blockmodel.sampler.sparse.log_sums import log_gamma, sum_log1p
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, load, spread, total
from irm.compiled.special import log
from irm.probability.restaurant import log_class, log_opening

FIRST, SECOND, UNION = 0, 1, 2
#: Of `pair_members`, after the counts by self-link.
SIZE = UNOBSERVED + 1
#: Of `pair_mass`: the mass, the total count, and the logistic proposal for the mass's logarithm.
MASS, TOTAL, CENTRE, SCALE = 0, 1, 2, 3
_NEWTON_STEPS = 8


@helper
def tabulate(net: SparseState, work: SparseScratch) -> None:
    a = net.terms[LINKS]["a"]
    for count in range(1, len(work.risen)):
        work.risen[count] = work.risen[count - 1] + math.log(a + (count - 1))


@inlined
def _log_risen(net: SparseState, work: SparseScratch, count: float) -> float:
    if count < len(work.risen):
        return work.risen[int(count)]
    a = net.terms[LINKS]["a"]
    return log_gamma(a + count) - log_gamma(a)


@helper
def clear_rows(net: SparseState, work: SparseScratch) -> None:
    """It keeps the columns."""
    for row in range(3):
        for side in range(sides_of(net)):
            work.pair_counts[row, side, : net.marks[COLUMNS]] = 0.0
            work.pair_mass[row, side, TOTAL] = 0.0
    work.pair_members[:] = 0.0
    work.pair_codes[:] = 0.0


@helper
def clear_pair(net: SparseState, work: SparseScratch) -> None:
    clear_rows(net, work)
    for column in range(2, net.marks[COLUMNS]):
        work.column_of[work.column_class[column]] = -1
    net.marks[COLUMNS] = 2


@inlined
def column_for(net: SparseState, work: SparseScratch, k: int) -> int:
    if work.column_of[k] < 0:
        column = net.marks[COLUMNS]
        work.column_of[k], work.column_class[column] = column, k
        for side in range(sides_of(net)):
            work.partners[side, column] = net.mass[facing(net, side), k]
        net.marks[COLUMNS] += 1
    return work.column_of[k]


@helper
def copy_class(net: SparseState, work: SparseScratch, row: int, k: int, sibling: int) -> None:
    for side in range(sides_of(net)):
        for at in range(list_linked(net, work, side, k)):
            other = signed(work.candidates[at])
            if other == k:
                work.pair_counts[row, side, row] = net.diagonal[k] / own_share(net)
            else:
                column = 1 - row if other == sibling else column_for(net, work, other)
                work.pair_counts[row, side, column] = net.counts[side, k, other]
        work.pair_mass[row, side, MASS] = net.mass[side, k]
        work.pair_mass[row, side, TOTAL] = net.totals[side, k]
    work.pair_members[row, ABSENT] = net.selves[ABSENT, k]
    work.pair_members[row, PRESENT] = net.selves[PRESENT, k]
    work.pair_members[row, SIZE] = net.sizes[k]
    for code in range(len(net.code_priors)):
        work.pair_codes[row, code] = net.code_counts[code, k]


@helper
def unite(net: SparseState, work: SparseScratch, own_slots: int) -> None:
    """Fill the union's row, and aim all three."""
    for side in range(sides_of(net)):
        union, first = work.pair_counts[UNION, side], work.pair_counts[FIRST, side]
        for column in range(net.marks[COLUMNS]):
            union[column] = first[column] + work.pair_counts[SECOND, side, column]
        union[FIRST], union[SECOND] = union[FIRST] + union[SECOND], 0.0
        totals = work.pair_mass[:, side, TOTAL]
        totals[UNION] = totals[FIRST] + totals[SECOND]
    for kind in range(SIZE + 1):
        members = work.pair_members[:, kind]
        members[UNION] = members[FIRST] + members[SECOND]
    note_outside(net, work, own_slots)
    for row in range(3):
        aim(net, work, row)


@helper
def note_outside(net: SparseState, work: SparseScratch, own_slots: int) -> None:
    """For `aim`. The pair's masses in the network must be zero."""
    others = work.outside[sides_of(net)] = len(net.sizes) - net.marks[FREE] - own_slots
    for side in range(sides_of(net)):
        masses, first = spread(0.0), side * len(net.sizes)
        for at in range(first, first + net.marks[TOP], LANES):
            masses = masses + load(net.mass, at)
        work.outside[side] = total(masses) / max(1.0, others)


@helper
def aim(net: SparseState, work: SparseScratch, row: int) -> None:
    """Fit the masses' proposals by Newton's method.

    Sizes stand in for the pair's own masses, and in the priors' part the mean for the others'.
    """
    a, b, size = net.terms[LINKS]["a"], net.terms[LINKS]["b"], work.pair_members[row, SIZE]
    width, own, priors = work.partners.shape[1], row % UNION, a * work.outside[sides_of(net)]
    for side in range(sides_of(net)):
        kappa, usual = net.kappa[side], work.outside[facing(net, side)]
        sibling = 0.0 if row == UNION else work.pair_members[1 - row, SIZE]
        work.partners[side, own], work.partners[side, 1 - own] = own_share(net) * size, sibling
        mass, curvature = size, 1.0
        for _ in range(_NEWTON_STEPS):
            slope, bend = spread(0.0), spread(0.0)
            for at in range(0, net.marks[COLUMNS], LANES):
                rest = b / (b + mass * load(work.partners, side * width + at))
                counts = load(work.pair_counts, (row * sides_of(net) + side) * width + at)
                slope, bend = slope + counts * rest, bend + counts * rest * (1.0 - rest)
            filled = mass * usual / (b + mass * usual)
            curvature = total(bend) + priors * filled * (1.0 - filled) + kappa * mass
            step = (total(slope) - priors * filled + kappa * (size - mass)) / curvature
            mass *= math.exp(min(1.5, max(-1.5, step)))
            if step * step * curvature < 1.0 and abs(step) < 0.5:
                break
        work.pair_mass[row, side, CENTRE] = math.log(mass)
        work.pair_mass[row, side, SCALE] = 0.6 / math.sqrt(curvature)


@helper
def propose_mass(net: SparseState, work: SparseScratch, row: int, rng: np.random.Generator) -> None:
    for side in range(sides_of(net)):
        own, u = work.pair_mass[row, side], rng.random()
        own[MASS] = math.exp(own[CENTRE]) * (u / (1.0 - u)) ** own[SCALE]


@inlined
def _block_score(net: SparseState, work: SparseScratch, count: float, exposure: float) -> float:
    a, b = net.terms[LINKS]["a"], net.terms[LINKS]["b"]
    score = _log_risen(net, work, count) - (a + count) * math.log1p(exposure / b)
    return score - count * math.log(b)


@inlined
def _self_link_score(net: SparseState, work: SparseScratch, row: int) -> float:
    a, b = net.terms[SELF_LINKS]["a"], net.terms[SELF_LINKS]["b"]
    present, absent = work.pair_members[row, PRESENT], work.pair_members[row, ABSENT]
    score = log_gamma(a + present) + log_gamma(b + absent) - log_gamma(a + b + present + absent)
    return score - log_gamma(a) - log_gamma(b) + log_gamma(a + b)


@helper
def class_score(net: SparseState, work: SparseScratch, row: int) -> float:
    """The class's part of the log joint, less the log density of its masses' proposal."""
    a, b, size = net.terms[LINKS]["a"], net.terms[LINKS]["b"], work.pair_members[row, SIZE]
    slots, width = len(net.sizes), work.partners.shape[1]
    score = log_opening(net.domains[0]["alpha"]) + log_class(int(size))
    if len(net.terms) > SELF_LINKS:
        score += _self_link_score(net, work, row)
    for side in range(sides_of(net)):
        kappa, own, dense = net.kappa[side], work.pair_mass[row, side], facing(net, side) * slots
        mass, shape = own[MASS], size * kappa + own[TOTAL]
        score += size * kappa * math.log(kappa) + shape * math.log(mass) - kappa * mass
        score -= log_gamma(shape) + a * sum_log1p(mass / b, net.mass, dense, dense + net.marks[TOP])
        logs, first = spread(0.0), (row * sides_of(net) + side) * width
        for at in range(2, net.marks[COLUMNS], LANES):
            partners = load(work.partners, side * width + at)
            logs = logs + load(work.pair_counts, first + at) * log(b + mass * partners)
        score -= total(logs)
        for column in range(2, net.marks[COLUMNS]):
            score += _log_risen(net, work, work.pair_counts[row, side, column])
        z = abs(math.log(mass) - own[CENTRE]) / own[SCALE]
        score += z + math.log(own[SCALE] * (1.0 + math.exp(-z)) ** 2)
    exposure = work.pair_mass[row, 0, MASS] * work.pair_mass[row, facing(net, 0), MASS]
    within = work.pair_counts[row, 0, row % UNION]
    return score + _block_score(net, work, own_share(net) * within, own_share(net) * exposure)


@helper
def gain_of_parting(net: SparseState, work: SparseScratch) -> float:
    """`class_score` of the two, with the blocks between them, less that of their union."""
    gain = class_score(net, work, FIRST) + class_score(net, work, SECOND)
    for side in range(sides_of(net)):
        masses = work.pair_mass[FIRST, side, MASS], work.pair_mass[SECOND, facing(net, side), MASS]
        count = work.pair_counts[FIRST, side, SECOND]
        gain += _block_score(net, work, count, masses[0] * masses[1])
    return gain - class_score(net, work, UNION) + attributes.gain_of_parting(net, work)


@inlined
def set_mass(net: SparseState, work: SparseScratch, k: int, row: int) -> None:
    for side in range(sides_of(net)):
        net.mass[side, k] = work.pair_mass[row, side, MASS]


@inlined
def lift_mass(net: SparseState, work: SparseScratch, k: int, row: int) -> None:
    for side in range(sides_of(net)):
        work.pair_mass[row, side, MASS], net.mass[side, k] = net.mass[side, k], 0.0
