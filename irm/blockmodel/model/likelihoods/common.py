"""What a likelihood module provides.

The module also has four compiled functions, which `table.py` calls: `marginal`, `draw`,
`from_coordinates` and `to_coordinates`. It may borrow another's.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import Record

#: The mean and deviation of the normal prior on each of two coordinates of (a, b).
Priors = tuple[tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class Coded:
    """A term's values as the kernels read them."""

    #: None when all are 1.
    values: Floats | None
    #: Which cells need storing.
    kept: Any
    shift: float = 0.0
    scale: float = 1.0
    #: The log of a typical count.
    centre: float = 0.0
    #: Whether logs were taken before the shift, and the variance that rounding adds.
    logged: bool = False
    blur: float = 0.0


@dataclass(frozen=True)
class Forecast:
    #: That the value is above zero.
    probability: Floats
    mean: Floats
    #: Of the values that were asked about, if any.
    log_density: Floats | None

    @classmethod
    def of_links(cls, chance: Floats, values: Floats | None) -> "Forecast":
        if values is None:
            return cls(chance, chance, None)
        seen = np.where(values != 0, chance, 1 - chance)
        return cls(chance, chance, np.log(np.maximum(seen, 1e-300)))


class BlockLikelihood(Protocol):
    """`stats` has a row for each statistic, and a column for each block or cell."""

    #: How many of a block's statistics it reads.
    STATISTICS: int
    #: Whether a and b describe a rate of links or events, so that `beta` can fix them.
    OF_RATES: bool

    def code(self, values: Floats | None, cells: int, unlisted_zeros: bool) -> Coded: ...

    def log_constant(self, values: Floats, scale: float) -> float:
        """The part of the log likelihood that no parameter touches."""

    def priors(self, centre: float) -> Priors: ...

    def first_coordinate(self, exposure: float, total: float) -> float:
        """About where it lies, given all blocks' statistics together."""


class Conjugate(BlockLikelihood, Protocol):
    """One whose cells hide nothing. Those of `weights/` are forecast there."""

    def block_mean(self, term: Record, stats: Floats) -> Any:
        """The posterior of each block's mean, as a frozen scipy distribution."""

    def forecast(self, term: Record, stats: Floats, weight: Any, values: Floats | None) -> Forecast:
        """Of new cells, whose nodes' weights multiply to `weight`."""
