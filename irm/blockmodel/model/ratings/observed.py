"""A term of ratings as all chains share it. Built once per fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.arrays import Indices
from irm.blockmodel.model.terms import Term


@dataclass(frozen=True, eq=False)
class ObservedRatings:
    term: int
    #: Where `State.values` has its latent values.
    first_value: int
    #: By cell and position.
    nodes: Indices
    ratings: NDArray[np.uint8]
    thresholds: tuple[float, ...]
    #: Each cell's rater, from 0. Without styles there is one, who never changes.
    raters: Indices
    styles: int

    def __len__(self) -> int:
        return len(self.ratings)

    @classmethod
    def of(cls, term: Term, t: int, first_value: int, domains: NDArray[Any]) -> "ObservedRatings":
        assert term.ratings is not None
        own = domains[list(term.domains)]
        nodes = np.ascontiguousarray(term.cells + own["first_node"], np.uint32)
        raters = (term.cells[:, 0] * term.styles).astype(np.uint32)
        styles = int(own["stop_node"][0] - own["first_node"][0]) * term.styles
        ratings = term.ratings.astype(np.uint8)
        return cls(t, first_value, nodes, ratings, term.thresholds, raters, styles)
