"""The arrays that the kernels work on, and the little arithmetic that they share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.extending import intrinsic, overload

from irm.arrays import Bools, Bytes, Floats, Ints
from irm.compiled.bundle import Bundle
from irm.compiled.jit import inlined
from irm.compiled.lanes import LANES, Lanes, larger
from irm.compiled.special import exp, log

#: The log of zero. Being finite, it can be subtracted, and a broken start can climb out.
IMPOSSIBLE = -1e9
FREE, FORBIDDEN, REQUIRED = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Graph(Bundle):
    """An acyclic graph. Matrices are indexed by source and then target."""

    edge: Bools
    #: Row j holds j's parents in its first `degree[j]` places.
    parents: Ints
    degree: Ints
    #: FREE, FORBIDDEN or REQUIRED.
    rule: Bytes
    #: Row j lists the other variables, those most associated with j first.
    nearest: Ints
    #: `nearest[j, rank[j, i]]` is i.
    rank: Ints
    #: Scratch for walks up the graph.
    seen: Bools
    queue: Ints


@dataclass(frozen=True, eq=False)
class Families(Bundle):
    """One chain's view of the data. Each likelihood adds the arrays that its score needs."""

    #: Scratch: the parents to score.
    family: Ints
    #: The hyperparameters.
    shapes: Floats
    #: By node, the class that the score sees. It is empty unless the score depends on classes.
    roles: Ints = field(default_factory=lambda: np.zeros(0, np.int64), kw_only=True)


@dataclass(frozen=True, eq=False)
class Classes(Bundle):
    """The prior as one graph's moves see it. The first `len(size_prior)` classes are a schema's."""

    of: Ints
    size: Ints
    #: The log probability of a link, and of none, in each block.
    link: Floats
    gap: Floats
    #: alpha, the two Beta shapes, and the log probability of what the prior rules out.
    settings: Floats
    #: By schema class and size.
    size_prior: Floats
    #: By variable and schema class; the last column stands for any new class.
    affinity: Floats
    #: Scratch: a number for each class.
    weights: Floats


def padded(count: int) -> int:
    """The length of a row that holds so many numbers and is read in lanes."""
    return LANES * max(1, -(-count // LANES))


@inlined
def log_sums(one: Lanes, other: Lanes) -> Lanes:
    top = larger(one, other)
    return top + log(exp(one - top) + exp(other - top))


def count_bits(word: int) -> int:
    return (int(word) & 0xFFFF_FFFF_FFFF_FFFF).bit_count()


@intrinsic
def _population(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@overload(count_bits)
def _compiled_count_bits(word):  # type: ignore[no-untyped-def]
    return lambda word: _population(word)
