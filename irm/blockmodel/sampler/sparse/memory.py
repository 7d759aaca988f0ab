"""Sizing a chain's arrays for a few more classes than it has."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.general.memory import MAX_BLOCKS
from irm.blockmodel.sampler.sparse.arrays import (
    COLUMNS,
    FREE,
    SPARE_LABELS,
    SparseScratch,
    SparseState,
)
from irm.blockmodel.sampler.sparse.hyperparameters import SMALL
from irm.blockmodel.sampler.sparse.links import Links
from irm.blockmodel.sampler.sparse.nodes import MOST_FACTORS
from irm.compiled.lanes import LANES
from irm.errors import InputError

MOST_CLASSES = math.isqrt(MAX_BLOCKS)


def slots_for(classes: int) -> int:
    if classes > MOST_CLASSES:
        raise InputError(f"The fit needs more than {MOST_CLASSES:,} classes, which is the limit.")
    # An odd number of lanes keeps a column of counts from falling into one set of the cache.
    return ((classes + classes // 8) // LANES + 2 | 1) * LANES


def new_network(layout: Layout, links: Links, classes: int) -> SparseState:
    sides, nodes, extras = len(links.starts), layout.nodes, 2 * len(links.missing)
    return SparseState(
        **vars(links),
        domains=layout.domains.copy(),
        terms=layout.terms.copy(),
        kappa=np.ones(sides),
        classes=np.zeros(nodes, np.uint16),
        weights=np.ones((sides, nodes)),
        degrees=np.zeros((sides, nodes)),
        amounts=np.ones(len(links.others)),
        link_counts=np.ones(len(links.ends)),
        loops=np.zeros(nodes),
        visits=np.ones(nodes, np.float32),
        unsure=np.zeros(nodes),
        first_extra=np.zeros((sides, nodes), np.int32),
        extras=np.zeros((extras, 2), np.int32),
        extra_amounts=np.zeros(extras),
        marks=np.array([2 * (mark == COLUMNS) for mark in range(COLUMNS + 1)]),
        tally=np.zeros((2, 2), np.int64),
        codes=np.zeros((nodes, 0), np.int32),
        code_priors=np.zeros(0),
        **_by_slot(sides, slots_for(classes)),
    )


def widened(net: SparseState, classes: int) -> SparseState:
    """With all that it holds."""
    old, wider = len(net.sizes), _by_slot(len(net.kappa), slots_for(max(classes, len(net.sizes))))
    wider["code_counts"] = np.zeros((len(net.code_priors), len(wider["sizes"])))
    for name, array in wider.items():
        before = getattr(net, name)
        array[tuple(map(slice, before.shape))] = before
    added = len(wider["sizes"]) - old
    wider["free"] = np.append(np.arange(old + added - 1, old - 1, -1), net.free)
    net.marks[FREE] += added
    return replace(net, **wider)


def _by_slot(sides: int, slots: int) -> dict[str, NDArray[Any]]:
    return {
        "sizes": np.zeros(slots, np.int64),
        "totals": np.zeros((sides, slots)),
        "mass": np.zeros((sides, slots)),
        "selves": np.zeros((2, slots)),
        "code_counts": np.zeros((0, slots)),
        "counts": np.zeros((sides, slots, slots)),
        "linked": np.zeros((sides, slots, slots // 64 + 1), np.int64),
        "diagonal": np.zeros(slots),
        "exposure": np.zeros((slots, slots)),
        "free": np.zeros(slots, np.int64),
    }


def new_work(net: SparseState) -> SparseScratch:
    (sides, nodes), slots = net.weights.shape, len(net.sizes)
    labels, padded = slots + SPARE_LABELS + 1, slots + 2 * LANES
    listed = max(len(net.ends) + len(net.missing) + slots, nodes)
    return SparseScratch(
        profile=np.zeros((sides, labels)),
        touched=np.zeros((sides, labels), np.int64),
        reach=np.zeros(sides, np.int64),
        base=np.zeros((3, slots)),
        inverse=np.zeros((sides, slots)),
        shape=np.zeros((sides, slots)),
        constants=np.zeros((3, slots)),
        rows=np.zeros(MOST_FACTORS * sides * slots, np.int64),
        factors=np.zeros((MOST_FACTORS * sides * slots, 2)),
        candidates=np.zeros(padded, np.uint32),
        scores=np.zeros(max(padded, 4 * SMALL)),
        column_of=np.full(slots, -1),
        column_class=np.zeros(padded, np.int64),
        pair_counts=np.zeros((3, sides, padded)),
        pair_members=np.zeros((3, 4)),
        pair_mass=np.zeros((3, sides, 4)),
        pair_codes=np.zeros((2, len(net.code_priors))),
        partners=np.zeros((sides, padded)),
        outside=np.zeros(sides + 1),
        risen=np.zeros(SMALL),
        first_member=np.zeros(slots, np.int64),
        next_member=np.zeros(nodes, np.int64),
        members=np.zeros((nodes, 4), np.int64),
        listed=np.zeros((4, listed + LANES)),
    )
