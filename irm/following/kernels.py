"""The loops over all particles."""

import math

import numpy as np

from irm.arrays import Floats, Ints
from irm.compiled.jit import helper, kernel
from irm.compiled.random import below
from irm.following.moves import draw_class, redraw_links, split_or_merge, weigh_classes
from irm.following.settings import move_alpha, move_beta, move_noise
from irm.following.state import (
    ALPHA,
    NOISE,
    NONE,
    Particle,
    Particles,
    Tests,
    block_of,
    count,
    counted_block,
    link_probability,
    load,
    store,
    update_likelihoods,
)


@helper
def _condition_on(
    tests: Tests, particle: Particle, pair: int, node: int, lit: int, rng: np.random.Generator
) -> float:
    """The probability of the pair's link before this result, with `node`'s class summed out.

    That class and the link are then drawn given the result.
    """
    count(tests, particle, pair, -1.0)
    particle.links[pair] = NONE
    partner = tests.ends[pair, 0] + tests.ends[pair, 1] - node
    if particle.classes[partner] == NONE:
        draw_class(tests, particle, partner, weigh_classes(tests, particle, partner, rng), rng)
    options = weigh_classes(tests, particle, node, rng)
    if_linked = 1 - particle.settings[NOISE] if lit else particle.settings[NOISE]
    linked = normaliser = 0.0
    for option in range(options):
        if particle.weights[option] > 0:
            chance = _link_probability_in(tests, particle, pair, node, option)
            on, off = (
                chance * particle.likelihoods[pair, 1],
                (1 - chance) * particle.likelihoods[pair, 0],
            )
            linked += particle.weights[option] * on
            normaliser += particle.weights[option] * (on + off)
            particle.weights[option] *= on * if_linked + off * (1 - if_linked)
    draw_class(tests, particle, node, options, rng)
    particle.links[pair] = 0
    chance = link_probability(particle, counted_block(tests, particle, pair))
    on, off = (
        chance * particle.likelihoods[pair, 1] * if_linked,
        (1 - chance) * particle.likelihoods[pair, 0] * (1 - if_linked),
    )
    particle.links[pair] = rng.random() * (on + off) < on
    return linked / normaliser


@helper
def _link_probability_in(
    tests: Tests, particle: Particle, pair: int, node: int, option: int
) -> float:
    """Of the pair's link, were `node` to join this class with the links tried for it."""
    particle.classes[node] = option
    own = block_of(
        tests,
        particle,
        particle.classes[tests.ends[pair, 0]],
        particle.classes[tests.ends[pair, 1]],
    )
    unlinked, linked = particle.counts[own, 0], particle.counts[own, 1]
    for place in range(tests.degrees[node]):
        if counted_block(tests, particle, tests.incident[node, place]) == own:
            particle.counts[own, particle.tried[option, place]] += 1.0
    chance = link_probability(particle, own)
    particle.classes[node], particle.counts[own, 0], particle.counts[own, 1] = (
        NONE,
        unlinked,
        linked,
    )
    return chance


@kernel
def observe(
    tests: Tests,
    particles: Particles,
    particle: Particle,
    pair: int,
    lit: int,
    exact: bool,
    chances: Floats,
    rng: np.random.Generator,
) -> None:
    """Each particle's chance that this test lights up. `tests.results` does not hold it yet."""
    source, target = tests.ends[pair, 0], tests.ends[pair, 1]
    node = source if tests.degrees[source] < tests.degrees[target] else target
    for number in range(len(chances)):
        load(tests, particles, number, particle)
        if exact:
            chances[number] = link_probability(
                particle,
                block_of(tests, particle, particle.classes[source], particle.classes[target]),
            )
            particles.links[number, pair] = lit
        else:
            update_likelihoods(tests, particle)
            linked = _condition_on(tests, particle, pair, node, lit, rng)
            chances[number] = particle.settings[NOISE] + (1 - 2 * particle.settings[NOISE]) * linked
            store(particles, number, particle)


@kernel
def refresh(
    tests: Tests,
    particles: Particles,
    particle: Particle,
    inferred: tuple[bool, bool, bool],
    sweeps: int,
    rng: np.random.Generator,
) -> None:
    """Move every particle. `inferred` says whether alpha, beta and the noise are."""
    for number in range(len(particles.classes)):
        load(tests, particles, number, particle)
        for _ in range(sweeps):
            if inferred[2]:
                move_noise(tests, particle, rng)
            if particle.settings[NOISE] > 0:
                update_likelihoods(tests, particle)
                redraw_links(tests, particle, rng)
            if below(2, rng):
                split_or_merge(tests, particle, rng)
            for node in range(len(particle.classes)):
                draw_class(tests, particle, node, weigh_classes(tests, particle, node, rng), rng)
            if inferred[0]:
                move_alpha(particle, rng)
            if inferred[1]:
                move_beta(tests, particle, rng)
        store(particles, number, particle)


@helper
def _tabulate(tests: Tests, particle: Particle, table: Floats) -> None:
    """By two classes, the chance of lighting up and its entropy. Class `top` is a new one, and
    `top + 1` stands for an unseen object, whose class follows the restaurant process."""
    top, noise, total = (
        particle.top[0],
        particle.settings[NOISE],
        len(particle.classes) + particle.settings[ALPHA],
    )
    unseen = top + 1
    for first in range(unseen + 1):
        for which in range(2):
            table[first, unseen, which] = table[unseen, first, which] = 0.0
    for first in range(top + 1):
        share = (particle.sizes[first] if first < top else particle.settings[ALPHA]) / total
        for second in range(top + 1):
            lit = noise + (1 - 2 * noise) * link_probability(
                particle, block_of(tests, particle, first, second)
            )
            entropy_nats = (
                -lit * math.log(lit) - (1 - lit) * math.log1p(-lit) if 0 < lit < 1 else 0.0
            )
            table[first, second, 0], table[first, second, 1] = lit, entropy_nats
            size = particle.sizes[second] if second < top else particle.settings[ALPHA]
            for which in range(2):
                value = table[first, second, which]
                table[unseen, second, which] += share * value
                table[first, unseen, which] += size / total * value
                table[unseen, unseen, which] += (
                    share * (size + (first == second)) / (total + 1) * value
                )


@kernel
def forecast(
    tests: Tests,
    particles: Particles,
    particle: Particle,
    weights: Floats,
    pairs: Ints,
    table: Floats,
    sums: Floats,
) -> None:
    """For untested pairs, the mean chance of lighting up and its mean entropy.

    An object's number is negative if it is unseen.
    """
    for number in range(len(weights)):
        load(tests, particles, number, particle)
        _tabulate(tests, particle, table)
        for row in range(len(pairs)):
            first = particle.classes[pairs[row, 0]] if pairs[row, 0] >= 0 else particle.top[0] + 1
            second = particle.classes[pairs[row, 1]] if pairs[row, 1] >= 0 else particle.top[0] + 1
            for which in range(2):
                sums[row, which] += weights[number] * table[first, second, which]
