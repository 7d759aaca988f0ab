"""The arrays that the kernels work on.

A *term* is a relation over distinct nodes; self-links form a term of their own. A *side*
is one position of a term (both positions of an undirected pair are one side). Seen from a
side, a *column* is a combination of classes at the other positions, so a class and a
column make a *block*. A *view* lists, node by node, the cells of one side that are stored:
those with a value, or those that correct the count of observed cells. A *layer* is the
full grid of cells over a network's nodes; it is never stored, but counted from class sizes.

Terms of one position have neither views nor layers of their own. Their cells are *marks*, in one
list for each node. A *sheet* is a layer that they share, whose marks count for all its nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Indices, Ints, Singles
from irm.compiled.bundle import Bundle
from irm.compiled.jit import inlined
from irm.relations.cell_types import MAX_CATEGORIES

MAX_ARITY = 8

# Every block has two statistics: its observed cells (weighted, under degree correction) and a
# sum. Any more are its likelihood's own. Those of real values begin with the sum of squares.
EXPOSURE, SUM, SQUARES = 0, 1, 2

NONE = -1
SEVERAL = -2

#: An element of one of the structured arrays below.
Record = Any

#: Widens a label or an index. In Numba, `int` would leave it unsigned.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def _record(
    integers: str, floats: str = "", per_position: str = "", pairs: str = "", per_category: str = ""
) -> np.dtype[Any]:
    return np.dtype(
        [(name, np.int64) for name in integers.split()]
        + [(name, np.float64) for name in floats.split()]
        + [(name, np.int64, (MAX_ARITY,)) for name in per_position.split()]
        + [(name, np.float64, (2,)) for name in pairs.split()]
        + [(name, np.float64, (MAX_CATEGORIES,)) for name in per_category.split()],
        align=True,
    )


# `count` classes are in use, numbered from 0; there is room for `capacity`. The moves
# leave the partition of the nodes before `first_free` as it is. The sides of terms of one position
# come last, from `first_marked`. `sheet_row` is the first sheet's row of the Gibbs table.
DOMAIN = _record(
    "first_node first_free stop_node first_side first_marked stop_side first_sheet stop_sheet "
    "sheet_row count capacity infer",
    "alpha",
)

# `a` and `b` are the block prior's hyperparameters, with a normal prior on two coordinates.
# `inverse_temperature` is the power of the likelihood. `latent` marks links that stand for
# latent counts. `shape` is the negative binomial's r. `shares` are inferred with a and b if they
# are free. The moves see only `active` terms. The other fields are those of `Coded`.
TERM = _record(
    "kind statistics squared active first_block sums real arity symmetric latent infer "
    "free_shares first_layer stop_layer journal_stop",
    "a b inverse_temperature shift scale shape",
    "domain side stride",
    "prior_mean prior_deviation",
    "shares",
)

# `partner` is the other position in the same domain, NONE or SEVERAL. Under degree
# correction a node's weight is at `weights + node` and has a Gamma(kappa, kappa) prior.
# Row `slot` of `mass` covers all nodes, and one row per layer follows it. The last three
# fields are rows of the Gibbs table.
SIDE = _record(
    "term position partner first_view stop_view corrected weights slot columns table_row layer_row",
    "kappa",
)

# Entries `starts[start + node]` onwards belong to a node. Entry e's other nodes begin at
# `others[others + e * (arity - 1)]`, and its value is `values[cell_of[cells + e]]`, or
# `sign` when `cells` is NONE.
VIEW = _record("statistic start others cells", "sign")

# `copies` networks hold the nodes that are marked at `present + node`.
LAYER = _record("present", "copies")

# A mark adds `values[cell]` to a statistic, or `amount` when `cell` is NONE.
MARK = np.dtype([("term", "u4"), ("statistic", "u4"), ("cell", "i4"), ("amount", "f4")], align=True)

# The same marks by term and statistic, for counting: `marked_nodes[first:stop]` have them, and
# their values follow one another from `cell`.
RUN = _record("term statistic cell first stop", "amount")


@dataclass(frozen=True, eq=False)
class State(Bundle):
    # Shared by all chains, and never changed.
    views: NDArray[Any]
    layers: NDArray[Any]
    starts: Ints
    others: NDArray[np.uint32]
    cell_of: NDArray[np.uint32]
    present: NDArray[np.uint8]
    #: By node and then by layer, where its marks begin.
    first_marks: Ints
    marks: NDArray[Any]
    runs: NDArray[Any]
    marked_nodes: Indices
    # One chain's own.
    domains: NDArray[Any]
    terms: NDArray[Any]
    sides: NDArray[Any]
    values: Floats
    classes: NDArray[np.uint16]
    #: By node, the share of Gibbs sweeps that visit it, and whether its class was in doubt then.
    visits: Singles
    unsure: NDArray[np.uint8]
    #: Each node's weight, and the sum of its values, on each corrected side.
    weights: Floats
    #: By domain and class.
    sizes: Ints
    #: By slot and class: the sum of weights, and a second sum. That is of weight times the
    #: partner side's weight in a layer's row, and of degrees in the row for all nodes.
    mass: Floats
    #: By block and statistic.
    stats: Floats
    #: The running move's proposals and acceptances, for each of up to two variants.
    tally: Ints


@dataclass(frozen=True, eq=False)
class Scratch(Bundle):
    """Scratch space of the moves that integrate the block parameters out."""

    #: Two lists of blocks. Indices are unsigned, which spares Numba's test for negative ones.
    blocks: Indices
    #: Statistics in rows, for the vector loops. The second half holds them after a change.
    gathered: Floats
    #: By column and statistic, what one node adds to the blocks of whichever class it joins.
    profile: Floats
    #: The same by term of one position. Only the touched ones hold, whose number comes first.
    by_term: Floats
    touched: Ints
    #: The blocks that a proposal may change, their statistics before it, and a mark on each.
    journal: Indices
    saved: Floats
    marked: NDArray[np.uint8]
    saved_mass: Floats
    #: The nodes of a proposal, and their classes before it.
    members: Ints
    #: One node's cells.
    columns: Indices
    amounts: Floats
    #: By class, or by side.
    numbers: Floats


@inlined
def is_sum(term: Record, view: Record) -> bool:
    """Whether the view's cells hold something, and do not only count as observed."""
    return bool(SUM <= view["statistic"] < SUM + term["sums"])


@inlined
def after_row(gathered: Floats) -> int:
    return len(gathered) // 2


@inlined
def count_proposal(tally: Ints, variant: int, accepted: bool) -> None:
    tally[variant, 0] += 1
    tally[variant, 1] += accepted
