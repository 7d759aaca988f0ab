"""The learner's arrays, and the counts that kernels rebuild for one particle at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bytes, Floats, Ints
from irm.compiled.jit import helper, inlined
from irm.probability.beta_binomial import new_memo

#: An object without a class, or a pair whose link is not drawn. Neither is counted.
NONE = -1
#: The columns of `Particles.settings`.
ALPHA, A, B, NOISE = range(4)


class Tests(NamedTuple):
    """What has been seen. Only tested pairs are listed, each once."""

    ends: Ints
    #: By pair, how often it stayed dark and how often it lit up.
    results: Ints
    #: An object's pairs are the first `degrees` entries of its row.
    incident: Ints
    degrees: Ints
    directed: bool


class Particles(NamedTuple):
    """A row for each hypothesis. Block probabilities and untested links are summed out."""

    classes: NDArray[np.int16]
    links: Bytes
    settings: Floats

    def take(self, rows: slice | NDArray[np.intp]) -> "Particles":
        return Particles(self.classes[rows], self.links[rows], self.settings[rows])


class Particle(NamedTuple):
    """One particle, unpacked."""

    classes: Ints
    links: Bytes
    settings: Floats
    sizes: Ints
    #: One entry: a bound above every class number in use.
    top: Ints
    #: By block, its tested pairs without a link and with one.
    counts: Floats
    #: By pair, the likelihood of its results without a link and with one. The greater is 1.
    likelihoods: Floats
    #: By class, for the object being placed: a weight, and the links that go with it.
    weights: Floats
    tried: Bytes
    visited: Ints
    members: Ints
    earlier: Ints
    memo: Floats


def empty_particle(tests: Tests) -> Particle:
    objects, pairs = len(tests.degrees), len(tests.ends)
    slots = objects + 2
    return Particle(
        np.zeros(objects, np.int64),
        np.zeros(pairs, np.int8),
        np.zeros(4),
        np.zeros(slots, np.int64),
        np.zeros(1, np.int64),
        np.zeros((slots * slots, 2)),
        (tests.results >= tests.results[:, ::-1]).astype(np.float64),
        np.zeros(slots),
        np.zeros((slots, 2 * slots), np.int8),
        np.zeros(2 * slots, np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int64),
        new_memo(256),
    )


@inlined
def block_of(tests: Tests, particle: Particle, source_class: int, target_class: int) -> int:
    if tests.directed or source_class <= target_class:
        return source_class * len(particle.sizes) + target_class
    return target_class * len(particle.sizes) + source_class


@inlined
def counted_block(tests: Tests, particle: Particle, pair: int) -> int:
    source, target = particle.classes[tests.ends[pair, 0]], particle.classes[tests.ends[pair, 1]]
    return (
        block_of(tests, particle, source, target)
        if min(source, target, particle.links[pair]) >= 0
        else NONE
    )


@inlined
def count(tests: Tests, particle: Particle, pair: int, step: float) -> None:
    block = counted_block(tests, particle, pair)
    if block != NONE:
        particle.counts[block, particle.links[pair]] += step


@inlined
def link_probability(particle: Particle, block: int) -> float:
    """The posterior predictive probability that one more pair in the block is linked."""
    linked = particle.settings[A] + particle.counts[block, 1]
    return float(linked / (linked + particle.settings[B] + particle.counts[block, 0]))


@helper
def leave(tests: Tests, particle: Particle, node: int) -> None:
    if particle.classes[node] != NONE:
        for place in range(tests.degrees[node]):
            count(tests, particle, tests.incident[node, place], -1.0)
        particle.sizes[particle.classes[node]] -= 1
        particle.classes[node] = NONE


@helper
def join(tests: Tests, particle: Particle, node: int, chosen: int) -> None:
    particle.classes[node] = chosen
    particle.sizes[chosen] += 1
    particle.top[0] = max(particle.top[0], chosen + 1)
    for place in range(tests.degrees[node]):
        count(tests, particle, tests.incident[node, place], 1.0)


@helper
def empty_class(particle: Particle) -> int:
    found = 0
    while particle.sizes[found]:
        found += 1
    return found


@helper
def update_likelihoods(tests: Tests, particle: Particle) -> None:
    """Without noise, `likelihoods` stay as `empty_particle` made them."""
    odds = particle.settings[NOISE] / (1 - particle.settings[NOISE])
    if odds > 0:
        for pair in range(len(particle.links)):
            margin = tests.results[pair, 1] - tests.results[pair, 0]
            lesser = odds if abs(margin) == 1 else odds ** abs(margin)
            particle.likelihoods[pair, 0] = lesser if margin > 0 else 1.0
            particle.likelihoods[pair, 1] = lesser if margin < 0 else 1.0


@helper
def load(tests: Tests, particles: Particles, number: int, particle: Particle) -> None:
    """Unpack a particle, with its classes numbered from 0 and no gaps."""
    for first in range(particle.top[0]):
        particle.sizes[first] = 0
        for block in range(
            first * len(particle.sizes), first * len(particle.sizes) + particle.top[0]
        ):
            particle.counts[block, 0] = particle.counts[block, 1] = 0.0
    for slot in range(len(particle.earlier)):
        particle.earlier[slot] = NONE
    particle.top[0] = 0
    for node in range(len(particle.classes)):
        stored = particles.classes[number, node]
        particle.classes[node] = NONE
        if stored != NONE:
            if particle.earlier[stored] == NONE:
                particle.earlier[stored] = particle.top[0]
                particle.top[0] += 1
            particle.classes[node] = particle.earlier[stored]
            particle.sizes[particle.classes[node]] += 1
    for pair in range(len(particle.links)):
        particle.links[pair] = particles.links[number, pair]
        count(tests, particle, pair, 1.0)
    for which in range(4):
        particle.settings[which] = particles.settings[number, which]


@helper
def store(particles: Particles, number: int, particle: Particle) -> None:
    for node in range(len(particle.classes)):
        particles.classes[number, node] = particle.classes[node]
    for pair in range(len(particle.links)):
        particles.links[number, pair] = particle.links[pair]
    for which in range(4):
        particles.settings[number, which] = particle.settings[which]
