"""What a schema's base rates, strengths and signs add to noisy-OR's local score.

Each value comes from the prior that its class or arc states or, with the share of doubt, from
the one that all values share. Its tilt is the log of that mixture over the shared prior.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.compiled.jit import helper, inlined, kernel
from irm.compiled.lanes import Lanes, spread
from irm.compiled.random import choose, log_sum
from irm.structure.arrays import Families, log_sums
from irm.structure.priors.classes import Census, put, recount, weigh_classes

BASE_RATE, STRENGTH, SIGN = range(3)
#: A prior's log density is linear in two features of a value: log p and log(1 - p) or, of a
#: sign, whether it prevents and whether it generates. These are the columns of its coefficients.
FIRST, SECOND, CONSTANT, IS_STATED = range(4)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rated(Families):
    """The arrays are empty unless a schema states something."""

    #: By child and parent, whether an arc speaks of the edge; on the diagonal, of the base rate.
    told: Bools = field(default_factory=lambda: np.zeros((0, 0), bool))
    #: Coefficients, by kind and by `block_of` the roles. A base rate has its role twice.
    stated: Floats = field(default_factory=lambda: np.zeros((0, 0, 0)))
    #: By kind, those of the shared prior.
    shared: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    #: The logs of 1 less the share of doubt, and of that share.
    trust: Floats = field(default_factory=lambda: np.zeros(0))
    #: By child and parent: a key for the edge's power and block, and its tilt. It is cleared
    #: whenever the priors change.
    remembered: Floats = field(default_factory=lambda: np.zeros((0, 0, 0)))


@inlined
def block_of(effect: Any, cause: Any) -> Any:
    """Numbers the pairs of roles, square by square. It also takes arrays outside a kernel."""
    top = np.maximum(effect, cause)
    return top * top + top + effect - cause


@helper
def _tilt(
    stated: Floats, trust: Floats, kind: int, block: int, first: float, second: float, shared: float
) -> float:
    own = stated[kind, block, FIRST] * first + stated[kind, block, SECOND] * second
    own += trust[0] + stated[kind, block, CONSTANT] - shared
    return own if trust[1] < own - 40.0 else log_sum(own, trust[1])


@inlined
def _is_stated(data: Rated, kind: int, child: int, parent: int) -> bool:
    if len(data.roles) == 0 or not data.told[child, parent]:
        return False
    return data.stated[kind, block_of(data.roles[child], data.roles[parent]), IS_STATED] > 0


@helper
def _feature_tilt(
    data: Rated, kind: int, child: int, parent: int, first: float, second: float
) -> float:
    shared = data.shared[kind, FIRST] * first + data.shared[kind, SECOND] * second
    shared += data.shared[kind, CONSTANT]
    block = block_of(data.roles[child], data.roles[parent])
    return _tilt(data.stated, data.trust, kind, block, first, second, shared)


@helper
def _value_tilt(data: Rated, kind: int, child: int, parent: int, value: float) -> float:
    if not _is_stated(data, kind, child, parent):
        return 0.0
    first, second = 1.0 * (value < 0), 1.0 * (value > 0)
    if kind != SIGN:
        first, second = math.log(abs(value)), math.log(1.0 - abs(value))
    return _feature_tilt(data, kind, child, parent, first, second)


@inlined
def rate_tilt(data: Rated, child: int, log_present: float, log_absent: float) -> float:
    """Of the child's background, given its logarithm and that of its complement."""
    if not _is_stated(data, BASE_RATE, child, child):
        return 0.0
    return _feature_tilt(data, BASE_RATE, child, child, log_present, log_absent)


@inlined
def rate_tilts(data: Rated, child: int, log_present: Lanes, log_absent: Lanes) -> Lanes:
    """`rate_tilt` of a set of lanes of backgrounds."""
    if not _is_stated(data, BASE_RATE, child, child):
        return spread(0.0)
    own = data.stated[BASE_RATE, block_of(data.roles[child], data.roles[child])]
    shared = data.shared[BASE_RATE]
    tilt = (own[FIRST] - shared[FIRST]) * log_present + (own[SECOND] - shared[SECOND]) * log_absent
    tilt = tilt + (data.trust[0] + own[CONSTANT] - shared[CONSTANT])
    return log_sums(tilt, spread(data.trust[1]))


