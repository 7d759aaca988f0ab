"""A theory's numbers: fixed, or with a prior that is summed out on a grid."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import betaln, roots_jacobi

from irm.arrays import Floats
from irm.errors import InputError

MIN_SHAPE, MAX_SHAPE = 0.01, 500
MAX_GRID = 70_000
_MAX_EXACT_NODES = 256

_NUMBER = r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*"
_FRACTION = re.compile(rf"{_NUMBER}(?:/{_NUMBER})?")
_BETA = re.compile(rf"\s*beta\s*\({_NUMBER},{_NUMBER}\)\s*", re.IGNORECASE)
_REFERENCE = re.compile(r"\s*(1\s*-\s*)?([^\W\d]\w*)\s*")


def number(value: Any) -> float:
    """A number, or a fraction written as text. Anything else is NaN."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return math.nan if isinstance(value, int) and abs(value) > 1e300 else float(value)
    match = _FRACTION.fullmatch(value) if isinstance(value, str) else None
    return float(match[1]) / (float(match[2] or 1) or math.nan) if match else math.nan


def shares(weights: Any, count: int, key: str) -> tuple[float, ...]:
    """Positive weights, scaled to sum to 1. None means equal ones."""
    listed = [1] * count if weights is None else weights
    found = [number(x) for x in listed] if isinstance(listed, list | tuple | np.ndarray) else []
    if len(found) != count or not all(0 < weight < math.inf for weight in found):
        raise InputError(f"{key} must be {count} positive numbers, not {weights!r:.60}.")
    return tuple(weight / sum(found) for weight in found)


@dataclass(frozen=True)
class Parameter:
    """Some values with their prior weights, or else a Beta prior. One value means fixed."""

    values: tuple[float, ...] = ()
    weights: tuple[float, ...] = ()
    shapes: tuple[float, float] | None = None

    @classmethod
    def parse(cls, value: Any, key: str) -> "Parameter":
        if isinstance(value, str) and value.strip().lower() == "uniform":
            return cls(shapes=(1, 1))
        if isinstance(value, str) and (match := _BETA.fullmatch(value)):
            if not all(MIN_SHAPE <= float(shape) <= MAX_SHAPE for shape in match.groups()):
                raise InputError(f"{key}: Beta's parameters go from {MIN_SHAPE} to {MAX_SHAPE}.")
            return cls(shapes=(float(match[1]), float(match[2])))
        listed, weights = value, None
        if isinstance(value, Mapping) and value.keys() <= {"values", "weights"}:
            listed, weights = value.get("values"), value.get("weights")
        if not isinstance(listed, list | tuple | np.ndarray):
            listed = listed.split(" or ") if isinstance(listed, str) else [listed]
        values = tuple(map(number, listed))
        if not values or not all(0 <= x <= 1 for x in values) or len(set(values)) < len(values):
            raise InputError(
                f'{key} must be a probability such as 0.1 or "1/3", a prior such as "Beta(1, 9)" '
                f'or "uniform", or different values such as "0 or 0.1"; not {value!r:.60}.'
            )
        pairs = sorted(zip(values, shares(weights, len(values), f"{key}.weights"), strict=True))
        return cls(*zip(*pairs, strict=True))

    @property
    def learned(self) -> bool:
        return len(self.values) != 1

    def nodes(self, count: int) -> tuple[Floats, Floats]:
        """Values and weights. For a Beta prior, Gauss-Jacobi: exact below degree 2 * count."""
        if self.shapes is None:
            return np.array(self.values), np.array(self.weights)
        with np.errstate(invalid="ignore", divide="ignore"):  # in a branch that scipy discards
            roots, weights = roots_jacobi(count, self.shapes[1] - 1, self.shapes[0] - 1)
        return (roots + 1) / 2, np.maximum(weights / weights.sum(), 1e-300)

    def density(self, points: Floats) -> Floats:
        a, b = self.shapes or (1, 1)
        return np.exp((a - 1) * np.log(points) + (b - 1) * np.log1p(-points) - betaln(a, b))

    def draw(self, rng: np.random.Generator) -> float:
        return float(
            rng.beta(*self.shapes) if self.shapes else rng.choice(self.values, p=self.weights)
        )

    def __str__(self) -> str:
        if self.shapes:
            return "Beta({:g}, {:g})".format(*self.shapes)
        return " or ".join(f"{value:.4g}" for value in self.values)


