"""One state that the views take in turn, so that a unit's own variables never have to move."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Bools, Floats, Ints
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.general.memory import has_room
from irm.blockmodel.sampler.general.partition import Partition
from irm.blockmodel.sampler.views import kernels
from irm.chains import Draw

#: The most classes in a domain with which a view is opened or closed.
MOST_SEATED = 12


@dataclass(frozen=True, eq=False)
class View:
    classes: NDArray[np.uint16]
    #: By domain.
    alpha: Floats


class SharedPartition(Partition):
    """A partition whose terms can be switched off. The moves do not see those."""

    def __init__(self, layout: Layout, classes: NDArray[Any], draw: Draw | None = None) -> None:
        self.most_seated, sizes = MOST_SEATED, np.array(layout.sizes)
        while self.most_seated > 1 and not has_room(
            layout, np.minimum(sizes, self.most_seated + 1), 1 / 64
        ):
            self.most_seated -= 1
        self._most = np.minimum(sizes, self.most_seated + 1)
        #: The views whose terms still hold their counts: those terms, and the classes' sizes.
        self._counted: dict[View, tuple[Bools, Ints]] = {}
        super().__init__(layout, classes, draw)
        self._all_cells, self._active = self.latent_cells, np.ones(len(layout.terms), bool)
        self._spare = layout.sides.copy()

    def select(self, active: Bools) -> None:
        """By term. The counts go stale."""
        self._active = active
        self._counted = {v: own for v, own in self._counted.items() if not own[0] @ active}
        kernels.select_terms(self.state, self.layout.sides, self._spare, active)
        self.latent_cells = {t: cells for t, cells in self._all_cells.items() if active[t]}

    def enter(self, view: View, active: Bools) -> None:
        state, counted = self.state, self._counted.get(view)
        self.select(active)
        state.domains["alpha"] = view.alpha
        if counted is None or not np.array_equal(counted[0], active):
            self.assign(view.classes)
        else:
            state.classes[:], state.sizes[:] = view.classes, counted[1]
            state.domains["count"] = (counted[1] > 0).sum(axis=1)

    def leave(self) -> View:
        """The view as it now is. Entering it again with the same terms needs no counting."""
        self._counted[view := self.view] = self._active, self.state.sizes.copy()
        return view

    @property
    def view(self) -> View:
        return View(self.state.classes.copy(), self.state.domains["alpha"].copy())

    def scores(self) -> Floats:
        """Each term's log marginal likelihood: 0 for one that is off."""
        scores = np.zeros(len(self._active))
        kernels.score_terms(self.state, self.work, scores)
        return scores

    def seat(
        self, active: Bools, alpha: Floats, rng: np.random.Generator, replayed: View | None = None
    ) -> tuple[View, float] | None:
        """A view by sequential allocation, in a random order, and its log probability.

        None if it has too many classes.
        """
        order, labels = rng.permutation(self.layout.nodes), np.empty(0, np.int64)
        if replayed is not None:
            if replayed.classes.max() >= self.most_seated:
                return None
            labels = self._as_they_come(replayed.classes, order)
        self.enter(View(np.zeros(len(order), np.uint16), alpha), active)
        most, odds = self.most_seated, np.empty(self.most_seated + 1)
        log_chance = kernels.seat_nodes(self.state, self.work, order, labels, most, odds, rng)
        return None if np.isnan(log_chance) else (View(self.state.classes - 1, alpha), log_chance)

    def _as_they_come(self, classes: NDArray[np.uint16], order: Ints) -> Ints:
        labels, turns = np.empty((2, len(order)), np.int64)
        turns[order] = np.arange(len(order))
        for span in map(self.nodes_of, range(len(self._most))):
            firsts = np.full(int(classes[span].max()) + 1, len(order))
            np.minimum.at(firsts, classes[span], turns[span])
            labels[span] = 1 + firsts.argsort().argsort()[classes[span]]
        return labels

    def _allocate(self) -> None:
        """Room never shrinks, or each view's turn would allocate afresh."""
        counts = self.state.domains["count"].copy()
        self.state.domains["count"] = self._most = np.maximum(self._most, counts)
        super()._allocate()
        self._counted.clear()
        self.state.domains["count"] = counts
