"""Continuous hidden causes, or factors, under the additive likelihood."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import gammaln, logsumexp

from irm.arrays import Bools, Floats, Ints
from irm.chains import Draw
from irm.structure.data.scales import linear_scale
from irm.structure.hidden.completion import LOOSENESS, Completion
from irm.structure.likelihoods.base import Likelihood
from irm.structure.likelihoods.bases import Basis
from irm.structure.sampler.state import GraphState

#: By looseness, what the best fit is worth for each row that it was fitted to.
_FIRMNESS = np.array([8.0, 0.1, 0.0])
_STEPS = 6


def _log_normal(value: float, mean: float, deviation: float) -> float:
    return float(-(((value - mean) / deviation) ** 2) / 2 - np.log(deviation * np.sqrt(2 * np.pi)))


@dataclass(frozen=True, eq=False)
class FactorProposal:
    """A standard factor is its best fit, plus a regression on the features with unknown weights and
    variance. It is then given a sign, an origin and a unit, which the reverse move must guess."""

    mean: Floats
    deviation: Floats
    #: By feature and row, over `deviation`.
    features: Floats
    #: The rows on which graphs are scored. Only they count in a density.
    scored: Bools
    #: No data fix a factor's unit or origin, so they follow the prior: the mean and deviation of
    #: the unit's log, and the origin's deviation in that unit.
    log_unit: tuple[float, float]
    drift: float

    @cached_property
    def _priors(self) -> list[tuple[float, Floats]]:
        """By looseness, the variance's degrees of freedom and the weights' precision."""
        own, rows = self.features[:, self.scored], self.scored.sum()
        shape = own @ own.T / rows + 1e-3 * np.eye(len(own))
        return [(worth, worth * shape) for worth in _FIRMNESS * rows + 4]

    def draw(self, looseness: int, rng: np.random.Generator) -> tuple[Floats, float]:
        freedom, precision = self._priors[looseness]
        root = np.linalg.cholesky(precision)
        noise = np.linalg.solve(root.T, rng.standard_normal(len(root))) @ self.features
        noise += rng.standard_normal(len(noise))
        standard = self.mean + self.deviation * noise * np.sqrt(freedom / rng.chisquare(freedom))
        unit = np.exp(rng.normal(*self.log_unit))
        origin = rng.normal(0, unit * self.drift)
        column = origin + rng.choice([-1, 1]) * unit * standard
        return column, self._log_density(column[self.scored], origin, unit)

    def log_density(self, column: Floats, rng: np.random.Generator) -> float:
        own = column[self.scored]
        unit = np.sqrt(own.var() + 0.1 / len(own)) * np.exp(rng.normal(0, len(own) ** -0.5))
        return self._log_density(own, rng.normal(own.mean(), unit / np.sqrt(len(own))), unit)

    def _log_density(self, column: Floats, origin: float, unit: float) -> float:
        rows, features = len(column), self.features[:, self.scored]
        mean, deviation = self.mean[self.scored], self.deviation[self.scored]
        left = (np.outer([1, -1], column - origin) / unit - mean) / deviation
        across, products, logs = features @ left.T, features @ features.T, []
        for freedom, precision in self._priors:
            explained = (across * np.linalg.solve(precision + products, across)).sum(axis=0)
            volume = np.linalg.slogdet(precision + products)[1] - np.linalg.slogdet(precision)[1]
            total = gammaln((freedom + rows) / 2) - gammaln(freedom / 2) - volume / 2
            squares = ((left**2).sum(axis=1) - explained) / freedom
            total -= rows / 2 * np.log(freedom * np.pi) + (freedom + rows) / 2 * np.log1p(squares)
            logs.append(total)
        total = logsumexp(logs, b=LOOSENESS[:, None] / 2) - np.log(unit * deviation).sum()
        total += _log_normal(np.log(unit), *self.log_unit)
        total += _log_normal(origin, 0, unit * self.drift)
        total -= _log_normal(np.log(unit), np.log(column.var() + 0.1 / rows) / 2, rows**-0.5)
        return float(total - _log_normal(origin, column.mean(), unit / np.sqrt(rows)))


class _Equation:
    """One column's regression on known ones, in the rows where it was not set."""

    def __init__(self, known: Floats, natural: Bools) -> None:
        self.known, self.natural = np.vstack([np.ones(len(natural)), known]), natural
        own = self.known * natural
        self.solver = np.linalg.solve(own @ own.T + np.eye(len(own)), own)

    def fitted(self, column: Floats) -> Floats:
        return (self.solver @ column) @ self.known

    def mean(self, terms: Floats) -> float:
        """With one row more, which keeps a variance from 0."""
        return float((terms @ self.natural + 0.1) / (self.natural.sum() + 1))


