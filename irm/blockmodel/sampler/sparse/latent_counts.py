"""Drawing what the moves condition on or integrate out: counts, rates and weights."""

import math

import numpy as np

from irm.blockmodel.model.arrays import signed
from irm.blockmodel.sampler.sparse.arrays import EXTRAS, LINKS, TOP, SparseScratch, SparseState
from irm.blockmodel.sampler.sparse.counts import (
    add_count,
    add_to_degrees,
    add_to_linked_block,
    facing,
    own_share,
    sides_of,
)
from irm.blockmodel.sampler.sparse.log_sums import whole_lanes
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.random import gamma_in_parts, positive_poisson, positive_poisson_at

_TINY = 1e-200


@helper
def gamma_draw(shape: float, rng: np.random.Generator) -> float:
    draw, boost = gamma_in_parts(shape, rng)
    return max(_TINY, draw * math.exp(boost)) if boost else draw


@inlined
def _block(net: SparseState, source: int, target: int) -> tuple[int, int]:
    k, other = net.classes[source], net.classes[target]
    return (k, other) if sides_of(net) == 2 else (min(k, other), max(k, other))


@inlined
def _weight(net: SparseState, source: int, target: int) -> float:
    return net.weights[0, source] * net.weights[facing(net, 0), target]


@kernel
def expose(net: SparseState) -> None:
    """Each block's weight of observed cells."""
    count, facing_mass = net.marks[TOP], net.mass[facing(net, 0)]
    for k in range(count):
        row, mass = net.exposure[k], net.mass[0, k]
        for other in range(whole_lanes(count)):
            row[other] = mass * facing_mass[other]
        row[: 0 if sides_of(net) == 2 else k] = 0.0
        row[k] *= own_share(net)
    for node in range(len(net.classes)):
        k = signed(net.classes[node])
        left = net.exposure[k, k] - own_share(net) * _weight(net, node, node)
        net.exposure[k, k] = max(left, 0.0)
    for cell in range(len(net.missing)):
        source, target = signed(net.missing[cell, 0]), signed(net.missing[cell, 1])
        block = _block(net, source, target)
        net.exposure[block] = max(net.exposure[block] - _weight(net, source, target), 0.0)


@inlined
def _rate(net: SparseState, source: int, target: int, rng: np.random.Generator) -> float:
    """A block's rate is drawn when it is first needed, which is before its count changes."""
    (k, other), term = _block(net, source, target), net.terms[LINKS]
    if net.exposure[k, other] >= 0.0:
        events = gamma_draw(term["a"] + net.counts[0, k, other], rng)
        net.exposure[k, other] = -events / (term["b"] + net.exposure[k, other])
    return -net.exposure[k, other] * _weight(net, source, target)


@inlined
def _add_extra(net: SparseState, side: int, node: int, other: int, amount: float) -> None:
    at = net.marks[EXTRAS]
    net.extras[at, 0], net.extras[at, 1] = other, net.first_extra[side, node]
    net.extra_amounts[at], net.first_extra[side, node] = amount, at
    net.marks[EXTRAS] += 1


@kernel
def draw_counts(net: SparseState, rng: np.random.Generator) -> None:
    """Those behind the links, and those of the unobserved cells, given the weights."""
    # One uniform draw serves a run of ones: given that it is below `left`, it is uniform there.
    u, left = rng.random(), 1.0
    for link in range(len(net.ends)):
        source, target = net.ends[link, 0], net.ends[link, 1]
        rate, amount = _rate(net, source, target, rng), 1.0
        if u < left * (1.0 - 0.5 * rate):
            left *= 1.0 - 0.5 * rate
        else:
            amount, u, left = positive_poisson_at(rate, u / left), rng.random(), 1.0
        change = amount - net.link_counts[link]
        if change != 0.0:
            add_to_linked_block(net, 0, net.classes[source], net.classes[target], change)
            add_to_degrees(net, source, target, change)
            net.link_counts[link] = amount
            net.amounts[net.entries[link, 0]] = net.amounts[net.entries[link, 1]] = amount
    # The cells lie end to end on one Poisson process, so that a zero needs no draw of its own.
    wait = rng.standard_exponential()
    for node in range(len(net.classes)):
        rate = own_share(net) * _rate(net, node, node, rng)
        wait -= rate
        if wait < 0.0:
            net.loops[node], wait = positive_poisson(rate, rng), rng.standard_exponential()
            add_count(net, node, node, net.loops[node])
    for cell in range(len(net.missing)):
        source, target = signed(net.missing[cell, 0]), signed(net.missing[cell, 1])
        rate = _rate(net, source, target, rng)
        wait -= rate
        if wait < 0.0:
            amount, wait = positive_poisson(rate, rng), rng.standard_exponential()
            add_count(net, source, target, amount)
            _add_extra(net, 0, source, target, amount)
            _add_extra(net, facing(net, 0), target, source, amount)


@kernel
def draw_weights(net: SparseState, work: SparseScratch, rng: np.random.Generator) -> None:
    """Share each class's mass out among its nodes."""
    sums = work.scores
    for side in range(sides_of(net)):
        weights = net.weights[side]
        sums[:] = 0.0
        for node in range(len(weights)):
            weights[node] = gamma_draw(net.kappa[side] + net.degrees[side, node], rng)
            sums[net.classes[node]] += weights[node]
        for node in range(len(weights)):
            weights[node] *= net.mass[side, net.classes[node]] / sums[net.classes[node]]
