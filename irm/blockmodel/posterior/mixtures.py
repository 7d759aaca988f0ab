"""Means and quantiles of many mixtures at once: one for each block."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from irm.arrays import Floats

#: How far a quantile's tail may be from the one asked for, as a share of it.
_TOLERANCE = 0.002
_MOST_STEPS = 100
#: Logarithms of the least and the greatest number that a quantile can be.
_REACH = 700.0

#: Given an index of blocks, a frozen scipy distribution by component and block.
Components = Callable[[Any], Any]


@dataclass(frozen=True)
class Beta:
    """What is needed here of `scipy.stats.beta`, whose import takes longer than a small fit."""

    a: Floats
    b: Floats

    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    def mean(self) -> Floats:
        return self.a / (self.a + self.b)

    def pdf(self, x: Floats) -> Floats:
        from scipy.special import betaln

        logs = (self.a - 1) * np.log(x) + (self.b - 1) * np.log1p(-x)
        return np.exp(logs - betaln(self.a, self.b))

    def cdf(self, x: Floats) -> Floats:
        from scipy.special import betainc

        return betainc(self.a, self.b, x)

    def ppf(self, level: float) -> Floats:
        from scipy.special import betaincinv

        return betaincinv(self.a, self.b, level)


def quantile(components: Components, weights: Floats, level: float, guess: Floats) -> Floats:
    """By Newton's method on a scale without bounds, bisecting where a step leaves the bracket."""
    from scipy.special import expit, logit, ndtri

    lowest, highest = (np.ravel(end)[0] for end in components(slice(1)).support())

    def value_and_slope(place: Floats, blocks: Any) -> tuple[Floats, Floats]:
        if np.isfinite(highest):
            return expit(place), expit(place) * expit(-place)
        if np.isfinite(lowest):
            return np.exp(place), np.exp(place)
        return guess[blocks] + np.sinh(place), np.cosh(place)

    with np.errstate(all="ignore"):
        bounded = logit(guess) if np.isfinite(highest) else np.log(guess)
        places = np.clip(bounded, -_REACH, _REACH) if np.isfinite(lowest) else np.zeros(len(guess))
        below, above = np.full((2, len(guess)), [[-_REACH], [_REACH]])
        left = np.arange(len(guess))
        for _ in range(_MOST_STEPS):
            share = weights @ components(left).cdf(value_and_slope(places[left], left)[0])
            below[left] = np.where(share < level, places[left], below[left])
            above[left] = np.where(share < level, above[left], places[left])
            missed = np.abs(share - level) > _TOLERANCE * min(level, 1 - level)
            missed &= above[left] - below[left] > 1e-12
            left, score = left[missed], ndtri(share[missed])
            if not len(left):
                break
            place, low, high = places[left], below[left], above[left]
            value, slope = value_and_slope(place, left)
            # Normal scores are nearly linear in the place, even far into a tail.
            density = weights @ components(left).pdf(value) * slope
            step = (ndtri(level) - score) * np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi) / density
            tried = np.clip(place + step, -_REACH, _REACH)
            # Steps that cross most of the bracket could go to and fro for ever.
            usable = (low <= tried) & (tried <= high) & (np.abs(tried - place) < 0.9 * (high - low))
            places[left] = np.where(usable & (tried != place), tried, (low + high) / 2)
        values = value_and_slope(places, slice(None))[0]
    return np.where(np.isfinite(lowest) & (places <= -_REACH), lowest, values)
