"""The marginal likelihood from one partition's share of the posterior (Chib 1995).

P(data) = P(data, z) / P(z | data). The first factor is computed. The second is a product
over stages, as in sequential Monte Carlo by multilevel splitting: a chain measures how often
the next nodes fall as z has them, then those nodes are fixed and the chain goes on. Unlike
annealing, it never has to cross the sudden onset of the classes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logsumexp

from irm.blockmodel.model.layout import Layout
from irm.blockmodel.posterior.consensus import consensus
from irm.blockmodel.sampler.general.sampler import BlockSampler, Walker
from irm.blockmodel.selection.evidence.exact import log_joint

RUNS = 8
#: A stage fixes as many nodes as this share of its trial sweeps agree on.
_SHARE = 0.3
_FEWEST_HITS = 10
_BATCHES = 10
#: A variance between runs of up to this is no sign of modes: their own noise is only estimated.
_CHANCE_SPREAD = 1.0
#: Sweeps of one run times their size, and the least and most sweeps of a stage.
_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 5 * 10**7, 60, 600
#: On noise, pinned nodes can draw a chain to hundreds of classes. It gives up at so many times the
#: work of its first sweeps.
_MOST_GROWTH = 20


@dataclass(frozen=True)
class Stages:
    expected: float
    sweeps: int
    #: False when so many nodes are unsure of their class that there are too many stages.
    affordable: bool


def plan_stages(layout: Layout, rng: np.random.Generator, pause: Callable[[], None]) -> Stages:
    sampler = BlockSampler(layout)
    walker = sampler.start(rng, pause)
    draws = [_draw(sampler, walker, rng, pause) for _ in range(80)][20:]
    stages = 1 - np.log(np.maximum(consensus(draws)[1], 0.1)).sum()
    sweeps = int(_WORK / (stages * (walker.size + 2000)))
    affordable = 8 * sweeps >= _FEWEST_SWEEPS or stages <= 5
    return Stages(stages, min(_MOST_SWEEPS, max(_FEWEST_SWEEPS, sweeps)), affordable)


def _draw(
    sampler: BlockSampler, walker: Walker, rng: np.random.Generator, pause: Callable[[], None]
) -> NDArray[np.int32]:
    """Classes numbered by first appearance, so that equal beginnings mean equal partitions."""
    sampler.sweep(walker, rng, pause)
    partition = walker.partition
    classes = partition.state.classes.astype(np.int32)
    for d in range(1, len(partition.counts)):
        classes[partition.nodes_of(d)] += sum(partition.counts[:d])
    return pd.factorize(classes)[0].astype(np.int32)


@dataclass(frozen=True)
class ChibEstimator:
    layout: Layout
    #: Give up after about so many stages' worth of sweeps.
    most_stages: float

    def __call__(
        self, sweeps: int, rng: np.random.Generator, pause: Callable[[], None]
    ) -> tuple[float, float] | None:
        """One run's estimate of the log marginal likelihood, and its Monte Carlo variance."""
        sampler = BlockSampler(self.layout)
        walker = sampler.start(rng, pause)
        domains, fixed, log_share, variance = walker.partition.state.domains, 0, 0.0, 0.0
        for _ in range(max(100, sweeps // 2)):
            sampler.sweep(walker, rng, pause)
        left = self.most_stages * sweeps
        largest = _MOST_GROWTH * (walker.size + 2000) if left < math.inf else math.inf
        while fixed < self.layout.nodes:
            if left < 0 or walker.size > largest:
                return None
            # The goal is chosen from other sweeps than those that measure it.
            trial = [_draw(sampler, walker, rng, pause) for _ in range(sweeps // 2)]
            goal = _likely_beginning(np.array(trial), fixed)
            hits: list[bool] = []
            while len(hits) < 3 * sweeps + 100:
                left -= 1
                hits.append(np.array_equal(_draw(sampler, walker, rng, pause)[: len(goal)], goal))
                if len(hits) >= sweeps and hits[-1] and sum(hits) >= _FEWEST_HITS:
                    break
            else:
                continue  # the chain has left that region: choose again
            share = float(np.mean(hits))
            batches = [batch.mean() for batch in np.array_split(np.array(hits), _BATCHES)]
            relative = float(np.var(batches, ddof=1)) / _BATCHES / share**2
            log_share += math.log(share) + relative / 2  # the logarithm's bias
            variance += relative
            fixed = len(goal)
            domains["first_free"] = np.clip(fixed, domains["first_node"], domains["stop_node"])
        return log_joint(walker.partition) - log_share, variance


def _likely_beginning(draws: NDArray[np.int32], fixed: int) -> NDArray[np.int32]:
    """Follow the majority, node by node, while enough draws still agree."""
    needed = _SHARE * len(draws)
    for node in np.flatnonzero((draws != draws[0]).any(axis=0)):
        agreeing = draws[draws[:, node] == np.bincount(draws[:, node]).argmax()]
        if len(agreeing) < needed and node > fixed:
            return draws[0, :node]
        draws = agreeing
    return draws[0]


def join_runs(runs: list[tuple[float, float]]) -> tuple[float, float]:
    """The estimate and its standard error.

    Runs that differ by more than their own noise sat in different modes, and each saw only
    its own. The best then counts most, and the spread is not averaged away.
    """
    logs, variances = np.transpose(runs)
    spread, noise = float(logs.var(ddof=1)), float(variances.mean())
    estimate = float(logsumexp(logs)) - math.log(len(logs)) - min(spread, noise) / 2
    between_modes = max(0.0, spread - max(noise, _CHANCE_SPREAD))
    return estimate, math.sqrt(max(spread, noise) / len(logs) + between_modes)
