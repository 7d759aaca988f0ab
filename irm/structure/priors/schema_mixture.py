"""Doubt in a learned schema: each thing that it says may be wrong of the systems at hand.

A statement that is wrong gives way to what would hold without it. How often statements are
wrong is inferred, for each kind of statement apart.
"""

from functools import cache

import numpy as np
from scipy.special import betainc, expit

from irm.arrays import Bools, Floats

#: Of its variables' classes; of its arcs, sizes and attributes; of its base rates and strengths.
KINDS = ("classes", "arcs", "rates")
SHARES = np.array([0.002, 0.02, 0.06, 0.12, 0.22, 0.35, 0.5, 0.65, 0.8, 0.92, 0.999])
#: The Beta prior on a share is worth so many statements: most schemas are right or wrong whole.
_WEIGHT = 0.5


@cache
def log_prior(mean: float) -> Floats:
    """Of each of SHARES."""
    bounds = np.r_[0, (SHARES[1:] + SHARES[:-1]) / 2, 1]
    return np.log(np.diff(betainc(_WEIGHT * mean, _WEIGHT * (1 - mean), bounds)) + 1e-300)


def tempered(evidence: Floats, share: float | Floats) -> Floats:
    """A statement's log Bayes factor, once it may be wrong."""
    return np.logaddexp(np.log1p(-share) + evidence, np.log(share))


def draw_share(mean: float, evidence: Floats, rng: np.random.Generator) -> float:
    """Gibbs, given each statement's log Bayes factor against being wrong."""
    weights = log_prior(mean) + tempered(evidence, SHARES[:, None]).sum(axis=1)
    return float(SHARES[np.argmax(weights + rng.gumbel(size=len(SHARES)))])


def draw_trust(share: float, evidence: Floats, rng: np.random.Generator) -> Bools:
    return rng.random(evidence.shape) < expit(evidence + np.log((1 - share) / share))
