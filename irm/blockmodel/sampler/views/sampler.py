"""The samplers of views, as the chain driver sees them.

Their draws follow the layout of the whole, and add each unit's view and each view's classes.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.sampler.efforts import visits_for
from irm.blockmodel.sampler.general.moves import Load
from irm.blockmodel.sampler.general.sampler import MONITORED, Walker, unsure_nodes
from irm.blockmodel.sampler.sparse.attributes import codes_of
from irm.blockmodel.sampler.views.initialisation import ViewSearch
from irm.blockmodel.sampler.views.pooling import pooled
from irm.blockmodel.sampler.views.shared import SharedPartition, View
from irm.blockmodel.sampler.views.sorter import Sorter
from irm.blockmodel.sampler.views.subsets import Subset
from irm.chains import Draw, Sampler
from irm.chains.acceptance import Tally

#: The most views that a search begins with, in chains from below and from above.
FEW_SEEDS, MANY_SEEDS = 8, 16
#: A sorting proposes to open or close a view so many times, and less often among more nodes.
PROPOSALS, USUAL_NODES = 2, 200
#: The share of sweeps that sort the units. Views' classes change slowly, so more would gain little.
SORTED_SWEEPS = 0.25
#: Beyond so many zeros for each stored cell, splits would take most of the time.
ZEROS_PER_CELL = 1


def classes_of(draw: Draw) -> NDArray[np.uint16]:
    """By view and node."""
    classes = np.frombuffer(zlib.decompress(draw["views"][:-1]), np.uint16)
    return classes.reshape(-1, len(draw["partition"]))


def _packed(sorter: Sorter, views: int | None = None) -> Draw:
    """A draw's entries keep their shapes, whatever the number of views."""
    classes = np.array([view.classes for view in sorter.views[:views]], np.uint16)
    return {
        "view_of": sorter.view_of.astype(np.uint16),
        # The last byte is there because numpy drops trailing zeros.
        "views": np.bytes_(zlib.compress(classes.tobytes(), 1) + b"."),
        "view_alpha": np.array([view.alpha for view in sorter.views])[sorter.view_of],
    }


def _unpacked(subset: Subset, snapshot: Draw, anchored: bool) -> Sorter:
    view_of, own = snapshot["view_of"].astype(np.int64), subset.take(snapshot)
    views = [
        View(classes, snapshot["view_alpha"][np.argmax(view_of == number)])
        for number, classes in enumerate(classes_of(snapshot))
    ]
    partition = SharedPartition(subset.layout, own["partition"], own)
    return Sorter(partition, subset.unit_of_term, view_of, views, anchored)


def upgraded(everything: Subset, draw: Draw) -> Draw:
    """A draw of format 4, which had entries for each column.

    It also kept all ratings' moments by the classes of the last view, which are its `partition`.
    """
    if not everything.layout.rated:
        return pooled(draw, everything.layout.terms["arity"] == 1)
    again = _unpacked(everything, draw, anchored=False).to_draw(compact=True)
    return again | {name: value for name, value in draw.items() if "/" not in name}


def _one_view(subset: Subset, view: View | None = None) -> Sorter:
    """`view` is an anchor's."""
    partition = SharedPartition(subset.layout, np.zeros(subset.layout.nodes))
    view_of = np.zeros(len(subset.whole.units), np.int64)
    return Sorter(partition, subset.unit_of_term, view_of, [view or partition.view], bool(view))


@dataclass(frozen=True)
class _ViewLoad(Load):
    #: The columns in which a node has zeros that are not stored.
    columns: int

    @property
    def fewest_splits(self) -> float:
        """A split weighs those too, so a table of mostly zeros gets fewer."""
        weighed = 1 + self.nodes * self.columns
        return super().fewest_splits * min(1.0, ZEROS_PER_CELL * self.cells / weighed)


def loads_of(layout: Layout) -> list[Load]:
    """Views come and go, so their effort follows the data alone."""
    bounds = layout.first_marks[layout.nodes :]
    columns = bounds[layout.domains["stop_sheet"]] - bounds[layout.domains["first_sheet"]]
    return [
        _ViewLoad(nodes, layout.cells, 1, 400, 1, own)
        for nodes, own in zip(layout.sizes, columns.tolist(), strict=True)
    ]


