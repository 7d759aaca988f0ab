"""For the initialisation: classes of raters that differ in nothing but how high they rate.

The raters' shifts absorb such a difference, and the class moves never see it. Yet where shifts fall
into tight groups, a class for each group is far more probable than one wide spread of shifts.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import State
from irm.blockmodel.model.ratings.kernels import SHIFT, shift_evidence
from irm.blockmodel.model.ratings.latent import LatentRatings

_MOST_GROUPS, _FEWEST_RATERS, _ROUNDS = 6, 5, 10
_SPREADS = np.geomspace(0.02, 3.0, 30)
#: The precision of the shift of a rater who rated nothing.
_VAGUE = 1e-3


def split_by_level(state: State, ratings: LatentRatings, redraw: Callable[[], Any]) -> NDArray[Any]:
    """All nodes' new classes. Each group's mean shift passes from its raters to their values."""
    d, cells = state.terms[ratings.observed.term]["domain"][0], ratings.cells
    domain, classes = state.domains[d], state.classes.astype(np.int64)
    if not ratings.observed.styles or domain["first_free"] > domain["first_node"]:
        return classes
    own = classes[domain["first_node"] : domain["stop_node"]]
    evidence = np.zeros((2, len(own)))
    for _ in range(_ROUNDS):  # the mean has less of the latent values' noise
        redraw()
        evidence += shift_evidence(cells, slice(None))
    precisions, pulls = evidence / _ROUNDS
    every = _Shifts(pulls / (precisions + _VAGUE), 1 / (precisions + _VAGUE))
    sides = state.sides[domain["first_side"] : domain["stop_side"]]
    counts, terms = state.domains["count"], state.terms[sides["term"]]
    blocks = sum(counts[term["domain"][: term["arity"]]].prod() for term in terms)
    # What a class's blocks cost, with two parameters each.
    price = blocks / counts[d] * np.log1p(len(ratings.observed) / (4 * blocks))
    labels, cost = own.copy(), 0.0
    for k in range(counts[d]):
        members = np.flatnonzero(own == k)
        groups = _best_groups(_Shifts(*(part[members] for part in every)), price)
        labels[members[groups > 0]] = labels.max() + groups[groups > 0]
        cost += _cost(groups, price)
    # All classes have one spread of shifts.
    if not cost or every.loss(labels) + cost > every.loss(own):
        return classes
    own[:], means = labels, every.centres(labels)[labels]
    cells.styles[:, SHIFT] -= means
    ratings.values(state)[:] += (means / cells.stretches)[cells.raters]
    return classes


class _Shifts(NamedTuple):
    """As each rater's own cells give them."""

    estimates: Floats
    variances: Floats

    def centres(self, groups: Ints) -> Floats:
        weights = 1 / (self.variances + np.median(self.variances))
        return np.bincount(groups, weights * self.estimates) / np.bincount(groups, weights)

    def loss(self, groups: Ints) -> float:
        """Minus the log likelihood, at the best spread about the groups' centres."""
        squares = (self.estimates - self.centres(groups)[groups]) ** 2
        variances = self.variances + _SPREADS[:, None] ** 2
        return 0.5 * float((squares / variances + np.log(variances)).sum(axis=1).min())


def _best_groups(shifts: _Shifts, price: float) -> Ints:
    """By k-means, from two starts for each number of groups."""
    values = shifts.estimates
    found = [np.zeros(len(values), np.int64)]
    for count in range(2, 1 + min(_MOST_GROUPS, len(values) // _FEWEST_RATERS)):
        places = (np.arange(count) + 0.5) / count
        for centres in np.quantile(values, places), values.min() + np.ptp(values) * places:
            for _ in range(_ROUNDS):
                nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
                groups = (np.cumsum(np.bincount(nearest) > 0) - 1)[nearest]
                centres = shifts.centres(groups)
            found.append(groups)
    return min(found, key=lambda groups: shifts.loss(groups) + _cost(groups, price))


def _cost(groups: Ints, price: float) -> float:
    """Of naming each rater's group, and of the new classes' blocks."""
    sizes = np.bincount(groups)
    return float(price * (len(sizes) - 1) - sizes @ np.log(sizes / len(groups)))
