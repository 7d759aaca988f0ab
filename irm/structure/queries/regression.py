"""Regression that need not be told its form: splines and interactions, in blocks of columns.

Each block is shrunk as far as its marginal likelihood says, so a linear truth costs little.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.special import expit, logit

from irm.arrays import Floats, Ints
from irm.structure.data.levels import unit_means

Link = Literal["identity", "log", "logit"]
#: So many covariates have their products with each other.
_PAIRED = 10
#: A value that this share of a measure's rows hold, as 0 often is, gets a term of its own.
_MASS = 0.15
#: The degrees of freedom that a treatment's curve keeps even if the data show none, so that the
#: interval allows for a curve too slight to show.
_DOUBT = 0.2
#: Any other block stays only if it explains this many times what noise would. There are many.
_EVIDENCE = 2
#: A row's weight is at most so many times the usual one, or the usual one over this.
_MOST_PRECISION = 5
#: Beyond this, the blocks that were shrunk away are not tried again.
_MANY_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Block:
    columns: Floats
    shrunk: bool = True
    #: It keeps at least so many degrees of freedom.
    floor: float = 0.0


class VariableBasis:
    """One variable as a straight line or indicators, a bend, and the rest of a spline."""

    def __init__(self, values: Floats, categorical: bool) -> None:
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        self._marks, self._spline = levels[np.argsort(-counts, kind="stable")], None
        self._categorical = categorical or len(levels) < 3
        if self._categorical:
            self._marks = self._marks[1:]
        else:
            self._marks = self._marks[
                : int(len(levels) > 10 and counts.max() > _MASS * counts.sum())
            ]
            self._centre, self._spread = np.nanmean(values), np.nanstd(values)
            self._spline = self._fit_spline(
                (values[~np.isnan(values)] - self._centre) / self._spread
            )
        self._has_gaps = bool(np.isnan(values).any())
        raw = self._raw(values)
        self._bend = np.zeros((1, raw[1].shape[1]))
        if self._spline is not None:
            self._bend = np.linalg.lstsq(raw[0], raw[1] - raw[1].mean(axis=0))[0]
            raw[1] = raw[1] - raw[0] @ self._bend
        self._means = [part.mean(axis=0) for part in raw]
        self._scales = [part.std(axis=0).max(initial=0) + 1e-12 for part in raw]
        self.observed = self(values)

    @staticmethod
    def _fit_spline(values: Floats) -> BSpline:
        """Its knots are quantiles. Its columns go from smooth to rough, and are scaled so that a
        ridge on them penalises each change of slope between knots (Eilers and Marx 1996)."""
        values = values.round(9)
        levels, count = np.unique(values), int(np.clip(2 * len(values) ** 0.25, 4, 20))
        shares = np.linspace(0, 1, count + 1)
        knots = (np.quantile(values, shares) + np.quantile(levels, shares)) / 2
        knots = np.r_[[knots[0]] * 3, levels if len(levels) <= count else knots, [knots[-1]] * 3]
        gaps = np.diff(np.convolve(knots[1:-1], np.ones(3) / 3, "valid"))
        slopes = np.diff(np.eye(len(gaps) + 1), axis=0) / gaps[:, None]
        weights = np.linalg.pinv(np.diff(slopes, axis=0) * np.sqrt(gaps[1:] * gaps[:-1])[:, None])
        sample = np.sort(values)[:: max(1, len(values) // 2000)]
        basis = BSpline(knots, np.eye(len(weights)), 3)(sample)
        # The columns are made orthogonal to a line, which B-splines hold exactly.
        line = np.c_[np.ones(len(weights)), knots[0] + np.r_[0, gaps.cumsum()]]
        weights -= line @ np.linalg.lstsq(basis @ line, basis @ weights)[0]
        turn = np.linalg.svd(basis @ weights, full_matrices=False)[2]
        return BSpline(knots, weights @ turn[: len(levels) - 2].T, 3)

    def _raw(self, values: Floats) -> list[Floats]:
        gaps, none = np.isnan(values), np.zeros((len(values), 0))
        marks = (values[:, None] == self._marks).astype(float)
        missing = gaps[:, None].astype(float) if self._has_gaps else none
        if self._spline is None:
            return [marks, none, none, missing]
        line = np.nan_to_num((values - self._centre) / self._spread)
        inside = np.clip(line, *self._spline.t[[0, -1]])
        rest = self._spline(inside)
        if (inside != line).any():
            rest += self._spline(inside, 1) * (line - inside)[:, None]
        return [line[:, None], line[:, None] ** 2, rest, np.c_[marks, missing]]

    def __call__(self, values: Floats) -> list[Floats]:
        """The line, the bend, the rest, and the indicators of a common value and of a gap."""
        raw = self._raw(values)
        if self._spline is not None:
            raw[1] = raw[1] - raw[0] @ self._bend
        return [(r - m) / s for r, m, s in zip(raw, self._means, self._scales, strict=True)]


def _products(one: Floats, other: Floats) -> Floats:
    """Of the first columns of each, which are the commonest states or the smoothest curves."""
    return (one[:, :8, None] * other[:, None, :8]).reshape(len(one), -1)


def covariate_blocks(covariates: Sequence[list[Floats]], sure: Sequence[bool] = ()) -> list[Block]:
    """From the terms of each, the most important first. A `sure` one's line is not shrunk."""
    whole = [terms[0] for terms, is_sure in zip(covariates, sure, strict=False) if is_sure]
    blocks = [Block(p, all(p is not w for w in whole)) for terms in covariates for p in terms]
    pairs = list(combinations(covariates[:_PAIRED], 2))
    few = len(covariates) <= 5
    lines = [_products(one[0][:, :3], other[0][:, :3]) for one, other in pairs]
    blocks += map(Block, lines if few or not lines else [np.hstack(lines)])
    for one, other in pairs if few else ():
        curves = [np.c_[terms[0][:, :3], terms[1], terms[2][:, :2]] for terms in (one, other)]
        if one[1].size or other[1].size:
            blocks.append(Block(_products(*curves)))
    return blocks


