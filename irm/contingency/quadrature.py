"""Integrals over background and strength by tanh-sinh quadrature (Takahasi and Mori 1974).

The rule crowds its nodes at the ends of an interval. Cutting each range at its peaks lets one
rule cope with both the narrow peak of a million trials and the poles of a Beta prior below 1.

A number p in (0, 1) is held as the pair (log p, log(1 - p)), so neither end loses precision.
The inner variable v is the background under noisy-OR, and background / (1 - strength) under
the linear form. Under both, P(effect | cause) = strength + (1 - strength) v.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logsumexp

from irm.arrays import Floats, Ints
from irm.contingency.model import SupportModel

Logs = tuple[Floats, Floats]

_TOLERANCE = 2e-7
_FINEST_LEVEL = 9
_POINTS_AT_ONCE = 2**17


def _logs(logit: Floats) -> Logs:
    return log_expit(logit), log_expit(-logit)


def _rule(cuts: list[Floats], step: float, reach: float) -> tuple[Logs, Floats]:
    """Nodes and log weights on (0, 1), cut at these rising logits, along a new last axis."""
    t = step * np.arange(-np.ceil(reach / step), np.ceil(reach / step) + 1)
    done, left = _logs(np.pi * np.sinh(t))
    weight = np.log(step * np.pi * np.cosh(t)) + done + left
    edges = [np.full_like(cuts[0], -np.inf), *cuts, np.full_like(cuts[0], np.inf)]
    pieces = []
    for low, high in zip(edges, edges[1:], strict=False):
        below, above = log_expit(low)[..., None], log_expit(-high)[..., None]
        width = (log_expit(high) + log_expit(-low) + np.log(-np.expm1(low - high)))[..., None]
        node = np.logaddexp(below, width + done), np.logaddexp(above, width + left)
        pieces.append((*node, width + weight))
    value, complement, weights = np.concatenate(pieces, axis=-1)
    return (value, complement), weights


class _Integrand:
    """Likelihood times the unnormalised priors, for a generative cause."""

    def __init__(self, cells: Ints, model: SupportModel) -> None:
        self.linear = model.linear
        self.a, self.b, c, d = cells.tolist()
        self.on, self.off = model.background_prior[0] + c, model.background_prior[1] + d
        self.strong, self.weak = model.strength_prior
        # Far enough that the slowest tail, p ** shape, has fallen below e ** -25.
        slowest = min(1.0, self.on, self.off, self.strong, self.weak)
        self.reach = float(np.arcsinh(max(45, 25 / slowest) / np.pi))
        self.cuts = self._cuts()

    def _log_value(self, w: Logs, v: Logs) -> Floats:
        value = (self.strong - 1) * w[0] + (self.weak - 1 + self.b) * w[1]
        value = value + (self.on - 1) * v[0] + self.b * v[1]
        value += self.a * np.logaddexp(w[0], w[1] + v[0])
        if self.linear:
            return value + self.on * w[1] + (self.off - 1) * np.logaddexp(w[0], w[1] + v[1])
        return value + (self.off - 1) * v[1]

    def _inner_peak(self, w: Logs) -> Floats:
        """The logit of v at which the density of that logit is highest, by bisection."""
        strength, rest = np.exp(w)
        logit = np.zeros_like(strength)
        for width in 16 * 0.5 ** np.arange(24):
            v = 1 / (1 + np.exp(-logit))
            silent = rest * (1 - v)
            share = silent / (strength + silent) if self.linear else 1.0
            slope = self.on * (1 - v) + self.a * v * silent / (strength + rest * v)
            logit += width * np.sign(slope - (self.b + 1 + (self.off - 1) * share) * v)
        return logit

    def _cuts(self) -> list[Floats]:
        """The logits of the strength at its peak, and where a ridge can meet an edge."""
        peak = 0.0
        for width in 24 / 16.0 ** np.arange(5):
            logits = peak + np.linspace(-width, width, 33)
            w = _logs(logits)
            v = _logs(self._inner_peak(w))
            peak = logits[(self._log_value(w, v) + sum(w) + sum(v)).argmax()]
        cuts = [peak, np.log((self.a + self.strong) / (self.b + self.weak))]
        if self.linear:
            cuts.append(np.log((self.off + self.strong) / (self.on + self.weak)))
        return [np.array(cut) for cut in np.unique(np.round(cuts, 6))]

    def over_strength(self, level: int) -> tuple[Logs, Floats, Floats]:
        """Nodes of the strength, their log weights, and the log integral over v at each."""
        step = 0.5**level
        w, weights = _rule(self.cuts, step, self.reach)
        peaks = self._inner_peak(w)
        blocks = 1 + int(len(peaks) * 4 * self.reach / step) // _POINTS_AT_ONCE
        inner = []
        for block in np.array_split(np.arange(len(peaks)), blocks):
            v, v_weights = _rule([peaks[block]], step, self.reach)
            values = self._log_value((w[0][block, None], w[1][block, None]), v)
            inner.append(logsumexp(values + v_weights, axis=1))
        return w, weights, np.concatenate(inner)


def log_marginal(cells: Ints, model: SupportModel) -> float:
    """For a generative cause, up to the priors' constant. The step halves until it settles."""
    integrand, earlier = _Integrand(cells, model), np.inf
    for level in range(3, _FINEST_LEVEL + 1):
        _, weights, inner = integrand.over_strength(level)
        total = float(logsumexp(weights + inner))
        if abs(total - earlier) < _TOLERANCE:
            return total
        earlier = total
    raise ArithmeticError(f"The integral for {cells.tolist()} under {model} did not settle.")


@dataclass(frozen=True, eq=False)
class StrengthPosterior:
    """The posterior over the cause's strength, given that the link exists."""

    #: Rising points in (0, 1), closer together where the density changes fast.
    points: Floats
    density: Floats
    cumulative: Floats
    mean: float

    def quantile(self, probability: float) -> float:
        return float(np.interp(probability, self.cumulative, self.points))

    def interval(self, mass: float = 0.95) -> tuple[float, float]:
        return self.quantile((1 - mass) / 2), self.quantile((1 + mass) / 2)

    def __repr__(self) -> str:
        return "mean {:.4g}, 95% interval {:.3g} to {:.3g}".format(self.mean, *self.interval())


def strength_posterior(cells: Ints, model: SupportModel) -> StrengthPosterior:
    model, cells = model.as_generative(cells)
    w, weights, inner = _Integrand(cells, model).over_strength(level=6)
    log_density = inner - logsumexp(weights + inner)
    mass, points = np.exp(weights + log_density), np.exp(w[0])
    density = np.exp(np.minimum(log_density, 700))
    return StrengthPosterior(points, density, mass.cumsum() - mass / 2, float(mass @ points))
