"""How one variable follows from its parents.

`values` is by variable and row: a state's number, or a measure on its standard scale.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from irm.arrays import Floats
from irm.probability import noisy_or
from irm.structure.likelihoods.bases import Basis

Nodes = tuple[int, ...]
_MOST_CONFIGURATIONS = 1 << 20


@dataclass(frozen=True, eq=False)
class Mechanism(ABC):
    parents: Nodes

    @abstractmethod
    def draw(self, values: Floats, uniform: Floats) -> Floats:
        """By the inverse distribution function, so that two worlds can share their luck."""

    @abstractmethod
    def log_density(self, values: Floats, own: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Discrete(Mechanism):
    @abstractmethod
    def chances(self, values: Floats) -> Floats:
        """By row and state."""

    @abstractmethod
    def table(self) -> Floats | None:
        """By each parent's state and then its own. None if a parent is continuous."""

    def draw(self, values: Floats, uniform: Floats) -> Floats:
        below = self.chances(values)[:, :-1].cumsum(axis=1)
        return (below <= uniform[:, None]).sum(axis=1, dtype=float)

    def log_density(self, values: Floats, own: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.chances(values)[np.arange(len(own)), own.astype(np.intp)])


@dataclass(frozen=True, eq=False)
class ProbabilityTable(Discrete):
    #: By each parent's state and then its own.
    cells: Floats

    def _configurations(self, values: Floats) -> tuple[Any, ...]:
        return tuple(values[parent].astype(np.intp) for parent in self.parents)

    def chances(self, values: Floats) -> Floats:
        rows = self.cells[self._configurations(values)]
        return np.broadcast_to(rows, (values.shape[1], self.cells.shape[-1]))

    def table(self) -> Floats:
        return self.cells

    def log_density(self, values: Floats, own: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.cells)[*self._configurations(values), own.astype(np.intp)]


@dataclass(frozen=True, eq=False)
class NoisyOr(Discrete):
    #: A negative power prevents: it is the chance that its cause blocks all that would produce.
    powers: Floats
    background: float

    def _chances(self, causes: Floats) -> Floats:
        present = noisy_or.probability(causes, self.powers, self.background)
        return np.stack([1 - present, present], axis=-1)

    def chances(self, values: Floats) -> Floats:
        return self._chances(values[list(self.parents)].T)

    def table(self) -> Floats:
        return self._chances(np.moveaxis(np.indices((2,) * len(self.parents), float), 0, -1))


@dataclass(frozen=True, eq=False)
class Additive(Mechanism):
    #: One for each parent.
    bases: tuple[Basis, ...]
    #: The intercept, and then one for each of the bases' functions.
    coefficients: Floats

    def _design(self, causes: Floats) -> Floats:
        columns = (basis(own) for basis, own in zip(self.bases, causes, strict=True))
        return np.vstack([np.ones(causes.shape[1]), *columns])


@dataclass(frozen=True, eq=False)
class Softmax(Additive, Discrete):
    """The coefficients have a column for each state."""

    #: The number of each parent's states.
    sizes: tuple[int, ...]

    def chances(self, values: Floats) -> Floats:
        return normalised(self._design(values[list(self.parents)]).T @ self.coefficients)

    def table(self) -> Floats | None:
        if not 0 < (count := math.prod(self.sizes)) <= _MOST_CONFIGURATIONS:
            return None
        design = self._design(np.indices(self.sizes, float).reshape(len(self.sizes), count))
        return normalised(design.T @ self.coefficients).reshape(*self.sizes, -1)


@dataclass(frozen=True, eq=False)
class Linear(Additive):
    variance: float
    #: Of the coefficients, where the mechanism stands for all that the data allow.
    covariance: Floats | None = None

    def moments(self, values: Floats) -> tuple[Floats, Floats | float]:
        design, unsure = self._design(values[list(self.parents)]), self.covariance
        spread = 0.0 if unsure is None else np.einsum("cr,cr->r", unsure @ design, design)
        return self.coefficients @ design, self.variance + spread

    def draw(self, values: Floats, uniform: Floats) -> Floats:
        mean, variance = self.moments(values)
        return mean + np.sqrt(variance) * ndtri(uniform)

    def log_density(self, values: Floats, own: Floats) -> Floats:
        mean, variance = self.moments(values)
        return -((own - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2


@dataclass(frozen=True, eq=False)
class Fixed(Mechanism):
    """What an experimenter set. It is not scored."""

    value: float

    def draw(self, values: Floats, uniform: Floats) -> Floats:
        return np.full(len(uniform), self.value)

    def log_density(self, values: Floats, own: Floats) -> Floats:
        return np.zeros(len(own))


def normalised(logs: Floats) -> Floats:
    """Probabilities along the last axis."""
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def average(mechanisms: Sequence[Mechanism], weights: Sequence[float]) -> Mechanism:
    """The one with their mean parameters. They are of one kind, and have the same parents."""
    first = mechanisms[0]
    if len(mechanisms) == 1:
        return first
    means: dict[str, Any] = {
        field.name: np.average([getattr(each, field.name) for each in mechanisms], 0, weights)
        for field in fields(first)
        if isinstance(getattr(first, field.name), float | np.ndarray)
    }
    return replace(first, **means)
