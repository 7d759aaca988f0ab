"""One chain's views, with the moves between them as methods. Each leaves the posterior invariant.

Units are partitioned into views by a Chinese restaurant process, whose concentration has alpha's
prior and is integrated out (the hierarchical IRM of Saad and Mansinghka 2021).
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from irm.arrays import Bools, Floats, Ints
from irm.blockmodel.sampler.general.moves import Load, sweep
from irm.blockmodel.sampler.views import kernels
from irm.blockmodel.sampler.views.pooling import pooled
from irm.blockmodel.sampler.views.shared import SharedPartition, View
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.compiled.slicing import CUT_OFF
from irm.probability.restaurant import ALPHA_PRIOR, log_class, log_count, log_counts

#: The share of proposals for a new view in which one unit leaves alone.
ALONE = 0.5


@cache
def log_view_counts(units: int) -> Floats:
    """By the number of views: the part of a sorting's log prior that their sizes do not give."""
    return log_counts(units, np.arange(units + 2))


def log_parting(units: int, views: int, size: int, leaving: int) -> float:
    """If so many leave one of `views`: the log prior ratio, less that of choosing just those."""
    by_sizes = log_class(leaving) + log_class(size - leaving) - log_class(size)
    chosen = math.log(1 - ALONE) + by_sizes  # each leaves with one uniform probability
    if leaving == 1:
        chosen = math.log(ALONE + math.exp(chosen))
    counts = log_view_counts(units)
    return counts[views + 1] - counts[views] + by_sizes - chosen


