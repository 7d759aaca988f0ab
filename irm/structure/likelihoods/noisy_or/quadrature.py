"""One family's evidence with its parameters integrated out, for the enumeration."""

from itertools import compress, product

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

from irm.arrays import Floats, Ints
from irm.structure.likelihoods.noisy_or.score import SHAPES
from irm.structure.priors.graph_prior import doublings

_QUADRATURE_POINTS = 40


def integrate(counts: Ints) -> Floats:
    """Gauss-Legendre. The integrand is a polynomial, so up to 47 rows this is exact."""
    parents, grids = len(counts).bit_length() - 1, [doublings(b) for b in SHAPES]
    rules = []
    for a_values, b_values in [grids[:2], *[grids[2:4]] * parents]:
        degree = counts.sum() + a_values[-1] + b_values[-1] - 2
        points, weights = np.polynomial.legendre.leggauss(
            min(_QUADRATURE_POINTS, int(degree) // 2 + 1)
        )
        x, (a, b) = (points[:, None] + 1) / 2, np.array(list(product(a_values, b_values))).T
        density = np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - betaln(a, b))
        rules.append((1 - x[:, 0], density * weights[:, None] / 2))
    background, *failures = np.meshgrid(*(rule[0] for rule in rules), indexing="ij", sparse=True)
    evidence, odds = np.full(1, -np.inf), grids[4]
    for prevents in product((False, True), repeat=parents):
        likelihood = np.zeros(1)
        for causes, (absent, present) in zip(product((0, 1), repeat=parents), counts, strict=True):
            silent, unblocked = background, np.ones(1)
            for failure, blocks in compress(zip(failures, prevents, strict=True), causes):
                if blocks:
                    unblocked = unblocked * failure
                else:
                    silent = silent * failure
            chance = (1 - silent) * unblocked
            likelihood = likelihood + (xlogy(present, chance) + xlog1py(absent, -chance))
        top = likelihood.max()
        mass = np.tensordot(rules[0][1], np.exp(likelihood - top), (0, 0))[..., None]
        mass = mass * np.ones(len(grids[2]) * len(grids[3]))
        for _, weights in rules[1:]:
            mass = (mass * weights).sum(axis=-2)
        signs = sum(prevents) * np.log(odds) - parents * np.log1p(odds)
        evidence = np.logaddexp(evidence, top + np.log(mass).reshape(-1, 1) + signs)
    return evidence.ravel()
