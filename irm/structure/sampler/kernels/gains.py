"""What one more parent would add to a family's score, remembered for the families met lately.

Reinsertions ask this of nearly every pair, over and over, while few families change.
"""

from dataclasses import dataclass

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.compiled.bundle import Bundle
from irm.compiled.jit import helper, inlined
from irm.structure.arrays import Families, Graph, padded
from irm.structure.likelihoods.families import extend_family, family_score, load_family, role_score
from irm.structure.sampler.kernels.graphs import toggle

_MOST_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Gains(Bundle):
    #: Random keys that name a variable as a parent (row 0) and as a child (row 1).
    tags: Ints
    #: By child, the XOR of its family's tags.
    family: Ints
    #: By slot: whose gains it holds, that family's score less its `role_score`s, and the gains by
    #: parent. What is not yet known is NaN.
    keys: Ints
    scores: Floats
    rows: Floats
    #: One flag: whether most of a row will be asked for.
    eager: Bools


def new_gains(nodes: int) -> Gains:
    slots = 1 << (min(16 * nodes, _MOST_CELLS // nodes) - 1).bit_length()
    tags = np.random.default_rng(0).integers(1, 2**62, size=(2, nodes))
    family, keys = np.zeros(nodes, np.int64), np.zeros(slots, np.int64)
    rows = np.zeros((slots, padded(nodes)))
    return Gains(tags, family, keys, np.zeros(slots), rows, np.zeros(1, bool))


@helper
def forget(graph: Graph, gains: Gains, eager: bool) -> None:
    """After the data, the parameters or, other than by `retie`, the graph have changed."""
    gains.eager[0] = eager
    for slot in range(len(gains.keys)):
        gains.keys[slot] = -1
    for child in range(len(graph.degree)):
        gains.family[child] = gains.tags[1, child]
        for place in range(graph.degree[child]):
            gains.family[child] ^= gains.tags[0, graph.parents[child, place]]


@inlined
def retie(graph: Graph, gains: Gains, source: int, target: int) -> None:
    toggle(graph, source, target)
    gains.family[target] ^= gains.tags[0, source]


@helper
def _open_slot(
    graph: Graph, data: Families, gains: Gains, child: int, slot: int, whole: bool
) -> None:
    gains.scores[slot], row = np.nan, gains.rows[slot]
    if not (whole and extend_family(data, child, load_family(data, graph, child, child), row)):
        for parent in range(len(row)):
            row[parent] = np.nan


@inlined
def slot_of(graph: Graph, data: Families, gains: Gains, child: int, whole: bool) -> int:
    """That of the child's present family, until the next call. `whole` is as `Gains.eager`."""
    key = gains.family[child] ^ (data.roles[child] if len(data.roles) else 0)
    slot = key & (len(gains.keys) - 1)
    if gains.keys[slot] != key:
        gains.keys[slot] = key
        _open_slot(graph, data, gains, child, slot, whole)
    return slot


@helper
def _plain_score(data: Families, child: int, parents: int) -> float:
    score = family_score(data, child, parents)
    for place in range(parents):
        score -= role_score(data, child, data.family[place])
    return score


@inlined
def score_at(graph: Graph, data: Families, gains: Gains, child: int, slot: int) -> float:
    if np.isnan(gains.scores[slot]):
        gains.scores[slot] = _plain_score(data, child, load_family(data, graph, child, child))
    return gains.scores[slot]


@inlined
def gain_at(
    graph: Graph, data: Families, gains: Gains, child: int, slot: int, parent: int
) -> float:
    if np.isnan(gains.rows[slot, parent]):
        without = score_at(graph, data, gains, child, slot)
        count = load_family(data, graph, child, child)
        data.family[count] = parent
        gains.rows[slot, parent] = _plain_score(data, child, count + 1) - without
    return gains.rows[slot, parent] + role_score(data, child, parent)
