"""The arrays that these kernels work on.

A *side* is a node's role in a link: source and target, or one role if links are undirected.
A class's *mass* is the sum of its nodes' weights on a side. Given the masses, the rates and each
node's share of its class's mass integrate out, and a node's move touches only the blocks that
hold its links. That needs every cell's count, so those of unobserved cells are drawn: a node's
cell with itself gives *loops*, and a missing cell gives *extra* links.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Indices, Ints, Singles
from irm.compiled.bundle import Bundle

#: The values of `self_links`.
ABSENT, PRESENT, UNOBSERVED = 0, 1, 2
#: The terms.
LINKS, SELF_LINKS = 0, 1
#: Of `marks`: how many slots are free, one more than the highest in use, and the extras.
FREE, TOP, EXTRAS = 0, 1, 2
#: Of `marks`, for `SparseScratch`: the columns in use.
COLUMNS = 3
#: Labels above the slots, which the members of a split wear while they are dealt out.
SPARE_LABELS = 3


@dataclass(frozen=True, eq=False)
class SparseState(Bundle):
    """Classes live in numbered slots, and a slot may be empty."""

    # Shared by all chains. By side and node, where its entries begin; each entry's other node.
    starts: Ints
    others: Indices
    #: Each link's two nodes, and its entries in their lists.
    ends: Indices
    entries: Indices
    missing: Indices
    self_links: NDArray[np.uint8]
    # One chain's own.
    domains: NDArray[Any]
    terms: NDArray[Any]
    kappa: Floats
    classes: NDArray[np.uint16]
    #: By side and node.
    weights: Floats
    degrees: Floats
    #: The latent count of each link, and the same by entry.
    link_counts: Floats
    amounts: Floats
    loops: Floats
    #: By node, the share of sweeps that visit it, and its chance of moving at the last visit.
    visits: Singles
    unsure: Floats
    #: Lists of extras: by side and node the first, and for each its other node and the next.
    first_extra: NDArray[np.int32]
    extras: NDArray[np.int32]
    extra_amounts: Floats
    #: By slot; by side and slot; by whether the self-link is present, and slot.
    sizes: Ints
    totals: Floats
    mass: Floats
    selves: Floats
    #: Attributes, as `attributes.py` has them: by node; by code; by code and slot.
    codes: NDArray[np.int32]
    code_priors: Floats
    code_counts: Floats
    #: By side, a class and the class at the other end. A bit marks each that is above zero.
    counts: Floats
    linked: Ints
    diagonal: Floats
    #: By block, the observed cells' weight; or minus the block's rate, once that is drawn.
    exposure: Floats
    #: A stack of the empty slots.
    free: Ints
    marks: Ints
    #: The running move's proposals and acceptances, for each of up to two variants.
    tally: Ints


@dataclass(frozen=True, eq=False)
class SparseScratch(Bundle):
    #: One node's counts by side and class, the classes that have any, and how many those are.
    profile: Floats
    touched: Ints
    reach: Ints
    #: By slot, the parts of a node's score that do not depend on its links; see `nodes.py`.
    base: Floats
    inverse: Floats
    shape: Floats
    constants: Floats
    #: For each factor of a node's score, a row of `counts` and two numbers.
    rows: Ints
    factors: Floats
    candidates: Indices
    scores: Floats
    #: Two classes and their union, apart from the network; see `pairs.py`.
    column_of: Ints
    column_class: Ints
    pair_counts: Floats
    pair_members: Floats
    pair_mass: Floats
    pair_codes: Floats
    partners: Floats
    #: By side, the mean mass of the classes outside the pair; and last, how many they are.
    outside: Floats
    #: log(gamma(a + n) / gamma(a)) for small n.
    risen: Floats
    #: Each class's members as a list, and the members of a proposal with their labels.
    first_member: Ints
    next_member: Ints
    members: Ints
    #: Lists for the hyperparameters' updates.
    listed: Floats