def treatment_blocks(
    treatments: Sequence[list[Floats]], covariates: Sequence[list[Floats]]
) -> list[Block]:
    """Each treatment's own curve, and how each other variable changes it."""
    blocks = []
    for place, (line, bend, rest, marks) in enumerate(treatments):
        blocks += [Block(line, shrunk=False), Block(bend, floor=_DOUBT)]
        blocks += [Block(rest, floor=_DOUBT * (rest.shape[1] > 0)), Block(marks)]
        others = [*treatments[:place], *covariates]
        for other in others:
            blocks.append(Block(_products(line, other[0])))
        for other in others[:_PAIRED]:
            blocks.append(Block(_products(line, np.c_[other[1], other[2][:, :3], other[3]])))
            blocks.append(Block(_products(np.c_[bend, rest[:, :2], marks], other[0])))
        pairs = [_products(a[0][:, :2], b[0][:, :2]) for a, b in combinations(others[:4], 2)]
        blocks += [Block(np.hstack([_products(line[:, :3], p) for p in pairs]))] if pairs else []
    return blocks


def columns_of(blocks: Sequence[Block]) -> Floats:
    return np.hstack([block.columns for block in blocks])


class Regression:
    """A fitted one. Rows have `weights`, and with `units` each of those has its own intercept."""

    def __init__(
        self,
        blocks: Sequence[Block],
        response: Floats,
        weights: Floats,
        link: Link = "identity",
        units: Ints | None = None,
    ) -> None:
        blocks = [*blocks, Block(np.ones((len(response), 1)), shrunk=False)]
        self.link, self.response, self._units = link, response, units
        self.design = self._columns = np.vstack([block.columns.T for block in blocks]).T
        #: The columns that are still in play.
        self._live = np.arange(self.design.shape[1])
        self._of = np.repeat(np.arange(len(blocks)), [block.columns.shape[1] for block in blocks])
        self._shrunk = np.array([block.shrunk for block in blocks])
        self._floors = np.array([block.floor for block in blocks])
        self._penalties = np.ones(len(blocks))
        start = (response + response.mean()) / 2
        if link == "logit":
            start = (response + 0.5) / 2
        self.predictor = {"identity": np.asarray, "log": np.log, "logit": logit}[link](start)
        self.refit(weights)

    def mean(self, predictor: Floats) -> Floats:
        if self.link == "log":
            return np.exp(np.minimum(predictor, np.log(self.response.max()) + 2))
        return expit(np.clip(predictor, -25, 25)) if self.link == "logit" else predictor

    def slope(self, predictor: Floats) -> Floats:
        mean = self.mean(predictor)
        return {"identity": np.ones(len(mean)), "log": mean, "logit": mean * (1 - mean)}[self.link]

    @property
    def fitted(self) -> Floats:
        return self.mean(self.predictor)

    def refit(self, weights: Floats) -> None:
        """By iteratively reweighted least squares, with the link's own variance."""
        self.weights = weights = weights / weights.mean()
        vars(self).pop("leverage", None)
        rounds = 1 if self.link == "identity" else 12
        for _ in range(rounds):
            slope, last = self.slope(self.predictor) + 1e-12, self.predictor
            working, self._working = last + (self.response - self.fitted) / slope, weights * slope
            level = working.mean() * (self.link == "identity")
            if self._units is not None:
                both = np.c_[self._columns, working, np.ones(len(working))] * self._working[:, None]
                means = unit_means(both, self._units)
                means = means[:, :-1] / means[:, -1:]
                self.design, level = self._columns - means[:, :-1], means[:, -1]
            root, live = np.sqrt(self._working), self._live
            rooted, aim = self.design[:, live], root * (working - level)
            rooted *= root[:, None]
            square, cross = np.zeros((len(self._of),) * 2), np.zeros(len(self._of))
            square[np.ix_(live, live)], cross[live] = rooted.T @ rooted, aim @ rooted
            kept = self._shrink(square, cross, aim @ aim, 40 if rounds == 1 else 8)
            self.predictor = level + self.design @ self.coefficients
            moved = np.average((self.predictor - last) ** 2, weights=self._working)
            if len(root) > _MANY_ROWS and (moved < 0.05 or rounds == 1):
                self._live = np.flatnonzero(kept[self._of] > 0.01)
            if moved < 1e-3:
                break

    def _shrink(self, square: Floats, cross: Floats, total: float, rounds: int) -> Floats:
        """MacKay's updates of each block's penalty, from the products of columns and response.

        It returns the degrees of freedom that each block keeps.
        """
        rows = len(self.response) - (0 if self._units is None else len(np.unique(self._units)))
        # A logistic slope needs a prior, in case the data separate.
        least = 0.05 if self.link == "logit" else 1e-11 * np.diag(square).max() + 1e-300
        # Few rows cannot afford the variance of a term that is barely there.
        evidence = np.where(self._floors > 0, 1, _EVIDENCE) + 50 / max(rows, 1)
        for _ in range(rounds):
            self.ridge = np.where(self._shrunk, np.maximum(self._penalties, least), least)[self._of]
            self._factor = cho_factor(square + np.diag(self.ridge), check_finite=False)
            self.coefficients = beta = cho_solve(self._factor, cross, check_finite=False)
            used = 1 - self.ridge * np.diag(lapack.dpotri(self._factor[0])[0])
            left = max(total - beta @ (2 * cross - square @ beta), 1e-14 * total, 1e-300)
            self.freedom = max(rows - used.sum(), 1.0)
            self.noise = 1.0 if self.link == "logit" else left / self.freedom
            count = len(self._penalties)
            kept, size = (np.bincount(self._of, part, count) for part in (used, beta**2))
            aim = np.maximum(kept, 1e-9) / (
                size / self.noise / evidence + self._floors / self._penalties + 1e-30
            )
            self._penalties = np.clip(aim, least, 1e6 * np.diag(square).max() + least)
        return kept.astype(float)

    def solve(self, gradient: Floats) -> Floats:
        """The coefficients' posterior covariance over the noise, times the gradient."""
        return cho_solve(self._factor, gradient)

    @cached_property
    def leverage(self) -> Floats:
        live, rows = self._live, self.design[:, self._live]
        inverse = self.solve(np.eye(len(self._of))[:, live])[live]
        own = self._working * np.einsum("ij,ij->i", rows @ inverse, rows)
        if self._units is not None:
            own += self._working / np.bincount(self._units, self._working)[self._units]
        return np.clip(own, 0, 0.95)


