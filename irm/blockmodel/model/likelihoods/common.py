"""What a likelihood module provides.

The module also has four compiled functions, which `table.py` calls: `marginal`, `draw`,
`from_coordinates` and `to_coordinates`. It may borrow another's.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import EXPOSURE, SUM, Record
from irm.compiled.jit import inlined
from irm.compiled.lanes import Lanes, larger, load

#: The mean and deviation of the normal prior on each of two coordinates of (a, b).
Priors = tuple[tuple[float, float], tuple[float, float]]
#: Eight blocks: an array with a row for each statistic, where in it they begin, and the power
#: of the likelihood.
Blocks = tuple[Floats, int, float]


@inlined
def statistic(blocks: Blocks, which: int) -> Lanes:
    rows, start, power = blocks
    return power * load(rows, start + which * rows.shape[1])


@inlined
def exposure_of(blocks: Blocks) -> Lanes:
    """Weights can leave rounding error below zero."""
    return larger(statistic(blocks, EXPOSURE), 0.0)


@inlined
def tempered(term: Record, stats: Floats) -> tuple[float, float, float]:
    """The likelihood's power, and one block's exposure and sum under it."""
    power = term["inverse_temperature"]
    return power, power * max(stats[EXPOSURE], 0.0), power * stats[SUM]


@dataclass(frozen=True)
class Given:
    """A term's values as the data has them."""

    values: Floats
    #: Whether there are cells beside these, all zero.
    unlisted_zeros: bool = False
    categories: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Coded:
    """A term's values as the kernels read them, and the statistics that they make."""

    #: What each stored cell adds to its sum. None when all add 1.
    values: Floats | None = None
    #: How many statistics a block has, and how many from `SUM` on are plain sums over cells.
    statistics: int = 2
    sums: int = 1
    #: If there are several sums, the one to which each stored cell adds.
    adds_to: Ints | None = None
    #: Whether values have a sign, and whether the kernels add their squares to `SQUARES`.
    real: bool = False
    squared: bool = False
    #: Real values are stored as (value - shift) / scale.
    shift: float = 0.0
    scale: float = 1.0
    #: The log of a typical count.
    centre: float = 0.0
    #: Whether logs were taken before the shift, and the variance that rounding adds.
    logged: bool = False
    blur: float = 0.0
    #: By statistic, the category that it counts, and a guess at its share of the prior.
    order: tuple[int, ...] = ()
    shares: tuple[float, ...] = ()
    #: If the values are latent: each cell's rating, which stands for shift + scale * rating, and
    #: a guess at the thresholds between the ratings.
    ratings: Ints | None = None
    thresholds: tuple[float, ...] = ()


#: A coding, and an index of the cells that need storing.
Coding = tuple[Coded, Any]


@dataclass(frozen=True)
class Forecast:
    #: That the value is above zero.
    probability: Floats
    mean: Floats
    #: Of the values that were asked about, if any.
    log_density: Floats | None
    #: With one more axis, each category's probability.
    chances: Floats | None = None

    @classmethod
    def of_links(cls, chance: Floats, values: Floats | None) -> "Forecast":
        if values is None:
            return cls(chance, chance, None)
        seen = np.where(values != 0, chance, 1 - chance)
        return cls(chance, chance, np.log(np.maximum(seen, 1e-300)))

    @classmethod
    def of_categories(cls, chances: Floats, values: Floats | None) -> "Forecast":
        places, log_density = np.arange(chances.shape[-1]), None
        if values is not None:
            seen = (chances * (values[..., None] == places)).sum(axis=-1)
            log_density = np.log(np.maximum(seen, 1e-300))
        return cls(1 - chances[..., 0], chances @ places, log_density, chances)


class BlockLikelihood(Protocol):
    #: Whether a and b describe a rate of links or events, so that `beta` can fix them.
    OF_RATES: bool

    def code(self, given: Given) -> Coding: ...

    def log_constant(self, values: Floats, scale: float) -> float:
        """The part of the log likelihood that no parameter touches."""

    def priors(self, centre: float) -> Priors: ...

    def first_coordinate(self, totals: Floats) -> float:
        """About where it lies, given all blocks' statistics together."""


class Conjugate(BlockLikelihood, Protocol):
    """One whose cells hide nothing. `stats` has a row for each statistic."""

    def forecast(
        self, coded: Coded, term: Record, stats: Floats, weight: Any, values: Floats | None
    ) -> Forecast:
        """Of new cells, whose nodes' weights multiply to `weight`."""


class Averaged(Protocol):
    """A conjugate likelihood of numbers, whose blocks are reported by their means."""

    def block_mean(self, term: Record, stats: Floats) -> Any:
        """The posterior of each block's mean, as a frozen scipy distribution."""
