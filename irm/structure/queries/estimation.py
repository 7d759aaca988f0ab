"""The difference between two arms' mean outcomes, by regression and weighting together.

It is right if either the outcome's regression or the treatment's is (Bang and Robins 2005). Its
variance comes from each row's influence, so the noise may have any shape.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from irm.arrays import Bools, Floats, Ints
from irm.errors import InputError
from irm.structure.data.dynamics import Dynamics
from irm.structure.data.levels import residuals
from irm.structure.data.observations import MISSING, Observations
from irm.structure.queries.identification import Stage, Strategy
from irm.structure.queries.regression import (
    Block,
    Link,
    Regression,
    VariableBasis,
    best_regression,
    columns_of,
    covariate_blocks,
    treatment_blocks,
)

Arm = Mapping[int, float]
#: A row cannot be compared if an arm is this much rarer in rows like it than in all rows.
_RARE = 0.05
#: If more rows than this cannot, the answer is for the others.
_MOST_EXTRAPOLATED = 1 / 3
#: With fewer units than this, their totals would say too little of the variance.
_ENOUGH_UNITS = 20


class Unanswerable(InputError):
    """These rows cannot answer the question."""


@dataclass(frozen=True, eq=False)
class Study:
    """The question, and the rows that it is asked of."""

    data: Observations
    lags: int
    arms: tuple[Arm, Arm]
    #: The arms in words.
    labels: tuple[str, str]
    node: int
    outcome: Floats
    #: The rows that may be used, and among them those that the answer is for.
    rows: Bools
    target: Bools
    #: The covariates, the most important first.
    ranking: Sequence[int] = ()
    #: Those that most graphs take for confounders.
    sure: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class Contrast:
    value: float
    error: float
    freedom: float
    #: The bias from a hidden confounder that explains half of what is left of both the treatment
    #: and the outcome is this over the root of 2 (Cinelli and Hazlett 2020).
    exposure: float = 0.0
    #: The rows that were used, and those that were left out for their missing cells.
    used: int = 0
    incomplete: int = 0
    #: Of the rows that were asked about, the share that cannot be compared.
    incomparable: float = 0.0
    #: If the answer is only for some of those rows, which.
    part: Bools | None = None


@dataclass(eq=False)
class _Sum:
    """An estimate in the making, to first order."""

    rows: int
    value: float = 0.0
    #: By regression: the weight of each of its residuals, and the balance that these leave.
    weights: dict[Regression, Floats] = field(default_factory=dict)
    imbalance: dict[Regression, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        #: Of the rows that are averaged over.
        self.influence: Floats = np.zeros(self.rows)


def estimate(study: Study, strategies: Sequence[Strategy]) -> Contrast:
    """`strategies` are the two arms'."""
    data, stages = study.data, [stage for one in strategies for stage in one.stages]
    treatments = sorted({node for stage in stages for node in stage.treatments})
    spoiled = [node for one in strategies for node in one.mechanisms - set(treatments)]
    # An arm that leaves a treatment alone is known only from rows in which it was left alone.
    altered = [node for one in strategies for node in one.background]
    usable = study.rows & ~data.intervened[:, spoiled].any(axis=1)
    natural = ~data.intervened[:, altered].any(axis=1)
    required = sorted({study.node, *treatments, *(n for stage in stages for n in stage.needed)})
    whole = usable & (data.codes[:, required] != MISSING).all(axis=1)
    if whole.sum() < 4:
        names = data.listed(np.isin(np.arange(len(data.names)), required))
        raise Unanswerable(
            f"Only {whole.sum()} of the rows show {names} together, with nothing set that the "
            "effect passes through. That is too few for an estimate."
        )
    if not (natural & whole & study.target).any():
        if set(altered) & set(treatments):
            raise Unanswerable("No row leaves things alone: say what to compare with (--versus).")
        natural = usable
    sample = _Sample(study, np.flatnonzero(whole), _weights_for_gaps(data, usable, required))
    target = (study.target & natural)[whole]
    if not target.any():
        raise Unanswerable("No usable row is among those asked about.")
    incomparable, comparable = sample.overlap(strategies, target)
    total = _Sum(len(target))
    for sign, arm, strategy in zip((1, -1), study.arms, strategies, strict=True):
        sample.add(total, sign, arm, strategy, target if comparable is None else comparable)
    part = None if comparable is None else np.isin(np.arange(len(whole)), sample.rows[comparable])
    counts = int(whole.sum()), int((usable & ~whole).sum())
    return Contrast(total.value, *sample.spread(total), *counts, incomparable, part)


