"""The data as these kernels read it. Built once per fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Indices, Ints
from irm.blockmodel.model.terms import Term
from irm.blockmodel.sampler.sparse.arrays import ABSENT, PRESENT, UNOBSERVED

#: Beyond this share of missing cells, drawn counts would outweigh the observed ones.
MOST_MISSING = 0.3


@dataclass(frozen=True, eq=False)
class Links:
    """The fields are the shared ones of `arrays.SparseState`."""

    starts: Ints
    others: Indices
    ends: Indices
    entries: Indices
    missing: Indices
    self_links: NDArray[np.uint8]


def suits(terms: list[Term], sizes: list[int]) -> bool:
    """One network of links among all the nodes of one domain, under degree correction."""
    first, nodes = terms[0], sizes[0]
    if len(sizes) > 1 or not first.latent or first.pattern != (0, 1) or not len(first.cells):
        return False
    whole = all(
        term.relation == 0
        and not term.robust
        and not len(term.listed)
        and [(masks[0].all(), copies) for masks, copies in term.layers] == [(True, 1)]
        for term in terms
    )
    return whole and len(first.missing) * (1 + first.symmetric) <= MOST_MISSING * nodes**2


def index_links(terms: list[Term], nodes: int) -> Links:
    term, sides = terms[0], 2 - terms[0].symmetric
    ends = term.cells.astype(np.uint32)
    owners = (ends + np.array([0, nodes * (sides - 1)], np.uint32)).ravel()
    order = np.argsort(owners, kind="stable")
    entries = np.empty(len(order), np.uint32)
    entries[order] = np.arange(len(order), dtype=np.uint32)
    bounds = np.append(0, np.bincount(owners, minlength=sides * nodes).cumsum())
    self_links = np.full(nodes, ABSENT if terms[1:] else UNOBSERVED, np.uint8)
    for own in terms[1:]:
        self_links[own.cells[:, 0]], self_links[own.missing[:, 0]] = PRESENT, UNOBSERVED
    return Links(
        np.stack([bounds[side * nodes :][: nodes + 1] for side in range(sides)]),
        ends.ravel()[order ^ 1],
        ends,
        entries.reshape(-1, 2),
        term.missing.astype(np.uint32),
        self_links,
    )