def _tune_visits(sorter: Sorter, rng: np.random.Generator, pause: Callable[[], None]) -> None:
    """One share for each node, since views come and go. A view counts by its units."""
    partition, shares = sorter.partition, np.bincount(sorter.view_of) / len(sorter.view_of)
    unsure = np.zeros(partition.layout.nodes)
    for number, share in enumerate(shares):
        sorter.enter(number)
        unsure += share * unsure_nodes(partition, rng, pause)
        sorter.views[number] = partition.leave()
    partition.state.visits[:] = visits_for(unsure, partition.layout.cells, partition.blocks)


def _sort(sorter: Sorter, tally: Tally, rng: np.random.Generator) -> None:
    share = min(1.0, USUAL_NODES / sorter.partition.layout.nodes)
    sorter.sort(int(share * PROPOSALS + rng.random()), tally, rng)


def _size(sorter: Sorter) -> int:
    """The work of a sweep in each view and a share of `_sort`, in the units of `stopping.py`."""
    layout, views = sorter.partition.layout, len(sorter.views)
    each = 6000 + (layout.cells + 3 * len(layout.values)) // 4 + 10 * layout.nodes
    return views * each + layout.cells + 400 * len(layout.terms)


@dataclass
class SortingWalker:
    sorter: Sorter
    tally: Tally
    log_joint: float = np.nan
    #: The state of the anchor's own sampler, if there is one.
    anchor: Any = None


