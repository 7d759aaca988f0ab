"""The list of likelihoods, and the one place that chooses among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.blockmodel.model.arrays import EXPOSURE, Record
from irm.blockmodel.model.likelihoods import (
    bernoulli,
    categorical,
    negative_binomial,
    normal,
    ordinal,
    poisson,
    scaled_normal,
)
from irm.blockmodel.model.likelihoods.common import BlockLikelihood, Blocks, Conjugate
from irm.compiled.jit import helper, inlined
from irm.compiled.lanes import LANES, Lanes, spread, total

CONJUGATE: tuple[Conjugate, ...] = (bernoulli, poisson, normal, categorical)
#: A term's `kind` is its likelihood's place here.
LIKELIHOODS: tuple[BlockLikelihood, ...] = (*CONJUGATE, negative_binomial, scaled_normal, ordinal)
BERNOULLI, POISSON, NORMAL, CATEGORICAL, NEGATIVE_BINOMIAL, SCALED_NORMAL, ORDINAL = range(
    len(LIKELIHOODS)
)


@dataclass(frozen=True)
class Family:
    """The kinds of term that a relation's likelihood can become."""

    exact: int
    #: Under degree correction.
    corrected: int | None = None
    #: For its values other than zero, unless the model is to be exact.
    robust: int | None = None
    #: In place of that, for values that were rounded to a few points.
    rounded: int | None = None


FAMILIES = {
    "bernoulli": Family(BERNOULLI, corrected=POISSON),
    "poisson": Family(POISSON, corrected=POISSON, robust=NEGATIVE_BINOMIAL),
    "normal": Family(NORMAL, robust=SCALED_NORMAL, rounded=ORDINAL),
    "categorical": Family(CATEGORICAL),
    "ordinal": Family(ORDINAL),
}
#: Of whether a weight is zero.
LINKS = FAMILIES["bernoulli"]


@inlined
def block_marginal(term: Record, blocks: Blocks) -> Lanes:
    """The log marginal likelihood, plus its value for an empty block."""
    if term["kind"] == BERNOULLI:
        return bernoulli.marginal(term, blocks)
    if term["kind"] == POISSON:
        return poisson.marginal(term, blocks)
    if term["kind"] == CATEGORICAL:
        return categorical.marginal(term, blocks)
    if term["kind"] == NEGATIVE_BINOMIAL:
        return negative_binomial.marginal(term, blocks)
    return normal.marginal(term, blocks)


@inlined
def chance_of_cell(term: Record, held: Floats, added: Floats) -> float:
    """A short cut to the ratio of marginals, for one more link or category. Otherwise 0."""
    if added[EXPOSURE] != 1.0 or term["inverse_temperature"] != 1.0:
        return 0.0
    if term["kind"] == BERNOULLI:
        return bernoulli.chance_of_cell(term, held, added)
    return categorical.chance_of_cell(term, held, added) if term["kind"] == CATEGORICAL else 0.0


@helper
def draw_parameters(
    term: Record, stats: Floats, block: int, parameters: Floats, rng: np.random.Generator
) -> None:
    """From the posterior, as what a unit of each statistic adds to the log likelihood."""
    if term["kind"] == BERNOULLI:
        bernoulli.draw(term, stats[block], parameters[block], rng)
    elif term["kind"] == POISSON:
        poisson.draw(term, stats[block], parameters[block], rng)
    elif term["kind"] == CATEGORICAL:
        categorical.draw(term, stats[block], parameters[block], rng)
    elif term["kind"] == NEGATIVE_BINOMIAL:
        negative_binomial.draw(term, stats[block], parameters[block], rng)
    else:
        normal.draw(term, stats[block], parameters[block], rng)


@inlined
def from_coordinates(kind: int, first: Any, second: Any) -> tuple[Any, Any]:
    """(a, b) from the two coordinates on which their prior is normal."""
    if kind == BERNOULLI:
        return bernoulli.from_coordinates(first, second)
    if kind == CATEGORICAL:
        return categorical.from_coordinates(first, second)
    if kind in (POISSON, NEGATIVE_BINOMIAL):
        return poisson.from_coordinates(first, second)
    return normal.from_coordinates(first, second)


@inlined
def to_coordinates(kind: int, a: float, b: float) -> tuple[float, float]:
    if kind == BERNOULLI:
        return bernoulli.to_coordinates(a, b)
    if kind == CATEGORICAL:
        return categorical.to_coordinates(a, b)
    if kind in (POISSON, NEGATIVE_BINOMIAL):
        return poisson.to_coordinates(a, b)
    return normal.to_coordinates(a, b)


@inlined
def update_own_prior(term: Record, gathered: Floats, count: int, rng: np.random.Generator) -> bool:
    """Any hyperparameters beyond a and b, after `sum_marginals`. Returns whether there are any."""
    if term["free_shares"]:
        categorical.update_shares(term, gathered, count, rng)
    return bool(term["free_shares"])


@helper
def sum_marginals(term: Record, gathered: Floats, row: int, count: int) -> float:
    """`block_marginal` over `count` gathered blocks, padded with empty ones to whole lanes."""
    width = gathered.shape[1]
    for statistic in range(term["statistics"]):
        for padding in range(count, (count + LANES - 1) // LANES * LANES):
            gathered[row + statistic, padding] = 0.0
    inverse_temperature, sums = term["inverse_temperature"], spread(0.0)
    for at in range(row * width, row * width + count, LANES):
        sums = sums + block_marginal(term, (gathered, at, inverse_temperature))
    return total(sums)