class Sorter:
    def __init__(
        self,
        partition: SharedPartition,
        unit_of_term: Ints,
        view_of: Ints,
        views: list[View],
        anchored: bool = False,
    ) -> None:
        """If `anchored`, unit 0 stays in view 0, whose classes are moved by another sampler."""
        self.partition, self.unit_of_term = partition, unit_of_term
        self.view_of, self.views, self.anchored = view_of, views, anchored

    def members(self, view: int) -> Bools:
        return self.view_of == view

    def enter(self, view: int) -> None:
        self.partition.enter(self.views[view], self.members(view)[self.unit_of_term])

    def to_draw(self, compact: bool) -> Draw:
        """Of all terms. What a draw keeps of ratings goes by the classes of their own view."""
        draw: Draw = {}
        for number in range(len(self.views)):
            self.enter(number)
            draw |= self.partition.to_draw(compact)
            self.views[number] = self.partition.leave()
        return pooled(draw, self.partition.layout.terms["arity"] == 1)

    def scores(self, view: View, units: Bools | None = None) -> Floats:
        """By unit, its log marginal likelihood in this view: 0 if it is not among `units`."""
        units = np.ones(len(self.view_of), bool) if units is None else units
        self.partition.enter(view, units[self.unit_of_term])
        return np.bincount(self.unit_of_term, self.partition.scores(), len(units)).astype(float)

    def log_prior(self, view: View) -> float:
        """Of its classes, given alpha."""
        total = 0.0
        for d, alpha in enumerate(view.alpha):
            classes = view.classes[self.partition.nodes_of(d)]
            sizes = np.bincount(classes).tolist()
            total += log_count(math.log(alpha), len(classes), len(sizes))
            total += sum(map(log_class, sizes))
        return total

    def sweep_views(
        self, loads: list[Load], tally: Tally, rng: np.random.Generator, pause: Callable[[], None]
    ) -> float:
        """The general sampler's sweep in each view. Returns the log joint."""
        partition, constant = self.partition, self.partition.layout.constant
        sizes = np.bincount(self.view_of).tolist()
        log_joint = log_view_counts(len(self.view_of))[len(sizes)] + sum(map(log_class, sizes))
        for number in range(len(self.views)):
            self.enter(number)
            if self.anchored and number == 0:
                partition.update_hyperparameters(rng)
            else:
                sweep(partition, loads, tally, rng, pause)
                self.views[number] = partition.leave()
            log_joint += partition.log_joint - constant
        return log_joint + constant

    def sort(self, proposals: int, tally: Tally, rng: np.random.Generator) -> None:
        """The moves of units. They change no view's classes, so one table of scores serves all."""
        scores = [self.scores(view) for view in self.views]
        tally.add("reseat", *self.reseat(scores, rng))
        for _ in range(proposals * (len(self.view_of) > 1)):
            self.open_close(scores, tally, rng)

    def reseat(self, scores: list[Floats], rng: np.random.Generator) -> tuple[int, int]:
        """Each unit in company chooses among the views that there are."""
        movable, sizes = np.arange(len(self.view_of)) >= self.anchored, np.bincount(self.view_of)
        odds = np.empty(len(sizes))
        moved = kernels.reseat_units(np.array(scores), self.view_of, movable, sizes, odds, rng)
        return int(movable.sum()), moved

    def open_close(self, scores: list[Floats], tally: Tally, rng: np.random.Generator) -> None:
        """Of two random units, the first leaves for a new view or brings its view to the second's.

        The view that stays keeps its classes, and a new one gets them by sequential allocation.
        """
        units = len(self.view_of)
        first = int(rng.integers(self.anchored, units))
        second = (first + int(rng.integers(1, units))) % units
        if self.anchored and rng.random() < 0.5:
            second = 0
        if self.view_of[first] == self.view_of[second]:
            tally.add("open_view", 1, self._open(first, second, scores, rng))
        else:
            tally.add("close_view", 1, self._close(first, second, scores, rng))

    def _open(
        self, first: int, second: int, scores: list[Floats], rng: np.random.Generator
    ) -> bool:
        old, share = self.view_of[first], 0.0 if rng.random() < ALONE else rng.random()
        leaving = self.members(old) & (rng.random(len(self.view_of)) < share)
        leaving[first], leaving[second] = True, False
        if self.anchored and leaving[0]:
            return False
        seated = self.partition.seat(leaving[self.unit_of_term], self._draw_alpha(rng), rng)
        if seated is None:
            return False
        (view, log_chance), size = seated, self.members(old).sum()
        own = self.scores(view)
        gain = self._gain(view, (own - scores[old])[leaving], len(self.views), size)
        if not -rng.standard_exponential() < gain - log_chance:
            return False
        self.view_of[leaving] = len(self.views)
        self.views.append(view)
        scores.append(own)
        return True

    def _close(
        self, first: int, second: int, scores: list[Floats], rng: np.random.Generator
    ) -> bool:
        own, other = self.view_of[first], self.view_of[second]
        if self.anchored and own == 0:
            return False
        view, leaving = self.views[own], self.members(own)
        size = leaving.sum() + self.members(other).sum()
        # What the log probability of seating the view, at most 0, has to exceed.
        needed = self._gain(view, (scores[own] - scores[other])[leaving], len(self.views) - 1, size)
        needed -= rng.standard_exponential()
        if not needed < 0.0:
            return False
        seated = self.partition.seat(leaving[self.unit_of_term], view.alpha, rng, view)
        if seated is None or not seated[1] > needed:
            return False
        self.join(own, other)
        del scores[own]
        return True

    def join(self, view: int, other: int) -> None:
        """The view's units go to the other."""
        self.view_of[self.members(view)] = other
        self.view_of -= self.view_of > view
        del self.views[view]

    def _gain(self, view: View, gains: Floats, views: int, size: int) -> float:
        """The log acceptance ratio of opening a view, but for the probability of seating it.

        `gains` are those of the units that leave, of `size` in one of so many `views`.
        """
        prior = log_parting(len(self.view_of), views, int(size), len(gains))
        return gains.sum() + prior + self.log_prior(view)

    def _draw_alpha(self, rng: np.random.Generator) -> Floats:
        """From its prior, which so cancels in the ratio."""
        domains = self.partition.layout.domains
        while np.abs(deviations := rng.standard_normal(len(domains))).max() > CUT_OFF:
            pass
        drawn = np.exp(ALPHA_PRIOR[0] + ALPHA_PRIOR[1] * deviations)
        return np.where(domains["infer"], drawn, domains["alpha"])
