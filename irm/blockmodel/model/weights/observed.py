"""A term of weights as all chains share it. Built once per fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Indices, Ints
from irm.blockmodel.model.terms import Term
from irm.blockmodel.model.weights import backgrounds
from irm.blockmodel.model.weights.clipping import clipped_counts, clipped_reals
from irm.blockmodel.model.weights.kernels.cells import FACTORS

_FITTING_ROUNDS = 10
#: Cells' worth of doubt that pulls a first guess at a strength towards none.
_SHRINKAGE = 2.0


@dataclass(frozen=True, eq=False)
class Observed:
    term: int
    #: Where `State.values` has its rows, one for each statistic.
    first_value: int
    blur: float
    #: The shared fields of `Cells`, and the same for a search, whose values are clipped.
    true: dict[str, NDArray[Any]]
    clipped: dict[str, NDArray[Any]]
    #: The cells that clipping changed most.
    suspects: Bools
    #: A guess that is blind to classes. Empty without degree correction.
    strengths: Floats

    def __len__(self) -> int:
        return len(self.suspects)


def observe(term: Term, t: int, first_value: int, domains: NDArray[Any]) -> Observed:
    assert term.values is not None
    values, own = term.values, domains[list(term.domains)]
    nodes = (term.cells + own["first_node"]).astype(np.uint32)
    first, count = _place_strengths(term, own)
    places = nodes[:, : len(first)] + first
    if term.real:
        strengths, clipped = np.zeros(0), clipped_reals(values)
        background = backgrounds.of_reals(values)
    else:
        strengths = _guess_strengths(values, places, count)
        clipped = clipped_counts(values, np.exp(strengths[places].sum(axis=1)))
        background = backgrounds.of_counts(values, term.centre)
    shared = {
        "nodes": np.ascontiguousarray(nodes),
        "background": background,
        "first_strength": first,
        "starts": np.append(0, np.bincount(places.ravel(), minlength=count).cumsum()),
        "members": (np.argsort(places, None, "stable") // max(1, len(first))).astype(np.uint32),
    }
    true, mild = (shared | _listed(own, not term.real) for own in (values, clipped))
    return Observed(
        t, first_value, term.blur, true, mild, np.abs(values) > 2 * np.abs(clipped), strengths
    )


def _place_strengths(term: Term, domains: NDArray[Any]) -> tuple[Ints, int]:
    """Each position's `first_strength`, and the number of strengths."""
    if not term.strengths:
        return np.zeros(0, np.int64), 0
    sizes = domains["stop_node"] - domains["first_node"]
    if term.symmetric:
        sizes[0] = 0  # it shares the second position's
    return np.cumsum(sizes) - sizes - domains["first_node"], int(sizes.sum())


def _guess_strengths(counts: Floats, places: Ints, count: int) -> Floats:
    """An additive fit to the logs of the clipped counts."""
    strengths = np.zeros(count)
    if not places.size:
        return strengths
    logs, arity = np.log(clipped_counts(counts, np.ones(1)) + 0.5), places.shape[1]
    cells = np.bincount(places.ravel(), minlength=count)
    for _ in range(_FITTING_ROUNDS * arity):
        residuals = logs - strengths[places].sum(axis=1)
        sums = np.bincount(places.ravel(), np.repeat(residuals - residuals.mean(), arity), count)
        strengths += (sums - _SHRINKAGE * strengths) / (arity * (cells + _SHRINKAGE))
    return strengths


def _listed(values: Floats, counted: bool) -> dict[str, Floats | Indices]:
    distinct, which = np.unique(values if counted else values[:0], return_inverse=True)
    levels, level = np.unique(distinct[:, None] // FACTORS, return_inverse=True)
    level = level.reshape(-1, len(FACTORS)).astype(np.uint32)
    return {"values": values, "levels": levels, "level": level[which]}
