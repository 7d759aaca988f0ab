"""Keeping the counts in step with the partition."""

import numpy as np

from irm.blockmodel.model.arrays import signed
from irm.blockmodel.sampler.sparse import attributes
from irm.blockmodel.sampler.sparse.arrays import (
    EXTRAS,
    FREE,
    TOP,
    UNOBSERVED,
    SparseScratch,
    SparseState,
)
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.lanes import lowest_bit
from irm.compiled.random import below


@inlined
def sides_of(net: SparseState) -> int:
    return len(net.kappa)


@inlined
def facing(net: SparseState, side: int) -> int:
    """The side of a link's other end."""
    return len(net.kappa) - 1 - side


@inlined
def own_share(net: SparseState) -> float:
    """Of a class's mass times itself, the part that its own block is exposed to."""
    return 0.5 * len(net.kappa)


@inlined
def links_of(net: SparseState, node: int) -> int:
    last = facing(net, 0)
    outgoing = net.starts[0, node + 1] - net.starts[0, node]
    return outgoing + last * (net.starts[last, node + 1] - net.starts[last, node])


@inlined
def neighbour(net: SparseState, node: int, rng: np.random.Generator) -> tuple[int, int]:
    """The node's side of a random one of its links, and the node at the other end."""
    outgoing = net.starts[0, node + 1] - net.starts[0, node]
    which = below(links_of(net, node), rng)
    side = signed(which >= outgoing)
    return side, signed(net.others[net.starts[side, node] + which - side * outgoing])


@inlined
def add_to_linked_block(net: SparseState, side: int, k: int, other: int, amount: float) -> float:
    """One whose count is above zero, and stays so. Returns the count before."""
    before = net.counts[side, k, other]
    net.counts[side, k, other] = net.counts[facing(net, side), other, k] = before + amount
    if k == other:
        net.diagonal[k] = before + amount
    return before


@inlined
def add_to_block(net: SparseState, side: int, k: int, other: int, amount: float) -> None:
    """It leaves the classes' totals as they are."""
    before = add_to_linked_block(net, side, k, other, amount)
    flips = signed((before == 0.0) | (before + amount == 0.0))
    net.linked[side, k, other >> 6] ^= flips << (other & 63)
    if k != other or sides_of(net) == 2:
        net.linked[facing(net, side), other, k >> 6] ^= flips << (k & 63)


@inlined
def add_count(net: SparseState, source: int, target: int, amount: float) -> None:
    add_to_block(net, 0, signed(net.classes[source]), signed(net.classes[target]), amount)
    add_to_degrees(net, source, target, amount)


@inlined
def add_to_degrees(net: SparseState, source: int, target: int, amount: float) -> None:
    k, other, last = net.classes[source], net.classes[target], facing(net, 0)
    net.degrees[0, source] += amount
    net.degrees[last, target] += amount
    net.totals[0, k] += amount
    net.totals[last, other] += amount


@helper
def list_linked(net: SparseState, work: SparseScratch, side: int, k: int) -> int:
    """Into `work.candidates`, the classes at the other end of class k's links."""
    count = 0
    for at in range((net.marks[TOP] + 63) >> 6):
        word = net.linked[side, k, at]
        while word:
            work.candidates[count] = 64 * at + lowest_bit(word)
            word ^= 1 << lowest_bit(word)
            count += 1
    return count


@helper
def read_profile(net: SparseState, work: SparseScratch, node: int) -> None:
    """The node's counts by class, without its loops. It replaces the last node's."""
    for side in range(sides_of(net)):
        profile, touched, reach = work.profile[side], work.touched[side], 0
        for at in range(work.reach[side]):
            profile[touched[at]] = 0.0
        for entry in range(net.starts[side, node], net.starts[side, node + 1]):
            k = net.classes[net.others[entry]]
            touched[reach] = k
            reach += profile[k] == 0.0
            profile[k] += net.amounts[entry]
        extra = net.first_extra[side, node]
        while extra >= 0:
            k = net.classes[net.extras[extra, 0]]
            touched[reach] = k
            reach += profile[k] == 0.0
            profile[k] += net.extra_amounts[extra]
            extra = net.extras[extra, 1]
        work.reach[side] = reach


@inlined
def _count_member(net: SparseState, node: int, k: int, sign: int) -> None:
    net.sizes[k] += sign
    attributes.count_node(net, node, k, sign)
    if net.self_links[node] != UNOBSERVED:
        net.selves[net.self_links[node], k] += sign


@helper
def shift(net: SparseState, work: SparseScratch, node: int, k: int, sign: int) -> None:
    """Count the node, whose profile has been read, into class k or out of it."""
    _count_member(net, node, k, sign)
    for side in range(sides_of(net)):
        net.totals[side, k] += sign * net.degrees[side, node]
        for at in range(work.reach[side]):
            other = work.touched[side, at]
            add_to_block(net, side, k, other, sign * work.profile[side, other])
    if net.loops[node] > 0.0:
        add_to_block(net, 0, k, k, sign * net.loops[node])


@inlined
def open_slot(net: SparseState) -> int:
    net.marks[FREE] -= 1
    k = net.free[net.marks[FREE]]
    net.marks[TOP] = max(net.marks[TOP], k + 1)
    return k


@inlined
def close_slot(net: SparseState, k: int) -> None:
    net.free[net.marks[FREE]] = k
    net.marks[FREE] += 1
    for side in range(sides_of(net)):
        net.mass[side, k] = 0.0


@kernel
def recount(net: SparseState, work: SparseScratch, afresh: bool) -> None:
    """Close up the slots, sum the masses, and leave only the counts of observed cells.

    Unless the counts are wanted `afresh` or a slot is renumbered, the links are not visited.
    """
    nodes, slots, renamed = len(net.classes), len(net.sizes), work.first_member
    net.sizes[:] = 0
    for node in range(nodes):
        net.sizes[net.classes[node]] += 1
    count = 0
    for k in range(slots):
        renamed[k] = count
        afresh |= (net.sizes[k] > 0) & (count != k)
        count += net.sizes[k] > 0
        net.free[k], net.sizes[k] = slots - 1 - k, 0
    if afresh:
        _forget_counts(net, work)
    for at in range(0, 0 if afresh else net.marks[EXTRAS], 2):
        add_count(
            net, signed(net.extras[at + 1, 0]), signed(net.extras[at, 0]), -net.extra_amounts[at]
        )
    net.marks[FREE], net.marks[TOP], net.marks[EXTRAS] = slots - count, count, 0
    net.domains[0]["count"] = count
    net.mass[:] = 0.0
    net.selves[:] = 0.0
    net.code_counts[:] = 0.0
    for node in range(nodes):
        if net.loops[node] > 0.0 and not afresh:
            add_count(net, node, node, -net.loops[node])
        k = renamed[net.classes[node]]
        net.classes[node], net.loops[node] = k, 0.0
        _count_member(net, node, k, 1)
        for side in range(sides_of(net)):
            net.mass[side, k] += net.weights[side, node]
            net.first_extra[side, node] = -1
    for link in range(len(net.ends) if afresh else 0):
        add_count(net, signed(net.ends[link, 0]), signed(net.ends[link, 1]), net.link_counts[link])


@inlined
def _forget_counts(net: SparseState, work: SparseScratch) -> None:
    for side in range(sides_of(net)):
        for k in range(net.marks[TOP]):
            for at in range(list_linked(net, work, side, k)):
                net.counts[side, k, work.candidates[at]] = 0.0
    net.linked[:] = 0
    net.diagonal[:] = 0.0
    net.totals[:] = 0.0
    net.degrees[:] = 0.0