def best_regression(
    blocks: list[Block], response: Floats, weights: Floats, units: Ints | None
) -> Regression:
    """Logistic for two states. An amount is multiplicative if that predicts each row better from
    the others. Rows whose noise is larger then count for less."""
    if units is None and set(np.unique(response)) <= {0, 1}:
        return Regression(blocks, response, weights, "logit")
    fit = Regression(blocks, response, weights, "identity", units)
    if len(response) < 100:
        return fit
    if units is None and response.min() >= 0 and response.std() > response.mean() / 3:
        rival = Regression(blocks, response, weights, "log")
        scale = weights / (rival.fitted + response.mean() / 10) ** 1.5
        fit = min(fit, rival, key=lambda f: scale @ ((response - f.fitted) / (1 - f.leverage)) ** 2)
    sizes = np.abs(response - fit.fitted) / np.sqrt(1 - fit.leverage)
    if sizes.any():
        ranks = np.unique((fit.fitted / sizes.mean()).round(6), return_inverse=True)[1].astype(
            float
        )
        curve = list(map(Block, VariableBasis(ranks, False).observed))
        precision = fit.slope(fit.predictor) / Regression(curve, sizes, weights, "log").fitted ** 2
        precision = np.clip(precision / np.median(precision), 1 / _MOST_PRECISION, _MOST_PRECISION)
        if np.log(precision).std() > 0.2:
            fit.refit(weights * precision)
    return fit
