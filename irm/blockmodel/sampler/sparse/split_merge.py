"""Splits and merges, on the classes of two nodes that are a short walk apart.

The two nodes do not depend on the partition, so their choice cancels in the ratio. A split deals
the members out one by one, beginning with those two. A merge is first scored from the counts
alone, and most fail there.
"""

import math

import numpy as np

from irm.arrays import Ints
from irm.blockmodel.model.arrays import count_proposal, signed
from irm.blockmodel.sampler.sparse import attributes, pairs
from irm.blockmodel.sampler.sparse.arrays import (
    FREE,
    LINKS,
    SELF_LINKS,
    UNOBSERVED,
    SparseScratch,
    SparseState,
)
from irm.blockmodel.sampler.sparse.counts import (
    close_slot,
    facing,
    links_of,
    neighbour,
    open_slot,
    own_share,
    read_profile,
    shift,
    sides_of,
)
from irm.blockmodel.sampler.sparse.pairs import FIRST, SECOND, SIZE, TOTAL, UNION
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.random import below
from irm.compiled.special import LOG_TWO

#: The share of partners that are any node at all.
STRANGERS = 0.1
#: Nats by which a merge of the search is beyond doubt.
_CLEAR = 10.0
#: A member's label is the number of slots plus its row, or plus this until it is dealt.
_WAITING = 2
#: Columns of `work.members`.
_NODE, _CLASS, _ROW, _SHUFFLED = 0, 1, 2, 3


@helper
def _partner(net: SparseState, node: int, rng: np.random.Generator) -> int:
    """Two steps lead to a node in a like role; one and three, to one of the same community."""
    if rng.random() < STRANGERS:
        return below(len(net.classes), rng)
    for _ in range(1 + below(3, rng)):
        if links_of(net, node) == 0:
            return below(len(net.classes), rng)
        node = neighbour(net, node, rng)[1]
    return node


@inlined
def _enlist(net: SparseState, work: SparseScratch, node: int) -> None:
    k = net.classes[node]
    work.next_member[node], work.first_member[k] = work.first_member[k], node


@inlined
def _call_up(net: SparseState, work: SparseScratch, node: int, listed: int) -> int:
    """Put a member next in order and label it as waiting, unless that is done."""
    if net.classes[node] >= len(net.sizes):
        return listed
    work.members[listed, _NODE], work.members[listed, _CLASS] = node, net.classes[node]
    net.classes[node] = len(net.sizes) + _WAITING
    return listed + 1


@helper
def _list_members(
    net: SparseState, work: SparseScratch, one: int, two: int, rng: np.random.Generator
) -> int:
    """Breadth first, which suits sparse communities, or else the best linked first."""
    members, count, most = work.members, 0, 0
    k, other = net.classes[one], net.classes[two]
    for which in range(1 + (k != other)):
        node = work.first_member[other if which else k]
        while node >= 0:
            place, most = below(count + 1, rng), max(most, links_of(net, node))
            members[count, _SHUFFLED] = members[place, _SHUFFLED]
            members[place, _SHUFFLED] = node
            node, count = work.next_member[node], count + 1
    listed = _call_up(net, work, two, _call_up(net, work, one, 0))
    done, by_links = 0, rng.random() < 0.5
    while listed < count:
        most = most * 2 // 3 if by_links else 0
        for at in range(count):
            while not by_links and done < listed < count:
                for side in range(sides_of(net)):
                    starts = net.starts[side, members[done, _NODE] :]
                    for node in net.others[starts[0] : starts[1]]:
                        if net.classes[node] == k or net.classes[node] == other:
                            listed = _call_up(net, work, signed(node), listed)
                done += 1
            if links_of(net, members[at, _SHUFFLED]) >= most:
                listed = _call_up(net, work, members[at, _SHUFFLED], listed)
    return count