@inlined
def edge_tilt(data: Rated, child: int, parent: int, power: float) -> float:
    """Of an edge's strength and sign."""
    if len(data.roles) == 0:
        return 0.0
    key = power + 2.0 * block_of(data.roles[child], data.roles[parent])
    if data.remembered[child, parent, 0] != key:
        tilt = _value_tilt(data, STRENGTH, child, parent, power)
        data.remembered[child, parent, 1] = tilt + _value_tilt(data, SIGN, child, parent, power)
        data.remembered[child, parent, 0] = key
    return data.remembered[child, parent, 1]


@inlined
def background_shapes(data: Rated, child: int) -> tuple[float, float]:
    """Of the Beta prior that the child's background most likely comes from."""
    if _is_stated(data, BASE_RATE, child, child) and data.trust[0] > data.trust[1]:
        block = block_of(data.roles[child], data.roles[child])
        return data.stated[BASE_RATE, block, FIRST] + 1, data.stated[BASE_RATE, block, SECOND] + 1
    return data.shapes[0], data.shapes[1]


@helper
def is_shared(
    data: Rated, kind: int, child: int, parent: int, value: float, rng: np.random.Generator
) -> bool:
    """Gibbs on whether a value came from the shared prior, and so bears on its shapes."""
    if not _is_stated(data, kind, child, parent):
        return True
    return rng.random() < math.exp(data.trust[1] - _value_tilt(data, kind, child, parent, value))


@helper
def typical_power(data: Rated, a: float, b: float, preventive: float) -> tuple[float, float, float]:
    """For proposals: a power's mean size, its weight, and the chance that it prevents.

    The arguments are of the shared prior, which no data steers once the arcs state their own.
    """
    mean, squares, prevents, arcs = 0.0, 0.0, 0.0, 0
    for block in range(data.stated.shape[1]):
        own = data.stated[STRENGTH, block]
        if own[IS_STATED] > 0:
            size = (own[FIRST] + 1) / (own[FIRST] + own[SECOND] + 2)
            mean, arcs = mean + size, arcs + 1
            squares += size * (own[FIRST] + 2) / (own[FIRST] + own[SECOND] + 3)
            sign = data.stated[SIGN, block]
            prevents += math.exp(sign[FIRST]) if sign[IS_STATED] > 0 else preventive
    if arcs == 0:
        return a / (a + b), a + b, preventive
    mean, squares = mean / arcs, squares / arcs
    return mean, mean * (1 - mean) / (squares - mean**2) - 1, 0.02 + 0.96 * prevents / arcs


@kernel
def update_classes(
    census: Census,
    stated: Floats,
    trust: Floats,
    owners: Ints,
    features: Floats,
    rng: np.random.Generator,
) -> int:
    """Gibbs on each variable's class, given the values too. Returns how many variables moved.

    For each value, `owners` has its kind and the variables of its child and parent, and `features`
    its two features and its log density under the shared prior.
    """
    top, known, moved = recount(census), len(census.size_prior), 0
    for node in range(len(census.of)):
        old, usual = census.of[node], census.affinity[node].copy()
        for row in range(len(owners)):
            kind, child, parent = owners[row, 0], owners[row, 1], owners[row, 2]
            for role in range(known if child == node or parent == node else 0):
                block = block_of(
                    role if child == node else min(census.of[child], known),
                    role if parent == node else min(census.of[parent], known),
                )
                if stated[kind, block, IS_STATED]:
                    first, second, shared = features[row, 0], features[row, 1], features[row, 2]
                    census.affinity[node, role] += _tilt(
                        stated, trust, kind, block, first, second, shared
                    )
        top = weigh_classes(census, node, top, rng)[1]
        put(census, node, choose(census.weights, top, rng), 1, top)
        for role in range(known):
            census.affinity[node, role] = usual[role]
        moved += census.of[node] != old
    return moved
