"""What a relation's cells can hold. Other code asks for these traits, never for a name."""

from dataclasses import dataclass
from typing import Literal

Likelihood = Literal["bernoulli", "poisson", "normal", "categorical", "ordinal"]
MAX_CATEGORIES = 64


@dataclass(frozen=True)
class CellType:
    #: As in "read as counts".
    plural: str
    #: Zero is no link and anything else a link, so nodes have degrees.
    links: bool = False
    #: A value is a number of events, and repeats add up.
    counts: bool = False
    #: A value is a place in `Relation.categories`.
    categories: bool = False
    #: Larger values mean more.
    ordered: bool = True

    @property
    def binary(self) -> bool:
        return self.links and not self.counts

    @property
    def real(self) -> bool:
        return not self.links and not self.categories


CELL_TYPES: dict[str, CellType] = {
    "bernoulli": CellType("links", links=True),
    "poisson": CellType("counts", links=True, counts=True),
    "normal": CellType("real values"),
    "categorical": CellType("categories", categories=True, ordered=False),
    "ordinal": CellType("ratings", categories=True),
}
