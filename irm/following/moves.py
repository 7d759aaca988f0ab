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
    link_probability,
)

Generator = np.random.Generator

#: How `_try_class` treats the object's links: as observed, as latent but kept, or as redrawn.
_GIVEN, _KEPT, _DRAWN = range(3)
#: A class is skipped once its log weight is this far below that of the object's current class.
_NEGLIGIBLE = 25.0


@helper
def _try_class(
    tests: Tests,
    particle: Particle,
    node: int,
    tried: int,
    links: int,
    floor: float,
    rng: Generator,
) -> float:
    """The log weight of a class for an object that has none. Its links go to `particle.tried`.

    The links are added one at a time, each conditional on the earlier ones. Under noise each is
    also drawn, and the product of the normalisers is the weight (Siepmann and Frenkel 1992).
    """
    weight = float(particle.sizes[tried]) if particle.sizes[tried] else particle.settings[ALPHA]
    particle.classes[node], scale, done = tried, 0.0, 0
    while done < tests.degrees[node] and weight > floor:
        pair = tests.incident[node, done]
        block, link = counted_block(tests, particle, pair), particle.links[pair]
        if block != NONE:
            chance = link_probability(particle, block)
            if links == _GIVEN:
                weight *= chance if link else 1 - chance
            else:
                linked = chance * particle.likelihoods[pair, 1]
                normaliser = linked + (1 - chance) * particle.likelihoods[pair, 0]
                weight *= normaliser
                if links == _DRAWN:
                    link = np.int8(rng.random() * normaliser < linked)
            particle.counts[block, link] += 1.0
            if weight < 1e-200:
                weight, scale = weight * 1e200, scale - math.log(1e200)
        particle.visited[done], particle.tried[tried, done] = block, link
        done += 1
    for place in range(done):
        if particle.visited[place] != NONE:
            particle.counts[particle.visited[place], particle.tried[tried, place]] -= 1.0
    particle.classes[node] = NONE
    return math.log(weight) + scale if done == tests.degrees[node] else -math.inf


@helper
def weigh_classes(tests: Tests, particle: Particle, node: int, rng: Generator) -> int:
    """Take an object out, and put each class's weight in `particle.weights`. Returns how many."""
    own, noisy = particle.classes[node], particle.settings[NOISE] > 0
    leave(tests, particle, node)
    fresh = own if own != NONE and not particle.sizes[own] else empty_class(particle)
    own = fresh if own == NONE else own
    staying = _try_class(tests, particle, node, own, _KEPT if noisy else _GIVEN, 0.0, rng)
    floor, options = math.exp(staying - _NEGLIGIBLE), max(particle.top[0], fresh + 1)
    for other in range(options):
        particle.weights[other] = staying if other == own else -math.inf
        if other != own and (particle.sizes[other] or other == fresh):
            particle.weights[other] = _try_class(
                tests, particle, node, other, _DRAWN if noisy else _GIVEN, floor, rng
            )
    exponentiate(particle.weights, options)
    return int(options)


@helper
def draw_class(tests: Tests, particle: Particle, node: int, options: int, rng: Generator) -> None:
    """Draw the class from the weights that `weigh_classes` left, and adopt its links."""
    chosen = choose(particle.weights, options, rng)
    for place in range(tests.degrees[node]):
        particle.links[tests.incident[node, place]] = particle.tried[chosen, place]
    join(tests, particle, node, chosen)


@helper
def redraw_links(tests: Tests, particle: Particle, rng: Generator) -> None:
    for pair in range(len(particle.links)):
        count(tests, particle, pair, -1.0)
        chance = link_probability(particle, counted_block(tests, particle, pair))
        linked = chance * particle.likelihoods[pair, 1]
        particle.links[pair] = (
            rng.random() * (linked + (1 - chance) * particle.likelihoods[pair, 0]) < linked
        )
        count(tests, particle, pair, 1.0)


@helper
def _allocate(
    tests: Tests,
    particle: Particle,
    members: int,
    one: int,
    other: int,
    replay: bool,
    rng: Generator,
) -> float:
    """Allocate the members in turn to two classes, or to one. Returns the log normaliser."""
    for place in range(members):
        leave(tests, particle, particle.members[place])
    total = 0.0
    for place in range(members):
        node, chosen = particle.members[place], other if place == 1 else one
        weight = _try_class(tests, particle, node, chosen, _GIVEN, 0.0, rng)
        if place > 1 and one != other:
            second = _try_class(tests, particle, node, other, _GIVEN, 0.0, rng)
            weight = log_sum(weight, second)
            if particle.earlier[place] == other if replay else accept(second - weight, rng):
                chosen = other
        total += weight
        join(tests, particle, node, chosen)
    return total


@helper
def split_or_merge(tests: Tests, particle: Particle, rng: Generator) -> None:
    """By sequential allocation (Dahl 2003)."""
    objects = len(particle.classes)
    first = below(objects, rng)
    second = (first + 1 + below(objects - 1, rng)) % objects
    one, other = particle.classes[first], particle.classes[second]
    particle.members[0], particle.members[1], members = first, second, 2
    for node in range(objects):
        if (
            node != first
            and node != second
            and (particle.classes[node] == one or particle.classes[node] == other)
        ):
            place = 2 + below(members - 1, rng)
            particle.members[members] = particle.members[place]
            particle.members[place] = node
            members += 1
    for place in range(members):
        particle.earlier[place] = particle.classes[particle.members[place]]
    merging = one != other
    other = other if merging else empty_class(particle)
    together = _allocate(tests, particle, members, one, one, merging, rng)
    apart = _allocate(tests, particle, members, one, other, merging, rng)
    if accept(together - apart, rng) if merging else not accept(apart - together, rng):
        for place in range(members):
            if particle.classes[particle.members[place]] != one:
                leave(tests, particle, particle.members[place])
                join(tests, particle, particle.members[place], one)
