"""The marginal likelihood of one small network under fixed priors, by sequential Monte Carlo."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp

from irm.arrays import Floats, Ints
from irm.blockmodel.model.terms import Model, Term
from irm.blockmodel.selection.evidence.particles import sum_partitions

MOST_NODES = 24
RUNS = 8
PARTICLES = 5000


def fits_particles(terms: list[Term], model: Model, nodes: int) -> bool:
    one_network = all(term.relation == 0 for term in terms) and terms[0].domains == (0, 0)
    fixed = model.alpha is not None and model.beta is not None
    return fixed and one_network and nodes <= MOST_NODES


@dataclass(frozen=True)
class ParticleFilter:
    cells: Ints
    directed: bool
    alpha: float
    tables: Floats

    @classmethod
    def of(cls, terms: list[Term], model: Model, nodes: int) -> "ParticleFilter":
        assert model.alpha is not None and model.beta is not None
        cells = np.zeros((nodes, nodes, 2), np.int64)
        for term in terms:
            own = np.zeros_like(cells)
            for masks, copies in term.layers:
                own[:, :, 1] += (
                    copies * np.outer(masks[0], masks[0]) * (np.eye(nodes) == term.is_self_link)
                )
            if term.symmetric:
                own[np.tril_indices(nodes)] = 0
            for listed, s, sign in ((term.cells, 0, 1), (term.missing, 1, -1), (term.listed, 1, 1)):
                np.add.at(own[:, :, s], (listed[:, 0], listed[:, -1]), sign)
            cells += own + own.transpose(1, 0, 2) * term.symmetric
        starts = np.array([*model.beta, sum(model.beta)], dtype=np.float64)
        tables = gammaln(starts[:, None] + np.arange(cells[:, :, 1].sum() + 1))
        return cls(cells, not terms[0].symmetric, float(model.alpha), tables)

    def __call__(
        self, particles: int, rng: np.random.Generator, pause: Callable[[], None]
    ) -> tuple[float, bool]:
        """Each run takes the nodes in an order of its own, so that a bad order shows as error."""
        pause()
        order = rng.permutation(len(self.cells))
        cells = np.ascontiguousarray(self.cells[order][:, order])
        uniforms = rng.random(len(cells))
        return sum_partitions(cells, self.directed, self.alpha, self.tables, particles, uniforms)


def join_runs(runs: list[tuple[float, bool]]) -> tuple[float, float]:
    """The log of their mean, and its standard error."""
    logs = np.array([log for log, _ in runs])
    if runs[0][1]:
        return float(logs[0]), 0.0
    mean = float(logsumexp(logs)) - math.log(len(logs))
    return mean, float(np.exp(logs - mean).std(ddof=1) / math.sqrt(len(logs)))
