"""Which variable of the class model each node of a graph is, and which pairs it counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Ints
from irm.errors import InputError

NOT_COUNTED = -1
MAX_VARIABLES, MAX_PAIRS = 2000, 5_000_000


@dataclass(frozen=True, eq=False)
class Placement:
    """One graph's nodes."""

    variable: Ints
    #: How many steps back in time each node is.
    lag: Ints

    @cached_property
    def lags(self) -> int:
        return int(self.lag.max())

    @cached_property
    def layer(self) -> Ints:
        """By source and target. Lag 1 is the first layer, and the same step is the last."""
        counted = (self.variable[:, None] != self.variable) & (self.lag == 0)
        return np.where(counted, ((self.lag - 1) % (self.lags + 1))[:, None], NOT_COUNTED)

    @cached_property
    def own_past(self) -> Ints:
        """By lag from 1 and by variable, the node of its past. That of its present is its place."""
        return np.arange(len(self.lag)).reshape(self.lags + 1, -1)[1:]


@dataclass(frozen=True, eq=False)
class Placements:
    """All the graphs that share their classes."""

    variables: Sequence[str]
    graphs: Sequence[Placement]
    #: So many of the last variables are hidden causes.
    hidden: int = 0

    @classmethod
    def of(cls, systems: Sequence[Sequence[str]], lags: int = 0) -> "Placements":
        """From each system's variables. A name means the same variable in all of them."""
        numbers: dict[str, int] = {}
        graphs = [
            Placement(
                np.tile([numbers.setdefault(name, len(numbers)) for name in names], lags + 1),
                np.repeat(np.arange(lags + 1), len(names)),
            )
            for names in systems
        ]
        nodes = len(numbers) * (lags + 1)
        if nodes > MAX_VARIABLES or sum(len(g.lag) ** 2 for g in graphs) > MAX_PAIRS:
            raise InputError(
                f"Systems that are learned together have at most {MAX_VARIABLES:,} different "
                f"variables, and {MAX_PAIRS:,} pairs of variables in all."
            )
        return cls(list(numbers), graphs)

    @property
    def recorded(self) -> int:
        return len(self.variables) - self.hidden

    @property
    def lags(self) -> int:
        return self.graphs[0].lags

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
