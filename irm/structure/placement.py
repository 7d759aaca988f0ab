"""Which variable of the class model each node of a graph is, and which pairs it counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irm.structure.kernels.arrays import Ints

NOT_COUNTED = -1


@dataclass(frozen=True, eq=False)
class Placement:
    """One graph's nodes."""

    variable: Ints
    #: How many steps back in time each node is.
    lag: Ints

    @classmethod
    def plain(cls, nodes: int) -> "Placement":
        return cls(np.arange(nodes), np.zeros(nodes, np.int64))

    @cached_property
    def lags(self) -> int:
        return int(self.lag.max())

    @cached_property
    def layer(self) -> Ints:
        """By source and target. Lag 1 is the first layer, and the same step is the last."""
        counted = (self.variable[:, None] != self.variable) & (self.lag == 0)
        return np.where(counted, ((self.lag - 1) % (self.lags + 1))[:, None], NOT_COUNTED)


@dataclass(frozen=True, eq=False)
class Placements:
    """All the graphs that share their classes."""

    graphs: Sequence[Placement]

    @cached_property
    def appearances(self) -> Ints:
        """By variable, the number of its nodes."""
        return np.bincount(np.concatenate([graph.variable for graph in self.graphs]))

    @cached_property
    def starts(self) -> Ints:
        """Where each graph's flat matrix begins, and where the last ends."""
        return np.cumsum([0, *(graph.layer.size for graph in self.graphs)])

    @cached_property
    def incidence(self) -> tuple[Ints, NDArray[np.int32]]:
        """`first` and `incidence` of `kernels.classes.Census`."""
        outgoing, incoming = [], []
        for graph, start in zip(self.graphs, self.starts, strict=False):
            cells = np.flatnonzero(graph.layer != NOT_COUNTED)
            source, target = graph.variable[np.array(np.divmod(cells, len(graph.variable)))]
            way = 2 * graph.layer.ravel()[cells]
            outgoing.append(np.array([source, target, way, start + cells], np.int32).T)
            incoming.append(np.array([target, source, way + 1, start + cells], np.int32).T)
        rows = np.concatenate(outgoing + incoming)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        first = np.searchsorted(rows[:, 0], np.arange(len(self.appearances) + 1))
        return first, np.ascontiguousarray(rows[:, 1:])