@inlined
def _log_odds(net: SparseState, work: SparseScratch, node: int) -> float:
    """For the first row: as in a Gibbs step, with sizes for masses, among the nodes dealt."""
    a, b, slots = net.terms[LINKS]["a"], net.terms[LINKS]["b"], len(net.sizes)
    members = work.pair_members
    one, two = members[FIRST, SIZE] + 1.0, members[SECOND, SIZE] + 1.0
    above, under, log_odds = one - 1.0, two - 1.0, attributes.log_dealing_odds(net, work, node)
    if net.self_links[node] != UNOBSERVED:
        value, term = net.self_links[node], net.terms[SELF_LINKS]
        prior, both = term["a"] if value else term["b"], term["a"] + term["b"]
        above *= (prior + members[FIRST, value]) * (both + members[SECOND, 0] + members[SECOND, 1])
        under *= (prior + members[SECOND, value]) * (both + members[FIRST, 0] + members[FIRST, 1])
    for side in range(sides_of(net)):
        kappa = net.kappa[side]
        first = one * kappa + work.pair_mass[FIRST, side, TOTAL]
        second = two * kappa + work.pair_mass[SECOND, side, TOTAL]
        # Half way through the mass's growth. Either end would favour one row by nats of kappa.
        ratio = (one - 0.5) * (second - kappa / 2) / ((two - 0.5) * (first - kappa / 2))
        log_odds += kappa * math.log(ratio)
        for at in range(work.reach[side]):
            k = work.touched[side, at]
            if k == slots + _WAITING:
                continue
            column = k - slots if k >= slots else pairs.column_for(net, work, k)
            partner = work.partners[side, column] if k < slots else members[column, SIZE]
            share = own_share(net) if column == FIRST else 1.0
            held, cost = (
                a + share * work.pair_counts[FIRST, side, column],
                b / one + share * partner,
            )
            share = own_share(net) if column == SECOND else 1.0
            rival = a + share * work.pair_counts[SECOND, side, column]
            rival_cost = b / two + share * partner
            for step in range(int(work.profile[side, k])):
                above *= (held + step) * rival_cost * second
                under *= (rival + step) * cost * first
                first, second = first + 1.0, second + 1.0
                if not 1e-150 < above + under < 1e150:
                    log_odds += math.log(above / under)
                    above = under = 1.0
    return log_odds + math.log(above / under)


@inlined
def _join(net: SparseState, work: SparseScratch, node: int, row: int) -> None:
    slots = len(net.sizes)
    net.classes[node] = slots + row
    work.pair_members[row, SIZE] += 1.0
    attributes.deal_node(net, work, node, row)
    work.pair_members[row, net.self_links[node]] += 1.0
    for side in range(sides_of(net)):
        added = net.loops[node] / own_share(net)
        work.pair_counts[row, side, row] += added
        for at in range(work.reach[side]):
            k = work.touched[side, at]
            if k == slots + _WAITING:
                continue
            amount = work.profile[side, k]
            column = k - slots if k >= slots else pairs.column_for(net, work, k)
            work.pair_counts[row, side, column] += amount
            added += amount
            if k >= slots:
                work.pair_counts[column, facing(net, side), row] += amount
                work.pair_mass[column, facing(net, side), TOTAL] += amount
        work.pair_mass[row, side, TOTAL] += added


@helper
def _deal(
    net: SparseState,
    work: SparseScratch,
    count: int,
    replay: bool,
    threshold: float,
    rng: np.random.Generator,
) -> float:
    """Deal the members into the two rows, and return the log probability of doing so.

    With `replay` they go where they are, and it stops once that is below `threshold`. They get
    their labels back.
    """
    members, log_probability = work.members, 0.0
    for at in range(0 if replay and threshold == -math.inf else count):
        node = members[at, _NODE]
        read_profile(net, work, node)
        row = signed(members[at, _CLASS] != members[0, _CLASS]) if replay else min(at, SECOND)
        if at >= 2:
            odds = math.exp(min(500.0, max(-500.0, _log_odds(net, work, node))))
            if not replay:
                row = signed(rng.random() * (1.0 + odds) >= odds)
            log_probability += math.log((1.0 if row else odds) / (1.0 + odds))
            if log_probability < threshold:
                break
        _join(net, work, node, row)
        members[at, _ROW] = row
    for at in range(count):
        net.classes[members[at, _NODE]] = members[at, _CLASS]
        if replay:
            members[at, _ROW] = members[at, _CLASS] != members[0, _CLASS]
    return log_probability