def _weights_for_gaps(data: Observations, usable: Bools, required: list[int]) -> Floats:
    """A complete row also stands for the incomplete ones that are like it in what they show.

    The fullest columns go first, so that they can explain the gaps of the others.
    """
    rows, seen, weights = np.flatnonzero(usable), data.codes != MISSING, np.ones(len(usable))
    for node in sorted(required, key=lambda node: -seen[rows, node].sum()):
        has = seen[rows, node]
        if has.mean() < 0.99:
            # A cell that is missing along with this one says nothing of why it is.
            shown = np.flatnonzero(seen[rows[~has]].mean(axis=0) > 0.7).tolist()
            columns = pd.DataFrame({other: data.column(other)[rows] for other in shown})
            with np.errstate(invalid="ignore", divide="ignore"):
                ties = columns.corrwith(pd.Series(has * 1.0)).astype(float).abs().dropna()
            terms = [
                VariableBasis(columns[other].to_numpy(), data.categorical[other]).observed
                for other in ties.nlargest(5).index
            ]
            chances = Regression(covariate_blocks(terms), has * 1.0, weights[rows], "logit").fitted
            weights[rows] /= np.maximum(chances, has.mean() / 10)
        rows = rows[has]
    return weights[rows]


class _Sample:
    """The complete rows, with the regressions that the two arms share."""

    def __init__(self, study: Study, rows: Ints, weights: Floats) -> None:
        self.study, self.data, self.rows, self.weights = study, study.data, rows, weights
        self.outcome, self.units = study.outcome[rows], None
        self.column, self.terms = cache(self._column), cache(self._terms)
        self.context, self.treatment_fit = cache(self._context), cache(self._treatment_fit)
        #: The rows whose like occur in both arms.
        self.shared = np.ones(len(rows), bool)
        self.fits: dict[tuple[object, ...], Regression] = {}
        if self.data.has_levels:
            self.units = np.unique(np.asarray(self.data.units)[rows], return_inverse=True)[1]

    def _column(self, node: int) -> Floats:
        return self.data.column(node)[self.rows]

    def _terms(self, node: int) -> VariableBasis:
        return VariableBasis(self.column(node), self.data.categorical[node])

    def _is_discrete(self, node: int) -> bool:
        return bool(self.data.categorical[node]) or len(np.unique(self.column(node))) < 3

    def _context(self, stages: tuple[Stage, ...]) -> tuple[list[list[Floats]], list[Block]]:
        """The terms of the last stage's covariates, and all the blocks without a treatment."""
        chosen = stages[-1].needed | stages[-1].optional
        nodes = [n for n in self.study.ranking if n in chosen and np.isfinite(self.column(n)).any()]
        terms = [self.terms(node).observed for node in nodes]
        blocks = covariate_blocks(terms, [node in self.study.sure for node in nodes])
        states = [node for node in nodes if self.data.sizes[node]][:6]
        if len(states) > 2:  # the commonest cells of their table, for interactions of any order
            cells = np.unique(self.data.codes[self.rows][:, states], axis=0, return_inverse=True)[1]
            blocks.append(Block(VariableBasis(cells.astype(float), True).observed[0][:, :30]))
        if self.data.trends is not None:
            blocks.append(Block(self.data.trends[self.rows], shrunk=False))
        return terms, blocks

    def _treatment_fit(self, stages: tuple[Stage, ...], shown: bytes, discrete: bool) -> Floats:
        """The mean of what is `shown` of the last stage's treatments, given all before them."""
        values = np.frombuffer(shown)
        if discrete and values[0]:  # so that two arms that are each other's opposite share a fit
            return 1 - self.treatment_fit(stages, (1 - values).tobytes(), True)
        earlier = [self.terms(n).observed for stage in stages[:-1] for n in stage.treatments]
        blocks = self.context(stages)[1] + covariate_blocks(earlier)
        if not np.ptp(values) or not any(block.columns.size for block in blocks):
            return np.full(len(values), np.average(values, weights=self.weights))
        link: Link = "logit" if discrete and self.units is None else "identity"
        return Regression(blocks, values, self.weights, link, self.units).fitted

    def _chances(self, stages: tuple[Stage, ...], arm: Arm) -> tuple[Bools, Floats] | None:
        """Which rows follow the arm in the last stage, and the chance that each would."""
        nodes = stages[-1].treatments
        if not all(map(self._is_discrete, nodes)):
            return None
        follows = np.all([self.column(node) == arm[node] for node in nodes], axis=0)
        if not follows.any():
            label = self.study.labels[self.study.arms.index(arm)]
            raise Unanswerable(f"No usable row has {label}, so the data cannot say what it does.")
        if self.units is not None:
            return None
        return follows, self.treatment_fit(stages, follows.astype(float).tobytes(), True)

    def overlap(self, strategies: Sequence[Strategy], target: Bools) -> tuple[float, Bools | None]:
        """The share of the target that cannot be compared and, if it is large, the rows that can.

        Those give the least variance, by the rule of Crump, Hotz, Imbens and Mitnik 2009.
        """
        rare, beyond, costs, arms = np.zeros(len(target), bool), [], np.zeros(len(target)), []
        for arm, strategy in zip(self.study.arms, strategies, strict=True):
            for place, stage in enumerate(strategy.stages, 1):
                if (found := self._chances(strategy.stages[:place], arm)) is None:
                    for node in stage.treatments:
                        beyond.append(self._is_beyond(strategy.stages[:place], node, arm[node]))
                elif place == 1:
                    rare |= found[1] < _RARE * found[0].mean()
                    costs += 1 / found[1]
                    arms.append(found[0])
        share = float(np.any([rare, *beyond], axis=0)[target].mean())
        if rare[target].mean() <= _MOST_EXTRAPOLATED:
            return share, None
        rising = np.sort(costs[target])
        variances = rising.cumsum() / np.arange(1, len(rising) + 1) ** 2
        shared = (costs <= rising[variances.argmin()]) & ~rare
        if min((shared & follows).sum() for follows in arms) < 5:
            shared = ~rare
        if not (shared & target).any() or min((shared & follows).sum() for follows in arms) < 2:
            raise Unanswerable(
                f"The rows with {self.study.labels[0]} are so unlike the others that none can be "
                "compared. Only more varied rows, or an experiment, could tell the effect."
            )
        self.shared = shared
        return share, shared & target

    def _is_beyond(self, stages: tuple[Stage, ...], node: int, value: float) -> Bools:
        """The rows whose like hardly ever have a measure at this value."""
        if self._is_discrete(node):
            return np.zeros(len(self.rows), bool)
        values = self.column(node)
        expected = self.treatment_fit(stages, values.tobytes(), False)
        if (values - expected).std() < 1e-6 * values.std():
            raise Unanswerable(
                f"{self.data.names[node]} follows exactly from what must be adjusted for, so the "
                "data cannot tell its own effect."
            )
        low, high = np.quantile(values - expected, [0.001, 0.999])
        return (value < expected + 1.2 * low) | (value > expected + 1.2 * high)

    def _blocks(self, stages: tuple[Stage, ...], arm: Arm | None) -> list[Block]:
        """Those that hold a treatment: as observed, or as the arm sets it."""
        terms = []
        for node in (node for stage in stages for node in stage.treatments):
            own = self.terms(node)
            fixed = None if arm is None else own(np.array([arm[node]], float))
            terms.append(
                own.observed if fixed is None else [p.repeat(len(self.rows), 0) for p in fixed]
            )
        return treatment_blocks(terms, self.context(stages)[0])

    def _fit(self, stages: tuple[Stage, ...], response: Floats) -> Regression:
        key = stages, response.tobytes()
        if key in self.fits:
            return self.fits[key]
        blocks = self._blocks(stages, None) + self.context(stages)[1]
        # What predicts a treatment is not shrunk, since shrinking it would confound the effect.
        for node in stages[-1].treatments:
            values = self.column(node)
            shown = [values]
            if discrete := self._is_discrete(node):
                settings = {arm[node] for arm in self.study.arms if node in arm}
                shown = [(values == value).astype(float) for value in settings]
            for one in shown:
                expected = self.treatment_fit(stages, one.tobytes(), discrete)
                if expected.std() > 1e-3 * one.std():
                    score = (expected - expected.mean()) / expected.std()
                    blocks.append(Block(score[:, None], shrunk=False))
        self.fits[key] = best_regression(blocks, response, self.weights, self.units)
        return self.fits[key]

    def add(self, total: _Sum, sign: int, arm: Arm, strategy: Strategy, target: Bools) -> None:
        """One arm's mean, by regressions from the last stage back to the first."""
        shares = self.weights * target / self.weights[target].sum()
        steps, response = [], self.outcome
        for place in range(len(strategy.stages), 0, -1):
            stages = strategy.stages[:place]
            fit = self._fit(stages, response)
            change = columns_of(self._blocks(stages, arm)) - columns_of(self._blocks(stages, None))
            predictor = fit.predictor + change @ fit.coefficients[: change.shape[1]]
            steps.append((stages, fit, change, fit.slope(predictor)))
            response = fit.mean(predictor)
        mean = shares @ response
        total.value += sign * (mean - self._nickell_bias(strategy, arm, shares))
        total.influence += sign * shares * (response - mean)
        carried = balancing = shares
        for stages, fit, change, slope in reversed(steps):
            balancing = self._balancing(stages, arm, balancing)
            total.value += sign * balancing @ (fit.response - fit.fitted)
            gradient = (carried * slope) @ fit.design
            gradient[: change.shape[1]] += (carried * slope) @ change
            left = fit.solve(gradient - (balancing * fit.slope(fit.predictor)) @ fit.design)
            carried = balancing + fit.weights * (fit.design @ left)
            total.weights[fit] = total.weights.get(fit, 0) + sign * carried
            total.imbalance[fit] = total.imbalance.get(fit, 0) + sign * left * fit.ridge

    def _balancing(self, stages: tuple[Stage, ...], arm: Arm, shares: Floats) -> Floats:
        """Weights that make the rows that follow the arm like those with these `shares`."""
        if (found := self._chances(stages, arm)) is None:
            return shares
        follows, chances = found
        if len(stages) == 1 and not self.study.target[self.rows].all():
            # The target was chosen by treatment, so rows like it may have any.
            asked = self.study.target[self.rows]
            likeness = self.treatment_fit(stages, asked.astype(float).tobytes(), True)
            shares = self.weights * likeness * self.shared
        weights = shares * follows / chances
        if not weights.any():
            return weights
        # The regression answers for rows that are so rare as to need a larger weight.
        most = max(0.5 / np.sqrt(min(follows.sum(), (~follows).sum()) or 1), 2 / follows.sum())
        return np.minimum(weights / weights.sum(), most)

    def _nickell_bias(self, strategy: Strategy, arm: Arm, shares: Floats) -> float:
        lags, data = self.study.lags, self.data
        if not lags or self.units is None or len(strategy.stages) != 1:
            return 0.0
        count = sum(name.endswith("[t]") for name in data.names)
        values = np.column_stack([data.column(node) for node in range(len(data.names))])
        values[:, self.study.node] = self.study.outcome
        values = residuals(data, values)
        dynamics = Dynamics(values[:, : count * (lags + 1)], np.asarray(data.units), lags)
        (stage,) = strategy.stages
        nodes = [*stage.treatments, *stage.needed, *stage.optional]
        bias = dynamics.bias(self.study.node, nodes, values[self.rows][:, nodes])
        moves = [arm[node] - shares @ self.column(node) for node in stage.treatments]
        return float(bias[: len(moves)] @ moves)

    def spread(self, total: _Sum) -> tuple[float, float, float]:
        """The standard error, its degrees of freedom, and the exposure to confounding."""
        influence, unsure, exposure, freedom = total.influence, 0.0, 0.0, len(self.rows) - 1.0
        for fit, weights in total.weights.items():
            left = (fit.response - fit.fitted) / np.sqrt(1 - fit.leverage)
            influence = influence + weights * left
            # Shrinking leaves a bias, whose size the prior gives.
            unsure += fit.noise * float((total.imbalance[fit] ** 2 / fit.ridge).sum())
            if fit.link == "logit":  # as in Wilson's interval, for an arm with no events
                unsure += float(weights @ weights) ** 2 / 2
            exposure += float(np.linalg.norm(left) * np.linalg.norm(weights))
            freedom = min(freedom, fit.freedom)
        if (batches := self._batches()) is not None:
            influence = np.bincount(batches, influence).astype(float)
            freedom = min(freedom, max(len(influence) - 1.0, 1.0))
            influence *= np.sqrt(len(influence) / max(len(influence) - 1, 1))
        variance = influence @ influence + unsure
        if self.units is not None and self.study.lags:  # Nickell's bias is itself estimated
            variance /= max(0.25, 1 - (self.units.max() + 1) / len(self.units))
        # Satterthwaite's: where few rows make up the variance, it is itself unsure.
        squares = (influence / (np.sqrt(variance) + 1e-300)) ** 2
        freedom = min(freedom, max(2.0, 2 / (squares.var() * len(squares) + 1e-300)))
        return float(np.sqrt(variance)), freedom, float(exposure)

    def _batches(self) -> Ints | None:
        """Sets of rows whose influences are independent: units, or stretches of time."""
        units, steps = self.data.units, self.data.steps
        if units is None:
            return None
        units = np.unique(units[self.rows], return_inverse=True)[1]
        if units.max() + 1 >= _ENOUGH_UNITS:
            return units
        if not self.study.lags or steps is None:
            return None
        stretch = steps[self.rows] // int(len(units) ** (1 / 3) + 2 * self.study.lags)
        return np.unique(np.c_[units, stretch], axis=0, return_inverse=True)[1]
