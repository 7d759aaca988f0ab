"""A search for the views that a chain starts with. It does not respect the posterior.

The moves soon close a spare view, but can hardly part two crossed systems of classes once one
partition holds their product. So the search begins with many views, and joins those that agree.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from irm.arrays import Bools, Floats
from irm.blockmodel.sampler.efforts import NO_HUBS
from irm.blockmodel.sampler.general.initialisation import Search, find_start, loosen_priors
from irm.blockmodel.sampler.general.memory import has_room
from irm.blockmodel.sampler.general.moves import Load
from irm.blockmodel.sampler.views.directions import Directions
from irm.blockmodel.sampler.views.shared import View
from irm.blockmodel.sampler.views.sorter import Sorter
from irm.blockmodel.sampler.views.subsets import Whole
from irm.chains.acceptance import Tally

#: A view explains a unit if it gains so many nats on one class.
EXPLAINED = 3.0
#: Rounds of sweeps and joins, and the sweeps in each.
ROUNDS, SWEEPS = 3, 3
#: Steps of power iteration. From one column, few keep to its own system of classes; a thin table
#: needs many, which every other seed then takes.
FEW_STEPS, MANY_STEPS = 2, 15
#: Fewer columns than this are left to the sampler's own splits.
FEWEST_COLUMNS = 20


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
        self._classes = Search(sorter.partition, rng, pause)
        self._domains = np.repeat(np.arange(len(layout.domains)), layout.sizes)
        self.searched: set[tuple[int, ...]] = set()

    def run(self, seeds: int) -> None:
        sorter = self.sorter
        self._loosen()
        self.directions = Directions(sorter.partition, sorter.unit_of_term)
        free = ~self._bear_on_anchor() if sorter.anchored else np.ones(len(self.linked), bool)
        if not free.any():
            return
        self._seed(free, seeds)
        for _ in range(ROUNDS):
            for _ in range(SWEEPS):
                sorter.sweep_views(self.loads, Tally(), self.rng, self.pause)
                sorter.sort(0, Tally(), self.rng)
            self._loosen()
            self._regroup()
            self._join()
            for number in range(sorter.anchored, len(sorter.views)):
                self._search_again(number)
                self._bisect(number)
                self._descend(number)

    def _descend(self, number: int) -> None:
        """A product has spare classes."""
        sorter, partition = self.sorter, self.sorter.partition
        sorter.enter(number)
        for d in range(len(partition.counts)):
            self._classes.merge(d)
        sorter.views[number] = partition.leave()

    def _loosen(self) -> None:
        """Priors that have adapted to one view would undervalue the others."""
        self.sorter.scores(self.blank)
        loosen_priors(self.sorter.partition)
        self.baseline = self.sorter.scores(self.blank)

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

    def _seed(self, free: Bools, seeds: int) -> None:
        """Views from single units, first from those that no earlier one explains."""
        sorter, rows = self.sorter, []
        views: list[View] = []
        unused, explained = free.copy(), np.zeros(len(free), bool)
        while len(views) < seeds and unused.any():
            candidates = unused & ~explained if (unused & ~explained).any() else unused
            unit = int(self.rng.choice(np.flatnonzero(candidates)))
            if self.linked[unit]:
                views.append(self._fitted([unit]))
            else:
                views.append(self._by_value(unit, candidates, far=len(views) % 2 == 1))
            rows.append(sorter.scores(views[-1]))
            explained |= rows[-1] > self.baseline + EXPLAINED
            unused[unit] = False
        self._send(free, views, rows)

    def _send(self, free: Bools, views: list[View], rows: list[Floats]) -> None:
        """Each free unit to the view that explains it best, or else to one of one class."""
        sorter, views, rows = self.sorter, [*views, self.blank], [*rows, self.baseline + EXPLAINED]
        used, best = np.unique(np.argmax(rows, axis=0)[free], return_inverse=True)
        sorter.views[int(sorter.anchored) :] = [views[number] for number in used]
        sorter.view_of[free] = best + sorter.anchored

    def _regroup(self) -> None:
        """A view of one attribute or column is given up: its classes only repeat the values."""
        sorter = self.sorter
        weights = np.bincount(sorter.view_of, 1 + self.linked)
        views = [sorter.views[v] for v in range(sorter.anchored, len(weights)) if weights[v] > 1]
        self._send(sorter.view_of >= sorter.anchored, views, list(map(sorter.scores, views)))

    def _fitted(self, units: list[int]) -> View:
        subset = self.whole.of_units(units)
        found = find_start(subset.layout, NO_HUBS, self.rng, self.pause).state
        classes, alpha = self.blank.classes.copy(), self.blank.alpha.copy()
        classes[subset.nodes], alpha[subset.domains] = found.classes, found.domains["alpha"]
        return View(classes, alpha)

    def _by_value(self, unit: int, others: Bools, far: bool) -> View:
        """Two classes, by the unit's values and those of the `others` that vary with it.

        Alone, such a unit is no evidence of any classes.
        """
        others, own = others & (np.arange(len(others)) != unit), self.directions.of_unit(unit)
        steps = MANY_STEPS if far and self.directions.is_thin else FEW_STEPS
        high = self.directions.follow(own, self._domains, others, steps, steps == FEW_STEPS)
        partition, t = self.sorter.partition, np.argmax(self.sorter.unit_of_term == unit)
        high &= self._domains == partition.layout.terms["domain"][t, 0]
        return View(
            self._classes.splitter.numbered(high.astype(int)).astype("u2"), self.blank.alpha
        )

    def _bisect(self, number: int) -> None:
        """Each class in two, along the view's columns. `_descend` merges what gains nothing."""
        sorter, partition = self.sorter, self.sorter.partition
        view, columns = sorter.views[number], sorter.members(number) & ~self.linked
        if columns.sum() < FEWEST_COLUMNS or self._gain(view, columns) <= 0:
            return
        groups = self._domains * (int(view.classes.max()) + 1) + view.classes
        start = self.rng.standard_normal(len(groups), np.float32)
        high = self.directions.follow(start, groups, columns, MANY_STEPS)
        sorter.enter(number)
        if self._classes.can_split():
            partition.assign(self._classes.splitter.numbered(2 * groups + high))
            self._classes.sweep(SWEEPS)
        sorter.views[number] = partition.leave()

    def _gain(self, view: View, units: Bools) -> float:
        """In log likelihood, on one class."""
        return (self.sorter.scores(view, units) - self.baseline)[units].sum()

    def _join(self) -> None:
        sorter = self.sorter
        pairs = list(combinations(range(sorter.anchored, len(sorter.views)), 2))
        for first, second in reversed(pairs):
            if second < len(sorter.views) and (view := self._joined(first, second)):
                sorter.views[first] = view
                sorter.join(second, first)

    def _joined(self, first: int, second: int) -> View | None:
        """Either view or their product, if it serves both with a higher log joint."""
        sorter = self.sorter
        self.pause()
        views = [sorter.views[first], sorter.views[second]]
        members = [sorter.members(first), sorter.members(second)]
        gains, priors = list(map(self._gain, views, members)), list(map(sorter.log_prior, views))
        if min(gains) <= 0:
            return None
        options = []
        for kept, dropped in (0, 1), (1, 0):
            lost = gains[dropped] - self._gain(views[kept], members[dropped])
            # Half the prior only: the log joint underrates a partition whose nodes are unsure.
            options.append((min(gains[dropped], -priors[dropped]) / 2 - lost, views[kept]))
        if (product := self._product(*views)) is not None:
            together = self._gain(product, members[0] | members[1]) + sorter.log_prior(product)
            options.append((together - sum(gains) - sum(priors), product))
        gain, view = max(options, key=lambda option: option[0])
        return view if gain > 0 else None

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
        sorter, own = self.sorter, self.sorter.members(number)
        linked = tuple(np.flatnonzero(own & self.linked).tolist())
        if len(linked) > 1 and linked not in self.searched:
            self.searched.add(linked)
            rivals = sorter.views[number], self._fitted(list(linked))
            sorter.views[number] = max(
                rivals, key=lambda v: self._gain(v, own) + sorter.log_prior(v)
            )
