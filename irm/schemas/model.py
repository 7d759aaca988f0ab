"""The parts of a graph schema, as plain data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.errors import InputError

ABSENT, POSSIBLE, NECESSARY = 0, 1, 2
STATUS_NAMES = ("absent", "possible", "necessary")
MAX_CLASSES = 5000
#: A fit reports 1 for a node that never moved in its few hundred draws.
MAX_LEARNED_MEMBERSHIP = 0.995


@dataclass(frozen=True)
class NodeClass:
    name: str
    label: str = ""
    #: The number of nodes of a closed class; None for an open one.
    size: int | None = None
    #: An open class holds N >= 1 nodes with probability proportional to N ** -exponent.
    exponent: float = 2.0
    #: The probability that a node links to itself.
    self_link: float = 0.0
    #: The side of two-mode data that the class is on.
    domain: str = ""
    #: Nodes known by name, and the probability that each belongs here.
    members: tuple[str, ...] = ()
    probabilities: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Counts:
    """What a learned schema has seen, by source class and target class."""

    links: NDArray[np.float64]
    pairs: NDArray[np.float64]
    beta: tuple[float, float]
    alpha: float

    @property
    def shapes(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The two shapes of each block's Beta posterior."""
        return self.beta[0] + self.links, self.beta[1] + (self.pairs - self.links)


@dataclass(frozen=True, eq=False, repr=False)
class ClassGraph:
    """Classes and the arcs among them. The matrices are symmetric when it is undirected."""

    name: str
    classes: tuple[NodeClass, ...]
    #: ABSENT, POSSIBLE or NECESSARY, by source class and target class.
    status: NDArray[np.int8]
    #: The link probability of each arc; 0 where it is absent.
    probability: NDArray[np.float64]
    directed: bool = True
    description: str = ""
    #: None in a written schema.
    counts: Counts | None = None

    @property
    def names(self) -> list[str]:
        return [node_class.name for node_class in self.classes]

    @property
    def learned(self) -> bool:
        return self.counts is not None

    @property
    def comparable(self) -> NDArray[np.bool_]:
        """The pairs of classes that the relation is defined on: all, unless it is two-mode."""
        first = np.array([c.domain == self.classes[0].domain for c in self.classes])
        return np.outer(first, first if first.all() else ~first)

    @property
    def arcs(self) -> pd.DataFrame:
        """One row for each arc that is not absent."""
        sources, targets = np.nonzero(self.status if self.directed else np.triu(self.status))
        names = np.array(self.names, dtype=object)
        return pd.DataFrame(
            {
                "source": names[sources],
                "target": names[targets],
                "status": np.array(STATUS_NAMES)[self.status[sources, targets]],
                "probability": self.probability[sources, targets],
            }
        )

    @property
    def memberships(self) -> dict[str, tuple[int, float]]:
        """For each node known by name, the number of its class and its probability."""
        return {
            member: (number, probability)
            for number, known in enumerate(self.classes)
            for member, probability in zip(known.members, known.probabilities, strict=True)
        }

    def class_number(self, name: Any) -> int:
        """A class is found by its name or its label, in any letter case if that is unique."""
        text = str(name).strip()
        if text in self.names:
            return self.names.index(text)
        found = [
            number
            for number, known in enumerate(self.classes)
            if text and text.casefold() in (known.name.casefold(), known.label.casefold())
        ]
        if len(found) != 1:
            shown = ", ".join(self.names[:20])
            raise InputError(f"The schema {self.name} has no class {text!r}. It has: {shown}.")
        return found[0]
