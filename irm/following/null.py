"""The null model: each object is a class of its own, so all links share one probability."""

import math

import numpy as np
from scipy.special import expit, softmax

from irm.compiled.slicing import CUT_OFF
from irm.following.settings import RELIABILITY, Assumptions
from irm.probability.beta_binomial import ODDS_PRIOR


class NullModel:
    """Its posterior, on a grid over the link probability (rows) and the noise (columns)."""

    def __init__(self, assumed: Assumptions) -> None:
        if assumed.beta is None:
            points, weights = np.polynomial.legendre.leggauss(200)
            steps = points * np.arcsinh(CUT_OFF * ODDS_PRIOR[1])
            self.chance = expit(ODDS_PRIOR[0] + np.sinh(steps))[:, None]
            rows = np.log(weights * np.cosh(steps)) - (np.sinh(steps) / ODDS_PRIOR[1]) ** 2 / 2
        else:
            self.chance, rows = np.array([[assumed.beta[0] / sum(assumed.beta)]]), np.zeros(1)
        if assumed.noise is None:
            points, weights = np.polynomial.legendre.leggauss(60)
            self.noise = (points + 1) / 4
            columns = np.log(weights) + (RELIABILITY - 1) * np.log1p(-self.noise)
        else:
            self.noise, columns = np.array([assumed.noise]), np.zeros(1)
        self.weights = softmax(rows[:, None] + columns)
        self.log_marginal = 0.0

    def observe(self, dark_before: int, lit_before: int, lit: int) -> None:
        odds, margin = self.noise / (1 - self.noise), lit_before - dark_before
        linked = self.chance * odds ** max(-margin, 0)
        unlinked = (1 - self.chance) * odds ** max(margin, 0)
        agreeing = (linked if lit else unlinked) / (linked + unlinked)
        self.weights *= self.noise + (1 - 2 * self.noise) * agreeing
        self.log_marginal += math.log(self.weights.sum())
        self.weights /= self.weights.sum()