@helper
def _carry_out(net: SparseState, work: SparseScratch, count: int, first: int, second: int) -> None:
    """The members of the second row go to class `second`."""
    work.first_member[first] = work.first_member[second] = -1
    for at in range(count):
        node = work.members[at, _NODE]
        if work.members[at, _ROW] == SECOND:
            read_profile(net, work, node)
            shift(net, work, node, signed(net.classes[node]), -1)
            shift(net, work, node, second, 1)
            net.classes[node] = second
        _enlist(net, work, node)


@inlined
def _split(
    net: SparseState,
    work: SparseScratch,
    one: int,
    two: int,
    needed: float,
    rng: np.random.Generator,
) -> bool:
    k = signed(net.classes[one])
    pairs.lift_mass(net, work, k, UNION)
    count = _list_members(net, work, one, two, rng)
    log_dealing = _deal(net, work, count, False, -math.inf, rng)
    pairs.unite(net, work, 1)
    pairs.propose_mass(net, work, FIRST, rng)
    pairs.propose_mass(net, work, SECOND, rng)
    if not pairs.gain_of_parting(net, work) - log_dealing > needed:
        pairs.set_mass(net, work, k, UNION)
        return False
    new = open_slot(net)
    _carry_out(net, work, count, k, new)
    pairs.set_mass(net, work, k, FIRST)
    pairs.set_mass(net, work, new, SECOND)
    return True


@inlined
def _merge(
    net: SparseState,
    work: SparseScratch,
    one: int,
    two: int,
    needed: float,
    strictness: float,
    rng: np.random.Generator,
) -> bool:
    k, other = signed(net.classes[one]), signed(net.classes[two])
    pairs.copy_class(net, work, FIRST, k, other)
    pairs.copy_class(net, work, SECOND, other, k)
    pairs.lift_mass(net, work, k, FIRST)
    pairs.lift_mass(net, work, other, SECOND)
    pairs.unite(net, work, 2)
    pairs.propose_mass(net, work, UNION, rng)
    threshold = (needed + pairs.gain_of_parting(net, work)) / strictness
    if strictness < 1.0 and -threshold > LOG_TWO * (net.sizes[k] + net.sizes[other]) + _CLEAR:
        threshold = -math.inf  # even a split by coins would pass, so the search spares the replay
    if threshold < 0.0:
        pairs.clear_rows(net, work)
        count = _list_members(net, work, one, two, rng)
        if _deal(net, work, count, True, threshold, rng) >= threshold:
            _carry_out(net, work, count, k, k)
            pairs.set_mass(net, work, k, UNION)
            close_slot(net, other)
            return True
    pairs.set_mass(net, work, k, FIRST)
    pairs.set_mass(net, work, other, SECOND)
    return False


@kernel
def split_merge(
    net: SparseState,
    work: SparseScratch,
    anchors: Ints,
    usual: float,
    strictness: float,
    rng: np.random.Generator,
) -> int:
    """One proposal for each row of two nodes. Returns how many it made before the slots ran out.

    A second node of -1 is found by a walk. A proposal on more than the `usual` number of nodes is
    made less often, in proportion. A `strictness` below 1 is for the initialisation: it makes
    only merges, and raises the probability of the reverse split to that power.
    """
    pairs.tabulate(net, work)
    work.first_member[:] = -1
    for node in range(len(net.classes)):
        _enlist(net, work, node)
    for proposal in range(len(anchors)):
        if net.marks[FREE] < 2:
            return proposal
        one, two = anchors[proposal, 0], anchors[proposal, 1]
        two = _partner(net, one, rng) if two < 0 else two
        k, other = net.classes[one], net.classes[two]
        size = net.sizes[k] + (k != other) * net.sizes[other]
        if one == two or rng.random() * size > usual:
            continue
        level = -rng.standard_exponential()
        if k != other:
            count_proposal(net.tally, 0, _merge(net, work, one, two, level, strictness, rng))
        elif strictness >= 1.0:
            count_proposal(net.tally, 1, _split(net, work, one, two, level, rng))
        pairs.clear_pair(net, work)
    return len(anchors)