@dataclass(frozen=True)
class ViewSampler:
    """Every unit may go to any view."""

    everything: Subset
    seeds: int
    monitored: tuple[str, ...] = MONITORED

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> SortingWalker:
        sorter, layout = _one_view(self.everything), self.everything.layout
        ViewSearch(sorter, self.everything.whole, loads_of(layout), rng, pause).run(self.seeds)
        _tune_visits(sorter, rng, pause)
        return SortingWalker(sorter, Tally())

    def sweep(
        self, state: SortingWalker, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        if rng.random() < SORTED_SWEEPS:
            _sort(state.sorter, state.tally, rng)
        loads = loads_of(self.everything.layout)
        state.log_joint = state.sorter.sweep_views(loads, state.tally, rng, pause)

    def record(self, state: SortingWalker, compact: bool = True) -> Draw:
        """`classes` is the mean, over relations, of the number in their view."""
        sorter, firsts = state.sorter, self.everything.layout.domains["first_node"]
        counts = [(np.maximum.reduceat(view.classes, firsts) + 1).sum() for view in sorter.views]
        classes = np.take(counts, sorter.view_of[: self.everything.whole.units.relations]).mean()
        monitored = {"log_joint": state.log_joint, "classes": classes}
        return sorter.to_draw(compact) | monitored | _packed(sorter)

    def snapshot(self, state: SortingWalker) -> Draw:
        return self.record(state, False) | {
            "size": _size(state.sorter),
            "visits": state.sorter.partition.state.visits.copy(),
            **state.tally.to_snapshot(),
        }

    def restore(self, snapshot: Draw) -> SortingWalker:
        sorter = _unpacked(self.everything, snapshot, anchored=False)
        sorter.partition.state.visits[:] = snapshot.get("visits", 1.0)
        return SortingWalker(sorter, Tally([snapshot]), float(snapshot["log_joint"]))


@dataclass(frozen=True)
class AnchoredSampler:
    """The relations are one unit, whose view keeps the sampler that they would have alone.

    Attributes move into that view and out of it. The monitored statistics are the relations' own.
    """

    base: Sampler
    links: Subset
    forks: Subset
    seeds: int
    #: Whether draws keep the classes of the other views.
    all_views: bool
    monitored: tuple[str, ...] = MONITORED

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> SortingWalker:
        anchor = self.base.start(rng, pause)
        own = self.base.snapshot(anchor)
        sorter = _one_view(self.forks, View(own["partition"].astype(np.uint16), own["alpha"]))
        ViewSearch(sorter, self.forks.whole, loads_of(self.forks.layout), rng, pause).run(
            self.seeds
        )
        return self._informed(SortingWalker(sorter, Tally(), anchor=anchor))

    def sweep(
        self, state: SortingWalker, rng: np.random.Generator, pause: Callable[[], None]
    ) -> None:
        self.base.sweep(state.anchor, rng, pause)
        if isinstance(state.anchor, Walker):
            partition: Any = state.anchor.partition
            partition.log_joint -= partition.scores()[self.forks.terms].sum()
        if rng.random() < SORTED_SWEEPS:
            self._follow(state, self.base.record(state.anchor))
            _sort(state.sorter, state.tally, rng)
            state.sorter.sweep_views(loads_of(self.forks.layout), state.tally, rng, pause)
            self._inform(state)

    def record(self, state: SortingWalker) -> Draw:
        return self._whole(state, self.base.record(state.anchor), None if self.all_views else 1)

    def snapshot(self, state: SortingWalker) -> Draw:
        own = self.base.snapshot(state.anchor)
        size = own["size"] + int(SORTED_SWEEPS * _size(state.sorter))
        moves = Tally([own, state.tally.to_snapshot()]).to_snapshot()
        return own | self._whole(state, own, None) | {"size": size, **moves}

    def restore(self, snapshot: Draw) -> SortingWalker:
        anchor = self.base.restore(snapshot | self.links.take(snapshot))
        sorter = _unpacked(self.forks, snapshot, anchored=True)
        return self._informed(SortingWalker(sorter, Tally(), anchor=anchor))

    @staticmethod
    def _follow(state: SortingWalker, own: Draw) -> None:
        state.sorter.views[0] = View(own["partition"].astype(np.uint16), own["alpha"])

    def _whole(self, state: SortingWalker, own: Draw, views: int | None) -> Draw:
        self._follow(state, own)
        draw = {name: own[name] for name in self.monitored}
        terms = state.sorter.partition.state.terms
        if isinstance(state.anchor, Walker):
            own = self.links.take(own)
        draw = self.forks.put({"a": terms["a"], "b": terms["b"]}, self.links.put(own, draw))
        return draw | _packed(state.sorter, views)

    def _informed(self, state: SortingWalker) -> SortingWalker:
        """With an anchor that has room for the attributes."""
        alone = state.anchor.partition
        if isinstance(state.anchor, Walker):
            draw = self.links.put(alone.to_draw(compact=False), {})
            partition = SharedPartition(self._anchor_layout, draw["partition"], draw)
            partition.state.visits[:], partition.log_joint = alone.state.visits, alone.log_joint
            state.anchor = replace(state.anchor, partition=partition)
        self._inform(state)
        return state

    @cached_property
    def _anchor_layout(self) -> Layout:
        """The sorter infers the forks' priors, and the anchor takes them as given."""
        layout = self.links.whole.layout
        terms, domains = layout.terms.copy(), layout.domains.copy()
        terms["infer"][self.forks.terms] = False
        domains["first_free"] = self.links.layout.domains["first_free"]
        return replace(layout, terms=terms, domains=domains)

    def _inform(self, state: SortingWalker) -> None:
        sorter, partition = state.sorter, state.anchor.partition
        inside, terms = sorter.members(0)[sorter.unit_of_term], sorter.partition.state.terms
        if isinstance(state.anchor, Walker):
            for name in "ab":
                partition.state.terms[name][self.forks.terms] = terms[name]
            partition.select(np.append(np.ones(len(self.links.terms), bool), inside))
            partition.assign(partition.state.classes)
        else:
            codes = np.where(inside[self._codes // 2], self._codes, -1)
            codes = np.ascontiguousarray(np.sort(codes)[:, ::-1])
            partition.heed_attributes(codes, np.column_stack([terms["b"], terms["a"]]).ravel())

    @cached_property
    def _codes(self) -> NDArray[np.int32]:
        return codes_of(self.forks.data.relations, self.forks.layout.nodes)
