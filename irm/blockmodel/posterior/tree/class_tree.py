"""One domain's tree of classes, and the classes at any cut of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from irm.arrays import Floats, Ints
from irm.blockmodel.posterior.agreement import Labels, overlap
from irm.blockmodel.posterior.consensus import by_size
from irm.blockmodel.posterior.convergence import stability_of
from irm.blockmodel.posterior.tree.joins import Joins
from irm.blockmodel.posterior.tree.levels import READABLE


@dataclass(frozen=True, eq=False)
class Cut:
    """Classes count from 0, largest first."""

    tree: "ClassTree"
    #: Each node's class, and each class's branch.
    labels: Ints
    branches: Ints

    def __len__(self) -> int:
        return len(self.branches)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.labels)

    @cached_property
    def holders(self) -> Ints:
        """The class that holds each of the tree's leaves."""
        holders = np.empty(self.tree.joins.leaves, np.int64)
        holders[self.tree.fine] = self.labels
        return holders

    @property
    def names(self) -> list[str]:
        """Empty where the user gave none."""
        return [self.tree.names.get(branch, "") for branch in self.branches.tolist()]

    @property
    def spans(self) -> Ints:
        """Where each class starts and stops, with the nodes in the tree's order."""
        return self.tree.spans[self.branches]

    @cached_property
    def stability(self) -> Floats:
        return stability_of(self.labels, self.tree.draws, len(self) < self.tree.joins.leaves)

    @cached_property
    def probability(self) -> Floats:
        """The share of draws that put the node in its class.

        Above the leaves, each of a draw's classes counts as the one that holds most of its
        members, as it does for stability. Cutting the draw's own tree would instead give 0 to
        the members of a class that every draw has, wherever the joins come in another order.
        """
        if len(self) == self.tree.joins.leaves:
            return self.tree.confidence
        agreeing = np.zeros(len(self.labels))
        for classes in self.tree.draws:
            agreeing += overlap(classes, self.labels).argmax(axis=1)[classes] == self.labels
        return agreeing / len(self.tree.draws)


@dataclass(frozen=True, eq=False)
class ClassTree:
    #: The representative classes, which are the leaves, and each node's probability of its own.
    fine: Ints
    confidence: Floats
    joins: Joins
    #: The number of classes at level 1, at level 2, and so on.
    counts: tuple[int, ...]
    #: The classes of the draws from which a cut's probabilities and stability are counted.
    draws: Sequence[Labels]
    #: By branch, so that a class keeps its name at every cut that holds it.
    names: Mapping[int, str] = field(default_factory=dict)
    _cuts: dict[int, Cut] = field(default_factory=dict, init=False)

    @cached_property
    def spans(self) -> Ints:
        return self.joins.spans(np.bincount(self.fine))

    @property
    def opening(self) -> int:
        """The finest level that is small enough to read."""
        return next(level for level, count in enumerate(self.counts, 1) if count <= READABLE)

    def cut(self, count: int) -> Cut:
        if count not in self._cuts:
            branch = self.joins.cut(count)[self.fine]
            labels = self.fine if count == self.joins.leaves else by_size(branch)
            branches = np.empty(count, np.int64)
            branches[labels] = branch
            self._cuts[count] = Cut(self, labels, branches)
        return self._cuts[count]

    def level(self, number: int | None = None) -> Cut:
        """By default the opening one. Past the top it is the top, for domains differ in depth."""
        return self.cut(self.counts[min(number or self.opening, len(self.counts)) - 1])

    def above(self, count: int) -> "ClassTree":
        """With this cut as its first level."""
        return replace(self, counts=(count, *(other for other in self.counts if other < count)))
