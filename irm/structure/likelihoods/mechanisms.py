"""How one variable follows from its parents.

`values` is by variable and row: a state's number, or a measure on its standard scale.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from irm.arrays import Floats
from irm.probability import noisy_or

Nodes = tuple[int, ...]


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
    #: By each discrete parent's state and then its own.
    cells: Floats
    #: The last parents are continuous if this is given: by such parent and state.
    slopes: Floats | None = None

    def _configurations(self, values: Floats) -> tuple[Any, ...]:
        return tuple(values[p].astype(np.intp) for p in self.parents[: self.cells.ndim - 1])

    def chances(self, values: Floats) -> Floats:
        rows = self.cells[self._configurations(values)]
        if self.slopes is None:
            return np.broadcast_to(rows, (values.shape[1], self.cells.shape[-1]))
        logits = values[list(self.parents[-len(self.slopes) :])].T @ self.slopes
        return normalised(logits + np.log(rows + 1e-300))

    def table(self) -> Floats | None:
        return self.cells if self.slopes is None else None

    def log_density(self, values: Floats, own: Floats) -> Floats:
        if self.slopes is not None:
            return super().log_density(values, own)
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
class Linear(Mechanism):
    #: For each discrete parent its columns by state, and None for each continuous one.
    contrasts: tuple[Floats | None, ...]
    #: The intercept, and then one for each of the parents' columns.
    coefficients: Floats
    variance: float
    #: The coefficients' covariance, where the mechanism stands for all that the data allow.
    doubt: Floats | None = None

    def moments(self, values: Floats) -> tuple[Floats, Floats | float]:
        columns = [np.ones((1, values.shape[1]))]
        for parent, contrast in zip(self.parents, self.contrasts, strict=True):
            own = values[parent]
            columns.append(own[None] if contrast is None else contrast[:, own.astype(np.intp)])
        design = np.concatenate(columns)
        spread = 0.0 if self.doubt is None else np.einsum("cr,cr->r", self.doubt @ design, design)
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
