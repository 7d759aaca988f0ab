"""Discrete and continuous variables together, where either may cause the other.

A continuous child is the regression of `gaussian.py`, to which each discrete parent adds one
shift for each state. A discrete child is the table of `table.py`, tilted by its continuous
parents x, on their standard scales:

    P(state | configuration of the discrete parents, x)
        is proportional to table[configuration, state] * exp(slopes[state] . x)
    table[configuration] ~ Dirichlet(sample size / cells), as under BDeu
    slopes ~ Normal(0, SLOPE_VARIANCE), each

The slopes are integrated out by Laplace's method (`kernels/logistic.py`), and all else exactly.
A draw's "shapes" holds the sample size and then the regressions' two.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from irm.arrays import Floats, Ints
from irm.chains import Draw
from irm.chains.acceptance import Tally
from irm.compiled.jit import helper, kernel
from irm.compiled.lanes import LANES
from irm.errors import InputError
from irm.structure.arrays import IMPOSSIBLE, Graph
from irm.structure.likelihoods import table
from irm.structure.likelihoods.families import scores
from irm.structure.likelihoods.gaussian import (
    GaussianLikelihood,
    Moments,
    Regression,
    regression_score,
)
from irm.structure.likelihoods.logistic import SLOPE_VARIANCE, Logistic, slope_gain
from irm.structure.likelihoods.mechanisms import Mechanism, Nodes, ProbabilityTable, normalised
from irm.structure.likelihoods.table import SAMPLE_SIZES, TableData, TableLikelihood

#: The most cells and slopes of a discrete child that has a continuous parent.
MAX_TILTED_CELLS, MAX_SLOPES = 1024, 64
_TABLE_SWEEPS = 8


@dataclass(frozen=True, eq=False)
class Mixture(TableData, Moments, Logistic):
    pass


@helper
def _discrete_first(data: Mixture, parents: int) -> int:
    """Sort the family, so that a score is the same whoever cached it, and count its discrete."""
    family, nodes, discrete = data.family, len(data.pattern), 0
    for place in range(parents):
        is_discrete = data.first[family[place] + 1] > data.first[family[place]]
        discrete += is_discrete
        family[place] += 0 if is_discrete else nodes
        while place > 0 and family[place - 1] > family[place]:
            family[place - 1], family[place] = family[place], family[place - 1]
            place -= 1
    for place in range(discrete, parents):
        family[place] -= nodes
    return discrete


@helper
def _tilted_score(data: Mixture, child: int, parents: int) -> float:
    discrete = _discrete_first(data, parents)
    cells = states = data.first[child + 1] - data.first[child]
    score = table.table_score(data, child, discrete)
    if discrete == parents or states == 1 or score == IMPOSSIBLE:
        return score
    for place in range(discrete):
        cells *= data.first[data.family[place] + 1] - data.first[data.family[place]]
    if cells > MAX_TILTED_CELLS or (states - 1) * (parents - discrete) > MAX_SLOPES:
        return IMPOSSIBLE
    return score + slope_gain(data, child, discrete, parents)


_cached_score = table.cached(_tilted_score)


@scores(Mixture)
@helper
def _score(data: Mixture, child: int, parents: int) -> float:
    if data.first[child + 1] == data.first[child]:
        return regression_score(data, child, parents)
    return _cached_score(data, child, parents)


@kernel
def _find_mode(data: Mixture, child: int, discrete: int, parents: int) -> None:
    slope_gain(data, child, discrete, parents)


@dataclass(frozen=True, eq=False)
class TiltedTable:
    """One draw of a discrete child's parameters."""

    #: The discrete parents, and the design's columns of the continuous ones.
    parents: Ints
    columns: Ints
    #: By each discrete parent's state and then the child's, up to a constant for each row.
    log_table: Floats
    #: By column and state.
    slopes: Floats

    def log_chances(self, design: Floats, codes: np.ndarray, rows: Ints) -> Floats:
        """By row and state. `design` is by column and row, and `codes` by variable and row."""
        logits = design[self.columns[:, None], rows].T @ self.slopes
        logits += self.log_table[tuple(codes[self.parents[:, None], rows])]
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class MixedLikelihood(GaussianLikelihood):
    sample_sizes: tuple[float, float] = SAMPLE_SIZES

    name: ClassVar[str] = "mixed"
    pool_size: ClassVar[int] = 3
    score_equivalent: ClassVar[bool] = False

    @cached_property
    def tables(self) -> TableLikelihood:
        return TableLikelihood(self.observations, self.sample_sizes)

    def _fits(self, child: int, parents: Ints) -> bool:
        sizes = self.observations.sizes.astype(float)
        cells, measures = sizes[child] * np.maximum(sizes[parents], 1).prod(), sizes[parents] == 0
        if not measures.any():
            return bool(cells <= table.MAX_TABLE)
        return bool(cells <= MAX_TILTED_CELLS and (sizes[child] - 1) * measures.sum() <= MAX_SLOPES)

    def check_required(self, required: np.ndarray) -> None:
        super().check_required(required)
        for child, name in enumerate(self.observations.names):
            if not self._fits(child, np.flatnonzero(required[:, child])):
                raise InputError(f"With its required parents, {name}'s table is too large.")

    def new_cache(self) -> Ints:
        return self.tables.new_cache()

    def blank(self, rng: np.random.Generator) -> Draw:
        tables, regressions = self.tables.blank(rng), super().blank(rng)
        return tables | regressions | {"shapes": np.r_[tables["shapes"], regressions["shapes"]]}

    def restore(self, snapshot: Draw, cache: Ints) -> Mixture:
        tables = self.tables.restore(snapshot, cache)
        (rows, nodes), states = self.observations.codes.shape, self.observations.sizes.max()
        places = LANES * (rows // LANES + min(rows, MAX_TILTED_CELLS // 2) + 1)
        unknowns, side = MAX_SLOPES + MAX_TILTED_CELLS, MAX_SLOPES + states
        return Mixture(
            **{field.name: getattr(tables, field.name) for field in fields(tables)}
            | self._arrays(snapshot),
            configuration=np.zeros(rows, np.int64),
            group=np.zeros(MAX_TILTED_CELLS, np.int64),
            starts=np.zeros(MAX_TILTED_CELLS, np.int64),
            ends=np.zeros(MAX_TILTED_CELLS, np.int64),
            features=np.zeros((min(nodes, MAX_SLOPES + 1), places)),
            weight=np.zeros(places),
            chances=np.zeros((states, places)),
            point=np.zeros(unknowns),
            step=np.zeros(unknowns),
            observed=np.zeros(unknowns),
            local=np.zeros((side, side)),
            shared=np.zeros((MAX_SLOPES, MAX_SLOPES + 1)),
            solved=np.zeros((MAX_TILTED_CELLS, side)),
        )

    def snapshot(self, data: Any) -> Draw:
        return self.tables.snapshot(data) | super().snapshot(data)

    def draw_family(
        self, data: Mixture, child: int, parents: Ints, rng: np.random.Generator
    ) -> Regression | TiltedTable:
        """Slopes come from Laplace's normal. The table given them comes from a few Gibbs sweeps
        with an exponential waiting time for each row, and is exact where there are no slopes."""
        sizes = self.observations.sizes
        if sizes[child] == 0:
            return super().draw_family(data, child, parents, rng)
        discrete, measured = parents[sizes[parents] > 0], parents[sizes[parents] == 0]
        rows, shape = np.flatnonzero(data.unset[child]), sizes[np.r_[discrete, child]]
        cell = np.ravel_multi_index(tuple(data.codes[np.r_[discrete, child][:, None], rows]), shape)
        counts = np.bincount(cell, minlength=shape.prod()) + data.shapes[0] / shape.prod()
        states, slopes = shape[-1], np.zeros((len(measured), shape[-1]))
        counts = counts.reshape(-1, states)
        rates: Floats = np.ones(1)
        if count := slopes[:, 1:].size:
            data.family[: len(parents)] = np.r_[discrete, measured]
            _find_mode(data, child, len(discrete), len(parents))
            upper = np.triu(data.shared[:count, :count])
            noise = np.linalg.solve(upper, np.sqrt(upper.diagonal()) * rng.normal(size=count))
            slopes[:, 1:] = (data.point[:count] + noise).reshape(len(measured), -1)
            group, weights = cell // states, counts.copy()
            used = np.unique(group)
            odds = data.point[count : count + len(used) * (states - 1)].reshape(-1, states - 1)
            weights[used] = softmax(np.column_stack([np.zeros(len(used)), odds]), axis=1)
            tilts = softmax(data.design[self.span[measured][:, None], rows].T @ slopes, axis=1)
            places = (group[:, None] * states + np.arange(states)).ravel()
            for _ in range(_TABLE_SWEEPS):
                totals = rng.gamma(data.shapes[0] / len(counts), size=(len(counts), 1))
                weights *= (totals + 1e-50) / weights.sum(axis=1, keepdims=True)
                waits = rng.exponential(size=len(rows)) / (weights[group] * tilts).sum(axis=1)
                waited = np.bincount(places, (tilts * waits[:, None]).ravel(), counts.size)
                rates = 1.0 + waited.reshape(counts.shape)
                weights = (rng.gamma(counts) + 1e-100) / rates
        # In logs, since draws of a small shape underflow.
        logs = np.log(rng.gamma(counts + 1) / rates) - rng.exponential(size=counts.shape) / counts
        return TiltedTable(discrete, self.span[measured], logs.reshape(shape), slopes)

    def mechanism(
        self, data: Mixture, child: int, parents: Nodes, rng: np.random.Generator | None
    ) -> Mechanism:
        """A tilted table's prediction is that of its mode."""
        if child in self.scales:
            return super().mechanism(data, child, parents, rng)
        discrete = tuple(parent for parent in parents if parent not in self.scales)
        family = discrete + tuple(parent for parent in parents if parent in self.scales)
        if family == discrete or self.observations.sizes[child] == 1:
            return self.tables.mechanism(data, child, discrete, rng)
        if rng is not None:
            fit = self.draw_family(data, child, np.array(family), rng)
            assert isinstance(fit, TiltedTable)
            return ProbabilityTable(family, normalised(fit.log_table), fit.slopes)
        data.family[: len(family)] = family
        _find_mode(data, child, len(discrete), len(family))
        shape, natural = self.observations.sizes[[*discrete, child]], data.unset[child] > 0
        cells = np.ravel_multi_index(tuple(data.codes[[*discrete, child]][:, natural]), shape)
        used, measured = np.unique(cells // shape[-1]), len(family) - len(discrete)
        logs = np.zeros((measured + shape[:-1].prod(), shape[-1]))
        rows = np.r_[:measured, measured + used]
        logs[rows, 1:] = data.point[: logs[rows, 1:].size].reshape(len(rows), -1)
        return ProbabilityTable(family, normalised(logs[measured:]).reshape(shape), logs[:measured])

    def _log_density(self, data: Mixture, fitted: dict[int, Any], rows: Ints) -> Floats:
        total = np.zeros(len(rows))
        for child, fit in fitted.items():
            if isinstance(fit, Regression):
                errors = data.design[self.span[child], rows] - fit.mean(data.design, rows)
                terms = -(errors**2) / (2 * fit.variance)
            else:
                chances = fit.log_chances(data.design, data.codes, rows)
                terms = chances[np.arange(len(rows)), data.codes[child, rows]]
            total += terms * data.unset[child, rows]
        return total

    def _redraw(
        self, data: Mixture, node: int, fitted: dict[int, Any], rng: np.random.Generator
    ) -> None:
        """A state is drawn by Gibbs. A number is proposed by the regressions, and accepted by
        the discrete children."""
        rows, columns = self.gaps[node], slice(self.span[node], self.span[node + 1])
        if node in self.contrasts:

            def fill(states: Any) -> Floats:
                data.codes[node, rows] = states
                data.design[columns, rows] = self.contrasts[node][:, data.codes[node, rows]]
                return self._log_density(data, fitted, rows)

            logs = np.array([fill(state) for state in range(self.observations.sizes[node])])
            fill((logs + rng.gumbel(size=logs.shape)).argmax(axis=0))
        else:
            tilted = {child: fit for child, fit in fitted.items() if child in self.contrasts}
            old, before = data.design[columns.start, rows], self._log_density(data, tilted, rows)
            super()._redraw(data, node, {c: f for c, f in fitted.items() if c not in tilted}, rng)
            loss = before - self._log_density(data, tilted, rows)
            refused = rng.exponential(size=len(rows)) < loss
            data.design[columns.start, rows[refused]] = old[refused]
        self.tables.renew(data, node, rng)

    def update(self, graph: Graph, data: Any, rng: np.random.Generator, tally: Tally) -> float:
        self.tables.update(graph, data, rng, tally)
        return super().update(graph, data, rng, tally)

    def sample_size(self, shapes: Floats) -> float:
        return float(shapes[0])

    @property
    def grid(self) -> Floats:
        return np.array([np.r_[pair] for pair in product(self.tables.grid, super().grid)])

    def exact_family(self, child: int, parents: Ints) -> Floats:
        sizes, grid = self.observations.sizes, self.tables.grid[:, 0]
        if sizes[child] == 0:
            return super().exact_family(child, parents)
        discrete, measured = parents[sizes[parents] > 0], parents[sizes[parents] == 0]
        found = self.tables.exact_family(child, discrete)
        if not self._fits(child, parents):
            found = np.full(len(grid), IMPOSSIBLE)
        elif len(measured) and sizes[child] > 1:
            rows = self.observations.family_rows(child, discrete)
            x = self.design[self.span[measured]][:, ~self.observations.intervened[:, child]].T
            for place, size in enumerate(grid / sizes[np.r_[discrete, child]].prod()):
                found[place] += _laplace(rows, x, sizes[child], size)
                found[place] -= _laplace(rows, x[:, :0], sizes[child], size)
        return np.repeat(found, len(self.grid) // len(grid))


def _laplace(rows: np.ndarray, x: Floats, states: int, prior: float) -> float:
    """The log integral over intercepts and slopes, up to a constant that has no slope in it."""
    if not len(rows):
        return 0.0
    group = np.unique(rows[:, :-1], axis=0, return_inverse=True)[1].ravel()
    groups, later = group.max() + 1, np.eye(states)[1:]
    design = np.vstack([np.c_[np.eye(groups)[group], x], np.eye(groups, groups + x.shape[1])])
    seen = np.vstack([np.eye(states)[rows[:, -1]], np.full((groups, states), prior)])
    covariance, weights = SLOPE_VARIANCE * (np.eye(states - 1) + 1), seen.sum(axis=1)
    sloped = np.diag(np.arange(design.shape[1]) >= groups)
    precision = np.kron(sloped, np.linalg.inv(covariance))

    def logits(point: Floats) -> Floats:
        return design @ point.reshape(-1, states - 1) @ later

    def cost(point: Floats) -> tuple[float, Floats]:
        logs = logits(point) - logsumexp(logits(point), axis=1, keepdims=True)
        slope = (design.T @ (weights[:, None] * np.exp(logs) - seen))[:, 1:].ravel()
        return point @ precision @ point / 2 - (seen * logs).sum(), slope + precision @ point

    def curvature(point: Floats) -> Floats:
        p = softmax(logits(point), axis=1)[:, 1:]
        spread = weights[:, None, None] * p[:, :, None] * (np.eye(states - 1) - p[:, None, :])
        each = np.einsum("ra,rb,rst->asbt", design, design, spread)
        return each.reshape(precision.shape) + precision

    start, options = np.zeros(len(precision)), {"gtol": 1e-8}
    best = minimize(cost, start, jac=True, hess=curvature, method="trust-exact", options=options)
    volume = np.linalg.slogdet(curvature(best.x))[1] + x.shape[1] * np.linalg.slogdet(covariance)[1]
    return float(-best.fun - volume / 2)
