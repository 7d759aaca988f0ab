"""The marginal likelihood by annealed importance sampling, in both directions.

Runs from the prior give too little in expectation (Neal 2001) and runs from the posterior
too much (Grosse, Ghahramani and Adams 2015). Bennett's (1976) ratio joins them, and a gap
between them shows as error, which runs in one direction would hide.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logsumexp, ndtr, ndtri

from irm.arrays import Floats
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.likelihoods.table import from_coordinates
from irm.blockmodel.sampler.general.kernels.hyperparameters import log_likelihood, prior_of
from irm.blockmodel.sampler.general.partition import Partition
from irm.blockmodel.sampler.general.sampler import BlockSampler
from irm.compiled.slicing import CUT_OFF
from irm.probability.restaurant import ALPHA_PRIOR, sample_partition

RUNS = 8
_WORK = 2 * 10**6


def default_steps(layout: Layout) -> int:
    return min(1000, max(50, _WORK // (layout.cells + 10 * layout.nodes)))


@dataclass(frozen=True)
class Annealer:
    layout: Layout
    steps: int

    def __call__(self, forward: bool, rng: np.random.Generator, pause: Callable[[], None]) -> float:
        """One run's estimate of the log marginal likelihood."""
        powers = self._inverse_temperatures()
        if forward:
            partition = _from_prior(self.layout, rng)
        else:
            sampler = BlockSampler(self.layout)
            walker, powers = sampler.start(rng, pause), powers[::-1]
            for _ in range(self.steps // 5):
                sampler.sweep(walker, rng, pause)
            partition = walker.partition
        log_weight = 0.0
        for before, after in zip(powers[:-1], powers[1:], strict=True):
            log_weight -= log_likelihood(partition.state, partition.work, before)
            log_weight += log_likelihood(partition.state, partition.work, after)
            partition.gibbs_everywhere(rng, pause)
            for d, nodes in enumerate(self.layout.sizes):
                singles = min(nodes, 50) + 1
                partition.open_close(d, singles, 1 / singles, rng)
                partition.split_merge(d, 10, 0.2, rng)
            partition.update_hyperparameters(rng)
        return (log_weight if forward else -log_weight) + self.layout.constant

    def _inverse_temperatures(self) -> list[float]:
        """Geometric while the hyperparameters settle, and evenly spaced while the classes form."""
        rise = np.linspace(0.0, 1.0, self.steps + 1)
        span = math.log(100.0 * (self.layout.cells + self.layout.nodes) * self.layout.nodes)
        powers = np.append(0.0, np.exp(np.linspace(-span, 0.0, 4000)))
        progress = 0.15 * np.linspace(0.0, 1.0, len(powers)) + 0.85 * np.sqrt(powers)
        return np.interp(rise, progress, powers).tolist()


def _from_prior(layout: Layout, rng: np.random.Generator) -> Partition:
    def coordinate(prior: tuple[float, float]) -> float:
        return prior[0] + prior[1] * float(ndtri(rng.uniform(ndtr(-CUT_OFF), ndtr(CUT_OFF))))

    partition = Partition(layout, np.zeros(layout.nodes))
    for term in partition.state.terms:
        if term["infer"]:
            point = [coordinate(prior_of(term, w)) for w in range(2)]
            term["a"], term["b"] = from_coordinates(term["kind"], *point)
    classes = []
    for domain in partition.state.domains:
        if domain["infer"]:
            domain["alpha"] = math.exp(coordinate(ALPHA_PRIOR))
        nodes = int(domain["stop_node"] - domain["first_node"])
        classes.append(sample_partition(nodes, domain["alpha"], rng))
    partition.assign(np.concatenate(classes))
    return partition


def join_runs(forward: Floats, reverse: Floats) -> tuple[float, float]:
    """The estimate and its standard error."""

    def imbalance(estimate: float) -> float:
        rises, falls = (-np.logaddexp(0, x) for x in (estimate - forward, reverse - estimate))
        return float(logsumexp(rises) - logsumexp(falls))

    every = np.concatenate([forward, reverse])
    estimate = brentq(imbalance, every.min() - 1, every.max() + 1)
    overlap = float((expit(every - estimate) * expit(estimate - every)).sum())
    bennett = math.sqrt(max(0.0, 1 / max(overlap, 1e-300) - 4 / len(every)))
    # Without overlap Bennett's variance explodes, but the truth still lies between the two.
    bracket = math.hypot((reverse.mean() - forward.mean()) / 2, every.std() / 2)
    return float(estimate), min(bennett, bracket)
