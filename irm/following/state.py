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
    #: One number, above every class in use.
    top: Ints
    #: By block, its tested pairs without a link and with one.
    counts: Floats
    #: By pair, the likelihood of its results without a link and with one. The greater is 1.
    fits: Floats
    #: By class, for the object being placed: a weight, and the links that go with it.
    weights: Floats
    tried: Bytes
    visited: Ints
    members: Ints
    earlier: Ints
    memo: Floats


def new_work(tests: Tests) -> Particle:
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
def block_of(t: Tests, w: Particle, source_class: int, target_class: int) -> int:
    if t.directed or source_class <= target_class:
        return source_class * len(w.sizes) + target_class
    return target_class * len(w.sizes) + source_class


@inlined
def counted_block(t: Tests, w: Particle, pair: int) -> int:
    source, target = w.classes[t.ends[pair, 0]], w.classes[t.ends[pair, 1]]
    return block_of(t, w, source, target) if min(source, target, w.links[pair]) >= 0 else NONE


@inlined
def count(t: Tests, w: Particle, pair: int, step: float) -> None:
    block = counted_block(t, w, pair)
    if block != NONE:
        w.counts[block, w.links[pair]] += step


@inlined
def link_chance(w: Particle, block: int) -> float:
    """Of one more pair in the block."""
    linked = w.settings[A] + w.counts[block, 1]
    return float(linked / (linked + w.settings[B] + w.counts[block, 0]))


@helper
def leave(t: Tests, w: Particle, node: int) -> None:
    if w.classes[node] != NONE:
        for place in range(t.degrees[node]):
            count(t, w, t.incident[node, place], -1.0)
        w.sizes[w.classes[node]] -= 1
        w.classes[node] = NONE


@helper
def join(t: Tests, w: Particle, node: int, chosen: int) -> None:
    w.classes[node] = chosen
    w.sizes[chosen] += 1
    w.top[0] = max(w.top[0], chosen + 1)
    for place in range(t.degrees[node]):
        count(t, w, t.incident[node, place], 1.0)


@helper
def empty_class(w: Particle) -> int:
    found = 0
    while w.sizes[found]:
        found += 1
    return found


@helper
def refit(t: Tests, w: Particle) -> None:
    """Without noise, `fits` stays as `new_work` made it."""
    odds = w.settings[NOISE] / (1 - w.settings[NOISE])
    if odds > 0:
        for pair in range(len(w.links)):
            margin = t.results[pair, 1] - t.results[pair, 0]
            lesser = odds if abs(margin) == 1 else odds ** abs(margin)
            w.fits[pair, 0] = lesser if margin > 0 else 1.0
            w.fits[pair, 1] = lesser if margin < 0 else 1.0


@helper
def load(t: Tests, p: Particles, me: int, w: Particle) -> None:
    """Unpack a particle, with its classes numbered from 0 and no gaps."""
    for first in range(w.top[0]):
        w.sizes[first] = 0
        for block in range(first * len(w.sizes), first * len(w.sizes) + w.top[0]):
            w.counts[block, 0] = w.counts[block, 1] = 0.0
    for slot in range(len(w.earlier)):
        w.earlier[slot] = NONE
    w.top[0] = 0
    for node in range(len(w.classes)):
        stored = p.classes[me, node]
        w.classes[node] = NONE
        if stored != NONE:
            if w.earlier[stored] == NONE:
                w.earlier[stored] = w.top[0]
                w.top[0] += 1
            w.classes[node] = w.earlier[stored]
            w.sizes[w.classes[node]] += 1
    for pair in range(len(w.links)):
        w.links[pair] = p.links[me, pair]
        count(t, w, pair, 1.0)
    for which in range(4):
        w.settings[which] = p.settings[me, which]


@helper
def store(p: Particles, me: int, w: Particle) -> None:
    for node in range(len(w.classes)):
        p.classes[me, node] = w.classes[node]
    for pair in range(len(w.links)):
        p.links[me, pair] = w.links[pair]
    for which in range(4):
        p.settings[me, which] = w.settings[which]
