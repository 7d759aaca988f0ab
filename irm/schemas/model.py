"""The parts of a graph schema, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from irm.arrays import Bools, Bytes, Floats
from irm.errors import InputError
from irm.relations.listing import some

ABSENT, POSSIBLE, NECESSARY = 0, 1, 2
STATUS_NAMES = ("absent", "possible", "necessary")
MAX_CLASSES = 5000
#: A fit reports 1 for a node that never moved in its few hundred draws.
MAX_LEARNED_MEMBERSHIP = 0.995
DOUBT = 0.1
SIGNS = {"generative": 1.0, "preventive": 0.0}
_LEAST_RATE = 0.001


@dataclass(frozen=True)
class Rate:
    """A probability that varies: Beta, with this mean, and worth `weight` observations."""

    mean: float
    weight: float

    @classmethod
    def about(cls, mean: float) -> "Rate":
        """With the weight that a file need not state. The density vanishes at 0 and at 1."""
        return cls(mean, round(max(20, 2 / max(min(mean, 1 - mean), _LEAST_RATE)), 1))

    @property
    def shapes(self) -> tuple[float, float]:
        mean = min(max(self.mean, _LEAST_RATE), 1 - _LEAST_RATE)
        return mean * self.weight, (1 - mean) * self.weight


@dataclass(frozen=True)
class ArcMechanism:
    """How the edges of an arc act, under noisy-OR."""

    #: The probability that an edge is generative and not preventive.
    sign: float | None = None
    strength: Rate | None = None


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
    #: Under noisy-OR, how often a member is present without a cause.
    base_rate: Rate | None = None
    #: By attribute and value: a probability or, in a learned schema, a count of members.
    attributes: Mapping[str, Mapping[str, float]] = field(default_factory=dict, hash=False)
    #: Its members have no columns: they are known only by their effects.
    hidden: bool = False


@dataclass(frozen=True, eq=False)
class Counts:
    """A learned schema's counts of links and pairs, by source class and target class."""

    links: Floats
    pairs: Floats
    beta: tuple[float, float]
    alpha: float
    #: The prior probability that a statement of the schema is false of a new system.
    doubt: float = DOUBT

    @property
    def shapes(self) -> tuple[Floats, Floats]:
        """The two shapes of each block's Beta posterior."""
        return self.beta[0] + self.links, self.beta[1] + (self.pairs - self.links)


@dataclass(frozen=True, eq=False, repr=False)
class ClassGraph:
    """Classes and the arcs among them. The matrices are symmetric when it is undirected."""

    name: str
    classes: tuple[NodeClass, ...]
    #: ABSENT, POSSIBLE or NECESSARY, by source class and target class.
    status: Bytes
    #: The link probability of each arc; 0 where it is absent.
    probability: Floats
    directed: bool = True
    description: str = ""
    #: None in a written schema.
    counts: Counts | None = None
    #: By the names of an arc's source and target.
    mechanisms: Mapping[tuple[str, str], ArcMechanism] = field(default_factory=dict)
    #: If arcs are typed: by relation, a graph of its own over the same classes. These hold the
    #: counts and mechanisms, and the matrices above are of a link in any relation.
    relations: Mapping[str, Self] = field(default_factory=dict)

    @classmethod
    def typed(cls, relations: Mapping[str, Self]) -> Self:
        """One schema that keeps these apart. Their classes differ only in their self-links."""
        graphs = list(relations.values())
        return cls(
            graphs[0].name,
            tuple(replace(known, self_link=0.0) for known in graphs[0].classes),
            np.max([graph.status for graph in graphs], axis=0),
            1 - np.prod([1 - graph.probability for graph in graphs], axis=0),
            any(graph.directed for graph in graphs),
            graphs[0].description,
            relations=dict(relations),
        )

    @property
    def layers(self) -> Mapping[str, Self]:
        """`relations`, or an untyped schema as its one nameless relation."""
        return self.relations or {"": self}

    def only(self, relation: str | None = None) -> Self:
        """The untyped schema of one relation, which needs no name if there is no other."""
        if relation is None and len(self.layers) > 1:
            raise InputError(
                f"The schema {self.name} has arcs of {len(self.relations):,} relations "
                f"({some(self.relations, 10)}), and a causal network has one. Say which with "
                "--relation NAME (in Python, schema.only(NAME))."
            )
        if relation is None:
            return next(iter(self.layers.values()))
        if relation not in self.relations:
            has = f"It has {some(self.relations, 10)}" if self.relations else "Its arcs name none"
            raise InputError(f"The schema {self.name} has no relation {relation!r}. {has}.")
        return self.relations[relation]

    @property
    def names(self) -> list[str]:
        return [node_class.name for node_class in self.classes]

    @property
    def learned(self) -> bool:
        return all(layer.counts is not None for layer in self.layers.values())

    @property
    def comparable(self) -> Bools:
        """The pairs of classes that the relation is defined on: all, unless it is two-mode."""
        first = np.array([c.domain == self.classes[0].domain for c in self.classes])
        return np.outer(first, first if first.all() else ~first)

    @property
    def arcs(self) -> pd.DataFrame:
        """One row for each arc that is not absent, with signs and strengths if any are stated."""
        if self.relations:
            parts = [own.arcs.assign(relation=name) for name, own in self.relations.items()]
            table = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
            return table[["relation", *table.columns.drop("relation")]]
        sources, targets = np.nonzero(self.status if self.directed else np.triu(self.status))
        names = np.array(self.names, dtype=object)
        table = pd.DataFrame(
            {
                "source": names[sources],
                "target": names[targets],
                "status": np.array(STATUS_NAMES)[self.status[sources, targets]],
                "probability": self.probability[sources, targets],
            }
        )
        if self.mechanisms:
            ends = zip(names[sources], names[targets], strict=True)
            stated = [self.mechanisms.get(arc, ArcMechanism()) for arc in ends]
            table["generative"] = np.array([how.sign for how in stated], float)
            table["strength"] = np.array(
                [how.strength and how.strength.mean for how in stated], float
            )
        return table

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
