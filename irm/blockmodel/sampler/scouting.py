"""On large data, chains from above begin from what those from below found, if those agree.

Searching is most of such a fit's work. No two chains begin alike even so: each from below has a
search of its own, and each from above splits every class of one of them again.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from irm.blockmodel.sampler import efforts
from irm.blockmodel.sampler.job import Job
from irm.chains import Chain, Draw, Workers, map_seeded
from irm.chains.chain import advance


def scout(job: Job, samplers: tuple[Any, ...], chains: list[Chain], workers: Workers) -> None:
    """Start as many of these new chains as can share a search."""
    if job.sorting is not None or job.layout.cells < efforts.LARGE or len(chains) < 4:
        return

    def start(above: int, found: list[Draw | None]) -> list[Any]:
        tasks = list(zip(chains[above::2], found, strict=False))
        chains[above::2] = map_seeded(
            partial(_start, samplers[above]), tasks, 0, workers, "searching"
        )
        return [chain.snapshot for chain in chains[above::2]]

    found = start(0, [job.pilot] + [None] * len(chains))
    if all(_agree(job.layout.sizes, found[0], other) for other in found[1:]):
        start(1, found)


def _start(
    sampler: Any, task: tuple[Chain, Draw | None], _: Any, pause: Callable[[], None]
) -> Chain:
    chain, found = task
    return advance(replace(sampler, found=found), chain, chain.sweeps, (), pause)


def _agree(sizes: list[int], first: Draw, second: Draw) -> bool:
    """Two searches that found one class may both have missed something, and do not count."""
    from scipy.stats.contingency import crosstab

    domains = np.repeat(np.arange(len(sizes)) << 16, sizes)
    shared = crosstab(domains + first["partition"], domains + second["partition"]).count
    strays = sum(sizes) - min(shared.max(axis=axis).sum() for axis in (0, 1))
    return bool(strays < efforts.STRAYS * (sum(sizes) - shared.max()))
