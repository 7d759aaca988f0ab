"""Linear regression with normal noise, integrated out: the BGe score (Kuipers, Moffa and
Heckerman 2014), on each variable's standard scale (`scales.py`).

For a child y with k parents, whose columns of the design are x:

    y ~ Normal(intercept + weights . x, variance)
    variance ~ InverseGamma((freedom + k) / 2, ridge / 2)
    weights ~ Normal(0, variance / ridge), each
    intercept ~ Normal(0, variance)

That is the normal-Wishart prior with mean 0, alpha_mu = 1, T = ridge * I and alpha_w = freedom +
variables - 1, so equivalent graphs score the same. A draw's "shapes" ends with `freedom` and
`ridge / freedom`. A discrete parent, as `mixed.py` has them, enters through its `contrasts`.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import helmert
from scipy.special import gammaln

from irm.arrays import Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.compiled.jit import helper
from irm.compiled.random import accept, below
from irm.errors import InputError
from irm.structure.arrays import IMPOSSIBLE, Families, Graph
from irm.structure.data.observations import MISSING
from irm.structure.data.scales import Scale, fit_scales
from irm.structure.likelihoods.base import ROWS_FOR_HINTS, Likelihood, Pause
from irm.structure.likelihoods.families import graph_score, scores
from irm.structure.likelihoods.mechanisms import Linear, Mechanism, Nodes
from irm.structure.priors.graph_prior import doublings

#: The least and greatest `freedom`, and `ridge / freedom`. Each is uniform on its doublings.
SHAPES = np.array([(1.0, 32.0), (1 / 64, 1.0)])
#: The most columns that one variable's parents may have.
MAX_COLUMNS = 255
_MAX_MOMENTS = 1 << 27
#: Missing cells are redrawn in this share of the rounds, since that costs several rounds' time.
_IMPUTING = 1 / 3


@dataclass(frozen=True, eq=False)
class Moments(Families):
    #: By column and row. Variable j has the columns from `span[j]` to `span[j + 1]`.
    design: Floats
    span: Ints
    #: Children that were set in the same rows share a pattern. By pattern: the number of their
    #: other rows, and there the columns' sums and their products with the intercept taken out.
    pattern: Ints
    rows: Floats
    sums: Floats
    products: Floats
    #: By pattern and number of parents, the part of a score that needs no more of the data.
    constants: Floats
    #: Scratch: a family's columns, and the factors of their products.
    columns: Ints
    factors: Floats


@scores(Moments)
@helper
def regression_score(data: Moments, child: int, parents: int) -> float:
    columns, factors, count = data.columns, data.factors, 0
    for place in range(parents):
        for column in range(data.span[data.family[place]], data.span[data.family[place] + 1]):
            if count == len(columns) - 1:
                return IMPOSSIBLE
            columns[count] = column
            count += 1
    columns[count], pattern, freedom = data.span[child], data.pattern[child], data.shapes[-2]
    ridge, total, volume, pivot = freedom * data.shapes[-1], 0.0, 1.0, 1.0
    # L D L': L below the diagonal, L D above it, and 1 / D on it. The last pivot is the residual.
    for row in range(count + 1):
        pivot = data.products[pattern, columns[row], columns[row]] + ridge
        for left in range(row):
            value = data.products[pattern, columns[row], columns[left]]
            for inner in range(left):
                value -= factors[inner, row] * factors[left, inner]
            factors[left, row], factors[row, left] = value, value * factors[left, left]
            pivot -= value * factors[row, left]
        if row < count:
            factors[row, row] = 1.0 / pivot
            volume *= pivot / ridge
            if volume > 1e250:
                total, volume = total + math.log(volume), 1.0
    total += math.log(volume) + (freedom + parents + data.rows[pattern]) * math.log(pivot)
    return data.constants[pattern, parents] - total / 2


@dataclass(frozen=True, eq=False)
class Regression:
    """One draw of a continuous child's parameters."""

    columns: Ints
    weights: Floats
    intercept: float
    variance: float

    def mean(self, design: Floats, rows: Ints) -> Floats:
        return self.intercept + self.weights @ design[self.columns[:, None], rows]