@dataclass(frozen=True)
class Chance:
    """A probability in a theory: a constant, a parameter, or 1 minus a parameter."""

    constant: float = 0.0
    parameter: str | None = None
    complement: bool = False

    @classmethod
    def parse(cls, value: Any, key: str, parameters: Mapping[str, Parameter]) -> "Chance":
        if 0 <= number(value) <= 1:
            return cls(number(value))
        match = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
        if match and match[2] in parameters:
            return cls(parameter=match[2], complement=bool(match[1]))
        found = "and is missing" if value is None else f"not {value!r:.60}"
        raise InputError(
            f"{key} must be a probability, a name from [parameters] "
            f'({", ".join(parameters) or "there are none"}), or "1 - name", {found}.'
        )

    def at(self, values: Mapping[str, Any]) -> Any:
        if self.parameter is None:
            return self.constant
        return 1 - values[self.parameter] if self.complement else values[self.parameter]

    def fixed(self, parameters: Mapping[str, Parameter]) -> float | None:
        """Its value, unless that is being learned."""
        known = {name: p.values[0] for name, p in parameters.items() if not p.learned}
        return self.at(known) if self.parameter is None or self.parameter in known else None

    def __str__(self) -> str:
        return "1 - " * self.complement + self.parameter if self.parameter else f"{self.constant:g}"


@dataclass(frozen=True, eq=False)
class ParameterGrid:
    """All combinations of some learned parameters' nodes, in C order."""

    #: By learned parameter, its nodes and their prior weights.
    axes: dict[str, tuple[Floats, Floats]]
    #: By parameter, its value at each point. A fixed one has a single number.
    values: dict[str, Any]
    log_weights: Floats

    @classmethod
    def over(
        cls, chances: Sequence[Chance], parameters: Mapping[str, Parameter], degree: int
    ) -> "ParameterGrid":
        """`degree` bounds that of the polynomials to be integrated."""
        used = {n: p for n, p in parameters.items() if any(c.parameter == n for c in chances)}
        learned = {name: p for name, p in used.items() if p.learned}
        continuous = sum(p.shapes is not None for p in learned.values())
        # Past exactness, one node per posterior standard deviation leaves an error near 1e-8.
        count = min(degree // 2 + 1, max(_MAX_EXACT_NODES, math.isqrt(9 * degree)))
        # More nodes than that make the intervals and the picture smooth.
        count = max(count, (96, 96, 48, 24, 12)[min(continuous, 4)])
        if math.prod(len(p.values) or count for p in learned.values()) > MAX_GRID:
            raise InputError(
                f"Learning {', '.join(learned)} together needs more than the limit of "
                f"{MAX_GRID:,} grid points. Fix one, or give it a few values."
            )
        axes = {name: parameter.nodes(count) for name, parameter in learned.items()}
        values: dict[str, Any] = {name: p.values[0] for name, p in used.items() if not p.learned}
        shape = [len(nodes) for nodes, _ in axes.values()]
        log_weights = np.zeros(math.prod(shape))
        for (name, (nodes, weights)), place in zip(axes.items(), np.indices(shape), strict=True):
            values[name] = nodes[place.ravel()]
            log_weights += np.log(weights)[place.ravel()]
        return cls(axes, values, log_weights)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(nodes) for nodes, _ in self.axes.values())

    def __len__(self) -> int:
        return len(self.log_weights)

    def column(self, chance: Chance) -> Floats:
        return np.broadcast_to(np.asarray(chance.at(self.values), np.float64), len(self))

    def marginals(self, mass: Floats) -> list[Floats]:
        """One for each axis."""
        cube = mass.reshape(self.shape)
        return [
            np.moveaxis(cube, i, 0).reshape(n, -1).sum(axis=1) for i, n in enumerate(self.shape)
        ]
