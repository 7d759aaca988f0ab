"""A search for the views that a chain starts with. It does not respect the posterior.

The moves soon close a spare view, but can hardly part two crossed systems of classes once one
partition holds their product. So the search begins with many views, and joins those that agree.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.blockmodel.model.arrays import SUM
from irm.blockmodel.sampler.general.initialisation import find_start, loosen_priors
from irm.blockmodel.sampler.general.memory import has_room
from irm.blockmodel.sampler.general.moves import Load
from irm.blockmodel.sampler.views.shared import View
from irm.blockmodel.sampler.views.sorter import Sorter
from irm.blockmodel.sampler.views.subsets import Whole
from irm.chains.acceptance import Tally

#: A view explains a unit if it gains so many nats on one class.
EXPLAINED = 3.0
#: Rounds of sweeps and joins, and the sweeps in each.
ROUNDS, SWEEPS = 3, 3


class ViewSearch:
    def __init__(
        self,
        sorter: Sorter,
        whole: Whole,
        loads: list[Load],
        rng: np.random.Generator,
        pause: Callable[[], None],
    ) -> None:
        """The sorter has one view: of one class, or the anchor's."""
        self.sorter, self.whole, self.loads, self.rng, self.pause = sorter, whole, loads, rng, pause
        layout = sorter.partition.layout
        self.blank = View(np.zeros(layout.nodes, np.uint16), layout.domains["alpha"].copy())
        wide = layout.terms["arity"] > 1
        #: By unit, whether it has links between nodes, and so can show classes by itself.
        self.linked: Bools = np.bincount(sorter.unit_of_term, wide, len(sorter.view_of)) > 0

    def run(self, seeds: int) -> None:
        sorter = self.sorter
        loosen_priors(sorter.partition)
        blank, free = sorter.scores(self.blank), np.ones(len(sorter.view_of), bool)
        if sorter.anchored:
            free = ~self._bear_on_anchor()
            if not free.any():
                return
        self._seed(free, blank, seeds)
        for _ in range(ROUNDS):
            for _ in range(SWEEPS):
                sorter.sweep_views(self.loads, Tally(), self.rng, self.pause)
                sorter.sort(0, Tally(), self.rng)
            self._join()
        for number in range(sorter.anchored, len(sorter.views)):
            self._search_again(number)

    def _bear_on_anchor(self) -> Bools:
        """Judged on classes that the links found alone, which no attributes have bent."""
        sorter, terms = self.sorter, self.sorter.partition.state.terms
        loose = terms[["a", "b"]].copy()
        # One class at its best: under a wide prior it would lose even to classes of noise.
        terms["a"], terms["b"] = 1e4 * loose["a"], 1e4 * loose["b"]
        blank, terms[["a", "b"]] = sorter.scores(self.blank), loose
        for _ in range(2 * SWEEPS):
            sorter.sweep_views(self.loads, Tally(), self.rng, self.pause)
        inside = sorter.scores(sorter.views[0]) > blank + EXPLAINED
        inside[0] = True
        for name in "ab":
            terms[name] = np.where(inside[sorter.unit_of_term], terms[name], loose[name])
        return inside

    def _seed(self, free: Bools, blank: Floats, seeds: int) -> None:
        """Views from single units, first from those that no earlier one explains."""
        sorter, rows, views = self.sorter, [], []
        unused, explained = free.copy(), np.zeros(len(free), bool)
        while len(views) < seeds and unused.any():
            candidates = unused & ~explained if (unused & ~explained).any() else unused
            unit = int(self.rng.choice(np.flatnonzero(candidates)))
            views.append(self._fitted([unit]) if self.linked[unit] else self._by_value(unit))
            rows.append(sorter.scores(views[-1]))
            explained |= rows[-1] > blank + EXPLAINED
            unused[unit] = False
        used, best = np.unique(np.argmax(rows, axis=0)[free], return_inverse=True)
        sorter.views[int(sorter.anchored) :] = [views[number] for number in used]
        sorter.view_of[free] = best + sorter.anchored

    def _fitted(self, units: Ints | list[int]) -> View:
        subset = self.whole.of_units(units)
        found = find_start(subset.layout, 0.0, self.rng, self.pause).state
        classes, alpha = self.blank.classes.copy(), self.blank.alpha.copy()
        classes[subset.nodes], alpha[subset.domains] = found.classes, found.domains["alpha"]
        return View(classes, alpha)

    def _by_value(self, unit: int) -> View:
        """Two classes, by the first term's values. Alone, such a unit is no evidence of any."""
        layout = self.sorter.partition.layout
        term = layout.terms[np.argmax(self.sorter.unit_of_term == unit)]
        side, span = (
            layout.sides[term["side"][0]],
            self.sorter.partition.nodes_of(term["domain"][0]),
        )
        values, classes = np.zeros(span.stop - span.start), self.blank.classes.copy()
        for view in layout.views[side["first_view"] : side["stop_view"]]:
            if view["statistic"] == SUM:
                starts = layout.starts[view["start"] + span.start :][: len(values) + 1]
                owners = np.repeat(np.arange(len(values)), np.diff(starts))
                cells = layout.cell_of[view["cells"] :][: len(owners)]
                amounts = self.sorter.partition.state.values[cells] if view["cells"] >= 0 else None
                values += np.bincount(owners, amounts, len(values))
        classes[span] = np.unique(values > values.mean(), return_inverse=True)[1]
        return View(classes, self.blank.alpha)

    def _log_joint(self, view: View, units: Bools) -> float:
        return self.sorter.scores(view, units).sum() + self.sorter.log_prior(view)

    def _join(self) -> None:
        """Join two views while that raises the log joint."""
        sorter = self.sorter
        for number in range(sorter.anchored, len(sorter.views)):
            own = sorter.members(number)
            if own.sum() == 1 and not self.linked[own].any():
                sorter.views[number] = self.blank
        for first, second in reversed(
            list(combinations(range(sorter.anchored, len(sorter.views)), 2))
        ):
            if second < len(sorter.views) and (view := self._joined(first, second)):
                sorter.views[first] = view
                sorter.join(second, first)

    def _joined(self, first: int, second: int) -> View | None:
        sorter = self.sorter
        self.pause()
        views = [sorter.views[first], sorter.views[second]]
        members = [sorter.members(first), sorter.members(second)]
        apart = sum(map(self._log_joint, views, members))
        # A partition that is dropped gives back half its prior: the log joint underrates one whose
        # nodes are unsure.
        costs = [-sorter.log_prior(view) / 2 for view in reversed(views)]
        if (product := self._product(*views)) is not None:
            views, costs = [*views, product], [*costs, 0.0]
        together = [self._log_joint(view, members[0] | members[1]) for view in views]
        gains = np.array(together) - costs - apart
        return views[gains.argmax()] if gains.max() > -EXPLAINED else None

    def _product(self, first: View, second: View) -> View | None:
        partition = self.sorter.partition
        pairs = first.classes.astype(np.int64) << 16 | second.classes
        spans = map(partition.nodes_of, range(len(first.alpha)))
        parts = [np.unique(pairs[span], return_inverse=True)[1] for span in spans]
        if not has_room(partition.layout, np.array([part.max() + 1 for part in parts]), 1 / 64):
            return None
        return View(np.concatenate(parts).astype(np.uint16), np.maximum(first.alpha, second.alpha))

    def _search_again(self, number: int) -> None:
        """Together, a view's relations may show classes that none shows alone."""
        own = self.sorter.members(number)
        if (own & self.linked).sum() > 1:
            rivals = self.sorter.views[number], self._fitted(np.flatnonzero(own & self.linked))
            self.sorter.views[number] = max(rivals, key=lambda view: self._log_joint(view, own))