@dataclass(frozen=True, eq=False)
class GaussianLikelihood(Likelihood):
    name: ClassVar[str] = "gaussian"

    def __post_init__(self) -> None:
        if len(self._patterns[0]) * self.span[-1] ** 2 > _MAX_MOMENTS:
            raise InputError(
                f"{self.observations.source}: {self.span[-1]:,} continuous variables and states, "
                f"with {len(self._patterns[0]) - 1} different interventions, need over 1 GB. "
                "Leave some columns out (--ignore)."
            )

    @cached_property
    def scales(self) -> dict[int, Scale]:
        return fit_scales(self.observations)

    @cached_property
    def contrasts(self) -> dict[int, Floats]:
        """For each discrete variable, its columns by state. They are centred, and no state is
        special. Two equally common states come out as -1 and 1."""
        found = {}
        for node in np.flatnonzero(~self.observations.continuous).tolist():
            columns = np.sqrt(2) * helmert(self.observations.sizes[node])
            found[node] = columns - columns @ self.observations.frequencies[node][:, None]
        return found

    @cached_property
    def span(self) -> Ints:
        return np.r_[0, np.abs(self.observations.sizes - 1).cumsum()]

    def columns_of(self, nodes: Ints) -> Ints:
        span = self.span
        return np.array([c for node in nodes for c in range(span[node], span[node + 1])], np.int64)

    @cached_property
    def design(self) -> Floats:
        """By column and row, with 0 where a cell is missing."""
        codes = self.observations.codes
        design = np.zeros((self.span[-1], len(codes)))
        for node, scale in self.scales.items():
            design[self.span[node]] = np.nan_to_num(scale.forward(self.observations.measured(node)))
        for node, columns in self.contrasts.items():
            seen = codes[:, node] != MISSING
            design[self.span[node] : self.span[node + 1]] = columns[:, codes[:, node]] * seen
        return design

    @cached_property
    def _patterns(self) -> tuple[list[Ints], Ints]:
        """The rows that each pattern leaves out, and each variable's pattern."""
        numbers: dict[bytes, int] = {}
        was_set = self.observations.intervened.T & self.observations.continuous[:, None]
        pattern = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in was_set])
        return [np.flatnonzero(np.frombuffer(key, bool)) for key in numbers], pattern

    def _moments(self, design: Floats) -> dict[str, Floats]:
        left_out, whole, totals = self._patterns[0], design @ design.T, design.sum(axis=1)
        rows = np.array([design.shape[1] - len(out) for out in left_out], float)
        sums = np.array([totals - design[:, out].sum(axis=1) for out in left_out])
        products = np.empty((len(left_out), *whole.shape))
        for pattern, out in enumerate(left_out):
            centre = np.outer(sums[pattern], sums[pattern]) / (rows[pattern] + 1)
            products[pattern] = whole - design[:, out] @ design[:, out].T - centre
        return {"rows": rows, "sums": sums, "products": products}

    @cached_property
    def _complete_moments(self) -> dict[str, Floats]:
        return self._moments(self.design)

    def associations(self) -> Floats:
        """Squared correlations, plain and given all the rest, less what chance would give."""
        design, nodes = self.design[:, :ROWS_FOR_HINTS], len(self.span) - 1
        products, rows = design @ design.T + 1e-6 * np.eye(len(design)), design.shape[1]
        owner = np.repeat(np.eye(nodes), np.diff(self.span), axis=0)
        strength = -np.outer(np.diff(self.span), np.diff(self.span)).astype(float)
        for matrix in (products, np.linalg.inv(products + len(design) / 20 * np.eye(len(design)))):
            whiten = np.linalg.inv(np.linalg.cholesky(matrix * (owner @ owner.T)))
            strength += rows / 2 * owner.T @ (whiten @ matrix @ whiten.T) ** 2 @ owner
        return strength.round(6)

    def check_required(self, required: np.ndarray) -> None:
        for child in np.flatnonzero(np.diff(self.span) @ required > MAX_COLUMNS):
            name = self.observations.names[child]
            raise InputError(f"The required parents of {name} have over {MAX_COLUMNS} states.")

    @cached_property
    def _holes(self) -> tuple[Ints, Ints]:
        """The design's missing cells, as columns and rows."""
        missing = self.observations.codes.T == MISSING
        columns, rows = np.nonzero(np.repeat(missing, np.diff(self.span), axis=0))
        return columns, rows

    def blank(self, rng: np.random.Generator) -> Draw:
        return {"shapes": np.array([4.0, 0.25]), "imputed": np.zeros(len(self._holes[0]))}

    def _arrays(self, snapshot: Draw) -> dict[str, Any]:
        design, moments = self.design, self._complete_moments
        if self.gaps:
            design = design.copy()
            design[self._holes] = snapshot["imputed"]
            moments = self._moments(design)
        nodes, width = len(self.span) - 1, min(self.span[-1], MAX_COLUMNS) + 1
        return moments | {
            "family": np.zeros(nodes + 1, np.int64),
            "shapes": snapshot["shapes"].copy(),
            "design": design,
            "span": self.span,
            "pattern": self._patterns[1],
            "constants": self._constants(snapshot["shapes"], moments["rows"]),
            "columns": np.zeros(width, np.int64),
            "factors": np.zeros((width, width)),
        }

    def _constants(self, shapes: Floats, rows: Floats) -> Floats:
        half, rows = (shapes[-2] + np.arange(min(len(self.span), 66))) / 2, rows[:, None]
        total = gammaln(half + rows / 2) - gammaln(half) + half * np.log(shapes[-2] * shapes[-1])
        return total - (rows * np.log(np.pi) + np.log1p(rows)) / 2

    def restore(self, snapshot: Draw, cache: Ints) -> Moments:
        return Moments(**self._arrays(snapshot))

    def snapshot(self, data: Moments) -> Draw:
        return {"shapes": data.shapes.copy(), "imputed": data.design[self._holes]}

    def record(self, graph: Graph, data: Moments) -> Draw:
        return {"shapes": data.shapes.copy()}

    def draw_family(self, data: Any, child: int, parents: Ints, rng: np.random.Generator) -> Any:
        """The child's parameters from their posterior, given the completed data."""
        pattern, ridge = data.pattern[child], data.shapes[-2] * data.shapes[-1]
        both, rows = self.columns_of(np.r_[parents, child]), data.rows[pattern]
        root = np.linalg.cholesky(data.products[pattern][both][:, both] + ridge * np.eye(len(both)))
        variance = root[-1, -1] ** 2 / rng.chisquare(data.shapes[-2] + len(parents) + rows)
        noise = np.sqrt(variance) * rng.standard_normal(len(both))
        weights = np.linalg.solve(root[:-1, :-1].T, root[-1, :-1] + noise[:-1])
        left = data.sums[pattern, both[-1]] - weights @ data.sums[pattern, both[:-1]]
        intercept = left / (rows + 1) + noise[-1] / np.sqrt(rows + 1)
        return Regression(both[:-1], weights, intercept, variance)

    def adopt(self, graph: Graph, data: Moments, parameters: Floats) -> None:
        data.shapes[:], data.constants[:] = parameters, self._constants(parameters, data.rows)

    def mechanism(
        self, data: Any, child: int, parents: Nodes, rng: np.random.Generator | None
    ) -> Mechanism:
        """The prediction is a Student t, and stands here as the normal with its variance."""
        contrasts, family = tuple(map(self.contrasts.get, parents)), np.array(parents, np.int64)
        if rng is not None:
            fit = self.draw_family(data, child, family, rng)
            return Linear(parents, contrasts, np.append(fit.intercept, fit.weights), fit.variance)
        pattern, both = data.pattern[child], self.columns_of(np.append(family, child))
        rows, ridge = data.rows[pattern], data.shapes[-2] * data.shapes[-1]
        sums = np.append(rows + 1, data.sums[pattern, both])
        moments = np.outer(sums, sums) / (rows + 1)
        moments[1:, 1:] += data.products[pattern][both][:, both] + ridge * np.eye(len(both))
        inverse = np.linalg.inv(moments[:-1, :-1])
        weights = inverse @ moments[:-1, -1]
        left = moments[-1, -1] - weights @ moments[:-1, -1]
        variance = left / max(data.shapes[-2] + len(parents) + rows - 2, 1)
        return Linear(parents, contrasts, weights, variance, variance * inverse)

    def impute(self, graph: Graph, data: Moments, rng: np.random.Generator, pause: Pause) -> None:
        """Gibbs, given one draw of the parameters."""
        if not self.gaps or rng.random() >= _IMPUTING:
            return
        pause()
        touched = (graph.edge | np.eye(len(graph.edge), dtype=bool))[list(self.gaps)]
        fitted = {
            child: self.draw_family(data, child, np.flatnonzero(graph.edge[:, child]), rng)
            for child in np.flatnonzero(touched.any(axis=0)).tolist()
        }
        for node, children in zip(self.gaps, touched, strict=True):
            self._redraw(data, node, {c: fitted[c] for c in np.flatnonzero(children).tolist()}, rng)
        for name, values in self._moments(data.design).items():
            getattr(data, name)[:] = values

    def _redraw(
        self, data: Any, node: int, fitted: dict[int, Any], rng: np.random.Generator
    ) -> None:
        """One variable's missing cells, given its own regression and its children's. A value
        that was set, if unrecorded, is standard normal."""
        rows, column, design = self.gaps[node], self.span[node], data.design
        was_set = self.observations.intervened[rows]
        precision = was_set[:, node].astype(float)
        pull = np.zeros(len(rows))
        for child, fit in fitted.items():
            weight, target = ~was_set[:, child] / fit.variance, fit.mean(design, rows)
            if child != node:
                slope = fit.weights[fit.columns == column][0]
                target = design[self.span[child], rows] - target + slope * design[column, rows]
                target, weight = target / slope, weight * slope**2
            precision += weight
            pull += weight * target
        design[column, rows] = (pull + rng.normal(size=len(rows)) * np.sqrt(precision)) / precision

    def update(self, graph: Graph, data: Moments, rng: np.random.Generator, tally: Tally) -> float:
        """Metropolis that doubles, halves or keeps each of the two shapes."""
        current, before = data.shapes[-2:].copy(), graph_score(graph, data)
        proposed = current * 2.0 ** np.array([below(3, rng) - 1, below(3, rng) - 1])
        if (proposed == current).all() or (
            (proposed < SHAPES[:, 0]) | (proposed > SHAPES[:, 1])
        ).any():
            return before
        constants = data.constants.copy()
        data.shapes[-2:], data.constants[:] = proposed, self._constants(proposed, data.rows)
        after = graph_score(graph, data)
        tally.add("regression_prior", 1, accepted := accept(after - before, rng))
        if not accepted:
            data.shapes[-2:], data.constants[:] = current, constants
        return after if accepted else before

    @property
    def grid(self) -> Floats:
        return np.array(list(product(*map(doublings, SHAPES))))

    def exact_family(self, child: int, parents: Ints) -> Floats:
        """The density of a multivariate t, through the design's singular values."""
        natural = ~self.observations.intervened[:, child]
        y, x = self.design[self.span[child], natural], self.design[self.columns_of(parents)]
        found = {}
        for freedom, ratio in np.unique(self.grid[:, -2:], axis=0):
            ridge, half = freedom * ratio, (freedom + len(parents)) / 2
            scaled = np.vstack([np.ones(len(y)), x[:, natural] / np.sqrt(ridge)])
            _, spreads, axes = np.linalg.svd(scaled, full_matrices=False)
            distance = y @ y - (axes @ y) ** 2 @ (spreads**2 / (1 + spreads**2))
            total = gammaln(half + len(y) / 2) - gammaln(half) - np.log1p(spreads**2).sum() / 2
            total -= len(y) / 2 * np.log(np.pi * ridge)
            found[freedom, ratio] = total - (half + len(y) / 2) * np.log1p(distance / ridge)
        return np.array([found[freedom, ratio] for freedom, ratio in self.grid[:, -2:]])
