"""The priors on alpha, the Beta prior and the noise, and their moves.

The first two are those of the block model: normal on a coordinate, cut off at four deviations.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from irm.arrays import Floats
from irm.compiled.jit import helper
from irm.compiled.random import accept, log_gamma_draw
from irm.following.state import ALPHA, NOISE, A, B, Particle, Tests, block_of

CUT_OFF = 4.0
#: Mean and deviation of log alpha, log(a / b) and log(ab / (a + b)).
LOG_ALPHA = (0.0, 1.5)
LOG_ODDS = (0.0, 5.0)
LOG_STRENGTH = (-0.5, 1.5)
#: The noise is Beta(1, this), cut off at one half.
RELIABILITY = 9.0


@dataclass(frozen=True)
class Assumptions:
    """A setting that is None is inferred."""

    alpha: float | None = None
    beta: tuple[float, float] | None = None
    noise: float | None = 0.0
    directed: bool = True


def noise_quantile(share: Floats) -> Floats:
    return np.asarray(1 - (1 - share * (1 - 0.5**RELIABILITY)) ** (1 / RELIABILITY))


def draw_settings(assumed: Assumptions, count: int, rng: np.random.Generator) -> Floats:
    """A Latin hypercube of the prior."""

    def shares() -> Floats:
        return (rng.permutation(count) + 0.5) / count

    def positive(prior: tuple[float, float]) -> Floats:
        z = ndtri(ndtr(-CUT_OFF) + shares() * (1 - 2 * ndtr(-CUT_OFF)))
        return np.asarray(np.exp(prior[0] + prior[1] * z))

    settings, odds, strength = np.empty((count, 4)), positive(LOG_ODDS), positive(LOG_STRENGTH)
    settings[:, ALPHA] = assumed.alpha or positive(LOG_ALPHA)
    settings[:, A], settings[:, B] = assumed.beta or (
        strength * (1 + odds),
        strength * (1 + 1 / odds),
    )
    settings[:, NOISE] = noise_quantile(shares()) if assumed.noise is None else assumed.noise
    return settings


@helper
def _log_prior(x: float, prior: tuple[float, float]) -> float:
    z = (x - prior[0]) / prior[1]
    return -0.5 * z * z if abs(z) <= CUT_OFF else -math.inf


@helper
def _log_rising(start: float, steps: float) -> float:
    if steps > 12:
        return math.lgamma(start + steps) - math.lgamma(start)
    product = 1.0
    for step in range(int(steps)):
        product *= start + step
    return math.log(product) if steps else 0.0


@helper
def _step(rng: np.random.Generator) -> float:
    """Of any length, since posteriors range from the prior to a narrow peak."""
    return (rng.random() - 0.5) * (1.0 + 8.0 * rng.random())


@helper
def move_alpha(w: Particle, rng: np.random.Generator) -> None:
    classes, x, density = 0, math.log(w.settings[ALPHA]), -math.inf
    for slot in range(w.top[0]):
        classes += w.sizes[slot] > 0
    for attempt in range(3):
        tried = x + _step(rng) if attempt else x
        found = _log_prior(tried, LOG_ALPHA) + classes * tried
        found -= _log_rising(math.exp(tried), float(len(w.classes)))
        if accept(found - density, rng):
            x, density = tried, found
    w.settings[ALPHA] = math.exp(x)


@helper
def _log_blocks(t: Tests, w: Particle, a: float, b: float) -> float:
    total = 0.0
    for first in range(w.top[0]):
        for second in range(0 if t.directed else first, w.top[0]):
            block = block_of(t, w, first, second)
            unlinked, linked = w.counts[block, 0], w.counts[block, 1]
            if unlinked + linked:
                total += _log_rising(a, linked) + _log_rising(b, unlinked)
                total -= _log_rising(a + b, unlinked + linked)
    return total


@helper
def move_beta(t: Tests, w: Particle, rng: np.random.Generator) -> None:
    a, b, density = w.settings[A], w.settings[B], -math.inf
    odds, strength = math.log(a / b), math.log(a * b / (a + b))
    for attempt in range(4):
        x = odds + _step(rng) if attempt == 2 else odds
        y = strength + _step(rng) if attempt % 2 else strength
        a, b = math.exp(y) * (1 + math.exp(x)), math.exp(y) * (1 + math.exp(-x))
        found = _log_prior(x, LOG_ODDS) + _log_prior(y, LOG_STRENGTH) + _log_blocks(t, w, a, b)
        if accept(found - density, rng):
            odds, strength, density = x, y, found
            w.settings[A], w.settings[B] = a, b


@helper
def move_noise(t: Tests, w: Particle, rng: np.random.Generator) -> None:
    right, wrong = RELIABILITY, 1.0
    for pair in range(len(w.links)):
        right += t.results[pair, w.links[pair]]
        wrong += t.results[pair, 1 - w.links[pair]]
    log_odds = log_gamma_draw(wrong, rng) - log_gamma_draw(right, rng)
    if log_odds < 0:
        w.settings[NOISE] = 1 / (1 + math.exp(-log_odds))
