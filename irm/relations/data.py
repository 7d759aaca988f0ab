"""Checked relational data: the form that every reader produces and every model takes."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irm.arrays import Bools, Floats
from irm.relations.cell_types import CELL_TYPES, CellType, Likelihood
from irm.screen import ShortRepr

Unlisted = Literal["zero", "missing"]


@dataclass(frozen=True, eq=False)
class ObservedNetwork:
    """One observation of a relation. A cell is a row of node numbers, one per position.

    No cell stands twice, in `cells` and `missing` together. In an undirected relation a
    cell's first number is at most its second.
    """

    #: With `unlisted="zero"`, the cells that are not zero; otherwise all observed cells.
    cells: NDArray[np.int32]
    #: One per cell, or None when all are 1.
    values: Floats | None
    #: Unobserved cells. Empty with `unlisted="missing"`.
    missing: NDArray[np.int32]
    unlisted: Unlisted = "zero"
    #: By domain name, a mask of the nodes that this network holds; no entry means all.
    present: dict[str, Bools] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Relation:
    """A relation of any arity. Its networks share one set of block parameters."""

    name: str
    #: The domain of each position.
    domains: tuple[str, ...]
    networks: tuple[ObservedNetwork, ...]
    likelihood: Likelihood = "bernoulli"
    #: False when the first two positions share a domain and their order means nothing.
    directed: bool = True
    #: For categories and ratings: the name of each value from 0. Ratings rise in this order.
    categories: tuple[str, ...] = ()

    @property
    def holds(self) -> CellType:
        return CELL_TYPES[self.likelihood]


@dataclass(frozen=True, eq=False, repr=False)
class RelationalData(ShortRepr):
    """Domains of named nodes, and the relations among them."""

    #: By domain name, the nodes' unique names as text. A node's number is its place here.
    domains: dict[str, pd.Index]
    relations: tuple[Relation, ...]
    #: One line that says how the input was read.
    description: str = ""
    #: By domain name, if it has any: a row for each node, in order and indexed by name. A cell
    #: is a text, a number, a truth value or a gap. A fit uses them only if asked.
    attributes: dict[str, pd.DataFrame] = field(default_factory=dict)
    #: By domain name, the nodes' ids as they came, in order. From a file they are the names.
    ids: dict[str, pd.Index] = field(default_factory=dict)
    #: What else a graph held, to be given back: its own attributes under "graph", nodes' compound
    #: ones by name under "nodes", and `(name, name, attributes)` under "links".
    extras: dict[str, Any] = field(default_factory=dict)
    #: By relation, the options that it was read with, so that new nodes are read in the same way.
    readings: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: Why links that were read as directed may well be undirected. A fit asks before it starts.
    open_direction: str = ""

    def __post_init__(self) -> None:
        ids = {domain: self.ids.get(domain, names) for domain, names in self.domains.items()}
        object.__setattr__(self, "ids", ids)

    def __str__(self) -> str:
        domains = [f"  domain {name}: {len(nodes):,} nodes" for name, nodes in self.domains.items()]
        relations = [
            f"  relation {each.name}: {' x '.join(each.domains)}, {each.likelihood}"
            for each in self.relations
        ]
        return "\n".join([self.description or "Relational data.", *domains, *relations])
