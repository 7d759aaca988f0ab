"""Moves of one particle's classes and links. Each leaves the posterior invariant."""

import math

import numpy as np

from irm.compiled.jit import helper
from irm.compiled.random import accept, below, choose, exponentiate, log_sum
from irm.following.state import (
    ALPHA,
    NOISE,
    NONE,
    Particle,
    Tests,
    count,
    counted_block,
    empty_class,
    join,
    leave,
    link_chance,
)

Generator = np.random.Generator

#: How `_try_class` treats the object's links: as data; as unknown but staying; or drawn anew.
_GIVEN, _KEPT, _DRAWN = range(3)
#: A class is given up when its log weight is so far below that of the object's own.
_HOPELESS = 25.0


@helper
def _try_class(
    t: Tests, w: Particle, node: int, tried: int, links: int, floor: float, rng: Generator
) -> float:
    """The log weight of a class for an object that has none. Its links go to `w.tried`.

    The links come on one by one, each weighed by those before it. Where tests are noisy each is
    drawn too, and the product of the normalisers is the weight (Siepmann and Frenkel 1992).
    """
    weight = float(w.sizes[tried]) if w.sizes[tried] else w.settings[ALPHA]
    w.classes[node], scale, done = tried, 0.0, 0
    while done < t.degrees[node] and weight > floor:
        pair = t.incident[node, done]
        block, link = counted_block(t, w, pair), w.links[pair]
        if block != NONE:
            chance = link_chance(w, block)
            if links == _GIVEN:
                weight *= chance if link else 1 - chance
            else:
                linked = chance * w.fits[pair, 1]
                either = linked + (1 - chance) * w.fits[pair, 0]
                weight *= either
                if links == _DRAWN:
                    link = np.int8(rng.random() * either < linked)
            w.counts[block, link] += 1.0
            if weight < 1e-200:
                weight, scale = weight * 1e200, scale - math.log(1e200)
        w.visited[done], w.tried[tried, done] = block, link
        done += 1
    for place in range(done):
        if w.visited[place] != NONE:
            w.counts[w.visited[place], w.tried[tried, place]] -= 1.0
    w.classes[node] = NONE
    return math.log(weight) + scale if done == t.degrees[node] else -math.inf


@helper
def weigh_classes(t: Tests, w: Particle, node: int, rng: Generator) -> int:
    """Take an object out, and put each class's weight in `w.weights`. Returns how many."""
    own, noisy = w.classes[node], w.settings[NOISE] > 0
    leave(t, w, node)
    fresh = own if own != NONE and not w.sizes[own] else empty_class(w)
    own = fresh if own == NONE else own
    staying = _try_class(t, w, node, own, _KEPT if noisy else _GIVEN, 0.0, rng)
    floor, options = math.exp(staying - _HOPELESS), max(w.top[0], fresh + 1)
    for other in range(options):
        w.weights[other] = staying if other == own else -math.inf
        if other != own and (w.sizes[other] or other == fresh):
            w.weights[other] = _try_class(
                t, w, node, other, _DRAWN if noisy else _GIVEN, floor, rng
            )
    exponentiate(w.weights, options)
    return int(options)


@helper
def settle(t: Tests, w: Particle, node: int, options: int, rng: Generator) -> None:
    """Finish what `weigh_classes` began."""
    chosen = choose(w.weights, options, rng)
    for place in range(t.degrees[node]):
        w.links[t.incident[node, place]] = w.tried[chosen, place]
    join(t, w, node, chosen)


@helper
def redraw_links(t: Tests, w: Particle, rng: Generator) -> None:
    for pair in range(len(w.links)):
        count(t, w, pair, -1.0)
        chance = link_chance(w, counted_block(t, w, pair))
        linked = chance * w.fits[pair, 1]
        w.links[pair] = rng.random() * (linked + (1 - chance) * w.fits[pair, 0]) < linked
        count(t, w, pair, 1.0)


@helper
def _deal(
    t: Tests, w: Particle, members: int, one: int, other: int, replay: bool, rng: Generator
) -> float:
    """Seat the members in turn in two classes, or in one. Returns the log of the normalisers."""
    for place in range(members):
        leave(t, w, w.members[place])
    total = 0.0
    for place in range(members):
        node, chosen = w.members[place], other if place == 1 else one
        weight = _try_class(t, w, node, chosen, _GIVEN, 0.0, rng)
        if place > 1 and one != other:
            second = _try_class(t, w, node, other, _GIVEN, 0.0, rng)
            weight = log_sum(weight, second)
            if w.earlier[place] == other if replay else accept(second - weight, rng):
                chosen = other
        total += weight
        join(t, w, node, chosen)
    return total


@helper
def split_or_merge(t: Tests, w: Particle, rng: Generator) -> None:
    """By sequential allocation (Dahl 2003)."""
    objects = len(w.classes)
    first = below(objects, rng)
    second = (first + 1 + below(objects - 1, rng)) % objects
    one, other = w.classes[first], w.classes[second]
    w.members[0], w.members[1], members = first, second, 2
    for node in range(objects):
        if (
            node != first
            and node != second
            and (w.classes[node] == one or w.classes[node] == other)
        ):
            place = 2 + below(members - 1, rng)
            w.members[members] = w.members[place]
            w.members[place] = node
            members += 1
    for place in range(members):
        w.earlier[place] = w.classes[w.members[place]]
    merging = one != other
    other = other if merging else empty_class(w)
    together = _deal(t, w, members, one, one, merging, rng)
    apart = _deal(t, w, members, one, other, merging, rng)
    if accept(together - apart, rng) if merging else not accept(apart - together, rng):
        for place in range(members):
            if w.classes[w.members[place]] != one:
                leave(t, w, w.members[place])
                join(t, w, w.members[place], one)
