"""The priors on alpha, the Beta prior and the noise, and their moves.

The first two are those of the block model.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from irm.arrays import Floats
from irm.compiled.jit import helper
from irm.compiled.random import accept, log_gamma_draw
from irm.compiled.slicing import CUT_OFF, log_normal_prior
from irm.following.state import ALPHA, NOISE, A, B, Particle, Tests, block_of
from irm.probability.beta_binomial import (
    ODDS_PRIOR,
    STRENGTH_PRIOR,
    from_coordinates,
    log_block,
    to_coordinates,
)
from irm.probability.restaurant import ALPHA_PRIOR, alpha_density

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

    settings, odds, strength = np.empty((count, 4)), positive(ODDS_PRIOR), positive(STRENGTH_PRIOR)
    settings[:, ALPHA] = assumed.alpha or positive(ALPHA_PRIOR)
    settings[:, A], settings[:, B] = assumed.beta or (
        strength * (1 + odds),
        strength * (1 + 1 / odds),
    )
    settings[:, NOISE] = noise_quantile(shares()) if assumed.noise is None else assumed.noise
    return settings


@helper
def _step(rng: np.random.Generator) -> float:
    """A random-walk step of random scale, since the posterior may be wide or narrow."""
    return (rng.random() - 0.5) * (1.0 + 8.0 * rng.random())


@helper
def move_alpha(particle: Particle, rng: np.random.Generator) -> None:
    classes, x, density = 0, math.log(particle.settings[ALPHA]), -math.inf
    for slot in range(particle.top[0]):
        classes += particle.sizes[slot] > 0
    for attempt in range(3):
        tried = x + _step(rng) if attempt else x
        found = alpha_density(tried, len(particle.classes), classes)
        if accept(found - density, rng):
            x, density = tried, found
    particle.settings[ALPHA] = math.exp(x)


@helper
def _log_blocks(tests: Tests, particle: Particle, a: float, b: float) -> float:
    total = 0.0
    for first in range(particle.top[0]):
        for second in range(0 if tests.directed else first, particle.top[0]):
            block = block_of(tests, particle, first, second)
            unlinked, linked = particle.counts[block, 0], particle.counts[block, 1]
            if unlinked + linked:
                total += log_block(particle.memo, a, b, linked, unlinked)
    return total


@helper
def move_beta(tests: Tests, particle: Particle, rng: np.random.Generator) -> None:
    a, b, density = particle.settings[A], particle.settings[B], -math.inf
    odds, strength = to_coordinates(a, b)
    for attempt in range(4):
        x = odds + _step(rng) if attempt == 2 else odds
        y = strength + _step(rng) if attempt % 2 else strength
        a, b = from_coordinates(x, y)
        found = log_normal_prior(x, ODDS_PRIOR) + log_normal_prior(y, STRENGTH_PRIOR)
        found += _log_blocks(tests, particle, a, b)
        if accept(found - density, rng):
            odds, strength, density = x, y, found
            particle.settings[A], particle.settings[B] = a, b


@helper
def move_noise(tests: Tests, particle: Particle, rng: np.random.Generator) -> None:
    right, wrong = RELIABILITY, 1.0
    for pair in range(len(particle.links)):
        right += tests.results[pair, particle.links[pair]]
        wrong += tests.results[pair, 1 - particle.links[pair]]
    log_odds = log_gamma_draw(wrong, rng) - log_gamma_draw(right, rng)
    if log_odds < 0:
        particle.settings[NOISE] = 1 / (1 + math.exp(-log_odds))