@dataclass(frozen=True, eq=False)
class FactorCompletion(Completion):
    states: ClassVar[tuple[str, ...]] = ()
    is_linear: ClassVar[bool] = True

    def widened(self, names: Sequence[str]) -> Likelihood:
        design, count = self.likelihood.design, len(names)
        below, nodes = ((0, count), (0, 0)), len(design.bases) + np.arange(count)
        never_set = [len(rows) for rows in [*design.left_out, ()]].index(0)
        left_out = [*design.left_out, np.zeros(0, np.int64)]
        line = np.array([0.0, 1.0])
        design = replace(
            design,
            scales=design.scales | dict.fromkeys(nodes.tolist(), linear_scale(np.zeros(0))),
            bases=[*design.bases, *[Basis(line, line[None])] * count],
            values=np.pad(design.values, below),
            span=np.append(design.span, design.span[-1] + 1 + np.arange(count)),
            missing=np.pad(design.missing, below, constant_values=True),
            was_set=np.pad(design.was_set, below),
            pattern=np.pad(design.pattern, below[0], constant_values=never_set),
            left_out=left_out[: max(len(design.left_out), never_set + 1)],
            coincidences=np.pad(design.coincidences, below[0]),
            deviations=np.pad(design.deviations, below[0], constant_values=1),
            curved=np.pad(design.curved, below[0]),
        )
        wide: Likelihood = replace(
            self.likelihood, observations=self.observations(names), design=design
        )
        return wide

    def filled(self, likelihood: Any, data: Any) -> Likelihood:
        missing = likelihood.design.missing.copy()
        missing[len(self.likelihood.design.bases) :] = False
        design = replace(likelihood.design, values=data.values, missing=missing)
        seen: Likelihood = replace(likelihood, design=design)
        return seen

    def values(self, data: Any) -> Floats:
        values: Floats = data.values
        return values

    def _span(self, values: Floats) -> Ints:
        span = self.likelihood.design.span
        return np.append(span[:-1], np.arange(span[-1], len(values) + 1))

    def scores(self, values: Floats) -> Floats:
        return values[self._span(values)[:-1]]

    def proposal(self, data: Any, values: Floats, edge: Bools, guess: Floats) -> FactorProposal:
        """Regressions for the factor and its effects, fitted by EM."""
        design, span, every = self.likelihood.design, self._span(values), np.ones(len(guess), bool)
        causes = np.repeat(edge[:-1], np.diff(span), axis=0)
        own, effects = _Equation(values[causes[:, -1]], every), []
        for node in np.flatnonzero(edge[-1]):
            natural = ~design.was_set[node] if node < len(design.was_set) else every
            for column in range(span[node], span[node + 1]):
                known = np.vstack([values[causes[:, node]], values[span[node] : column]])
                equation = _Equation(known, natural)
                effects.append((equation, values[column] - equation.fitted(values[column])))
        mean, variance = guess, np.full(len(guess), max(1 - guess.var(), 0.01))
        for _ in range(_STEPS):
            expected = own.fitted(mean)
            precision = every / own.mean((mean - expected) ** 2 + variance)
            total, features = expected * precision, [expected]
            for equation, residual in effects:
                shared = equation.fitted(mean)
                new = mean - shared
                slope = (residual * new) @ equation.natural / (equation.natural.sum() + 1)
                slope /= equation.mean(new**2 + variance)
                noise = equation.mean((residual - slope * new) ** 2 + slope**2 * variance)
                features.append((residual + slope * shared) * equation.natural)
                total += slope / noise * features[-1]
                precision += slope**2 / noise * equation.natural
            mean, variance = total / precision, 1 / precision
        unit, scored = np.sqrt(mean.var() + variance.mean()), design.subsample(data.subsample[0])
        deviation = np.sqrt(variance) / unit
        drift, ridge = float(deviation.min()), data.shapes.prod()
        freedom = data.shapes[0] + len(effects) + causes[:, -1].sum()
        log_unit = np.log(ridge / freedom / drift**2) / 2, 1 / np.sqrt(freedom)
        mean = (mean - mean.mean()) / unit
        return FactorProposal(mean, deviation, features / deviation, scored, log_unit, drift)

    def snapshot(
        self, likelihood: Any, data: Any, values: Floats, kept: Ints, rng: np.random.Generator
    ) -> Draw:
        imputed = values[likelihood.design.holes]
        return {"shapes": data.shapes, "imputed": imputed, "subsample": data.subsample}

    def hope(self, old: GraphState, new: GraphState, gain: float) -> float:
        return gain / 2

    def shortfall(self, edge: Bools, rows: float) -> float:
        """With two neighbours a factor's weights lie on a ridge, which one fit covers poorly."""
        return max(math.log(rows) / 2 - 1.5, 0) if (edge[-1] | edge[:, -1]).sum() == 2 else 0.0

    def entropy(self, values: Floats, count: int) -> float:
        """That of the factors given the recorded columns, were they jointly normal."""
        covariance = np.cov(values, bias=True) + 1e-6 * np.eye(len(values))
        logs = np.log(
            np.linalg.cholesky(covariance).diagonal()[-count:] * np.sqrt(2 * np.pi * np.exp(1))
        )
        return float(values.shape[1] / self.likelihood.dispersion * logs.sum())
