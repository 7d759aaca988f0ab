"""The loops over all particles."""

import math

import numpy as np

from irm.arrays import Floats, Ints
from irm.compiled.jit import helper, kernel
from irm.compiled.random import below
from irm.following.moves import redraw_links, settle, split_or_merge, weigh_classes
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
    link_chance,
    load,
    refit,
    store,
)


@helper
def _take_in(
    t: Tests, w: Particle, pair: int, node: int, lit: int, rng: np.random.Generator
) -> float:
    """The probability of the pair's link before this result, with `node`'s class summed out.

    That class and the link are then drawn given the result.
    """
    count(t, w, pair, -1.0)
    w.links[pair] = NONE
    partner = t.ends[pair, 0] + t.ends[pair, 1] - node
    if w.classes[partner] == NONE:
        settle(t, w, partner, weigh_classes(t, w, partner, rng), rng)
    options = weigh_classes(t, w, node, rng)
    if_linked = 1 - w.settings[NOISE] if lit else w.settings[NOISE]
    linked = either = 0.0
    for option in range(options):
        if w.weights[option] > 0:
            chance = _chance_in(t, w, pair, node, option)
            on, off = chance * w.fits[pair, 1], (1 - chance) * w.fits[pair, 0]
            linked += w.weights[option] * on
            either += w.weights[option] * (on + off)
            w.weights[option] *= on * if_linked + off * (1 - if_linked)
    settle(t, w, node, options, rng)
    w.links[pair] = 0
    chance = link_chance(w, counted_block(t, w, pair))
    on, off = chance * w.fits[pair, 1] * if_linked, (1 - chance) * w.fits[pair, 0] * (1 - if_linked)
    w.links[pair] = rng.random() * (on + off) < on
    return linked / either


@helper
def _chance_in(t: Tests, w: Particle, pair: int, node: int, option: int) -> float:
    """Of the pair's link, were `node` to join this class with the links tried for it."""
    w.classes[node] = option
    own = block_of(t, w, w.classes[t.ends[pair, 0]], w.classes[t.ends[pair, 1]])
    unlinked, linked = w.counts[own, 0], w.counts[own, 1]
    for place in range(t.degrees[node]):
        if counted_block(t, w, t.incident[node, place]) == own:
            w.counts[own, w.tried[option, place]] += 1.0
    chance = link_chance(w, own)
    w.classes[node], w.counts[own, 0], w.counts[own, 1] = NONE, unlinked, linked
    return chance


@kernel
def observe(
    t: Tests, p: Particles, w: Particle, pair: int, lit: int, exact: bool, chances: Floats,
    rng: np.random.Generator,
) -> None:  # fmt: skip
    """Each particle's chance that this test lights up. `t.results` does not hold it yet."""
    source, target = t.ends[pair, 0], t.ends[pair, 1]
    node = source if t.degrees[source] < t.degrees[target] else target
    for me in range(len(chances)):
        load(t, p, me, w)
        if exact:
            chances[me] = link_chance(w, block_of(t, w, w.classes[source], w.classes[target]))
            p.links[me, pair] = lit
        else:
            refit(t, w)
            linked = _take_in(t, w, pair, node, lit, rng)
            chances[me] = w.settings[NOISE] + (1 - 2 * w.settings[NOISE]) * linked
            store(p, me, w)


@kernel
def refresh(
    t: Tests, p: Particles, w: Particle, inferred: tuple[bool, bool, bool], sweeps: int,
    rng: np.random.Generator,
) -> None:  # fmt: skip
    """Move every particle. `inferred` says whether alpha, beta and the noise are."""
    for me in range(len(p.classes)):
        load(t, p, me, w)
        for _ in range(sweeps):
            if inferred[2]:
                move_noise(t, w, rng)
            if w.settings[NOISE] > 0:
                refit(t, w)
                redraw_links(t, w, rng)
            if below(2, rng):
                split_or_merge(t, w, rng)
            for node in range(len(w.classes)):
                settle(t, w, node, weigh_classes(t, w, node, rng), rng)
            if inferred[0]:
                move_alpha(w, rng)
            if inferred[1]:
                move_beta(t, w, rng)
        store(p, me, w)


@helper
def _tabulate(t: Tests, w: Particle, table: Floats) -> None:
    """By two classes, the chance of lighting up and its entropy. Class `top` is a new one, and
    `top + 1` stands for an unseen object, whose class follows the restaurant process."""
    top, noise, total = w.top[0], w.settings[NOISE], len(w.classes) + w.settings[ALPHA]
    unseen = top + 1
    for first in range(unseen + 1):
        for which in range(2):
            table[first, unseen, which] = table[unseen, first, which] = 0.0
    for first in range(top + 1):
        share = (w.sizes[first] if first < top else w.settings[ALPHA]) / total
        for second in range(top + 1):
            lit = noise + (1 - 2 * noise) * link_chance(w, block_of(t, w, first, second))
            doubt = -lit * math.log(lit) - (1 - lit) * math.log1p(-lit) if 0 < lit < 1 else 0.0
            table[first, second, 0], table[first, second, 1] = lit, doubt
            size = w.sizes[second] if second < top else w.settings[ALPHA]
            for which in range(2):
                value = table[first, second, which]
                table[unseen, second, which] += share * value
                table[first, unseen, which] += size / total * value
                table[unseen, unseen, which] += (
                    share * (size + (first == second)) / (total + 1) * value
                )


@kernel
def forecast(
    t: Tests, p: Particles, w: Particle, weights: Floats, pairs: Ints, table: Floats, sums: Floats
) -> None:
    """For untested pairs, the mean chance of lighting up and its mean entropy.

    An object's number is negative if it is unseen.
    """
    for me in range(len(weights)):
        load(t, p, me, w)
        _tabulate(t, w, table)
        for row in range(len(pairs)):
            first = w.classes[pairs[row, 0]] if pairs[row, 0] >= 0 else w.top[0] + 1
            second = w.classes[pairs[row, 1]] if pairs[row, 1] >= 0 else w.top[0] + 1
            for which in range(2):
                sums[row, which] += weights[me] * table[first, second, which]
