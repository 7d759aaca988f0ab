"""Runs chains in rounds until they agree, reach their cap, or are interrupted."""

from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.chains.acceptance import Tally
from irm.chains.chain import Chain, Draw, Sampler, advance
from irm.chains.diagnostics import Diagnostics
from irm.chains.schedule import Schedule, kept_sweeps, next_check
from irm.chains.workers import Pause, Pool, Workers, progress_bar
from irm.errors import InputError
from irm.remarks import remark

MAX_CHAINS = 1024
_SECONDS_TO_WIND_DOWN = 1.5
_whole_only = ContextVar("whole_only", default=False)


@contextmanager
def whole_runs_only() -> Iterator[None]:
    """Ctrl-C propagates: what is made from many runs could not show that one was cut short."""
    token = _whole_only.set(True)
    try:
        yield
    finally:
        _whole_only.reset(token)


@dataclass(frozen=True)
class Run:
    chains: list[Chain]
    monitored: tuple[str, ...]
    interrupted: bool = False

    @property
    def draws(self) -> list[Draw]:
        """The kept draws of all chains."""
        return [draw for chain in self.chains for draw in chain.draws.values()]

    def trace(self, name: str) -> Floats:
        """One row for each chain that has draws, cut to the shortest."""
        rows = [[draw[name] for draw in chain.draws.values()] for chain in self.chains]
        shortest = min(len(row) for row in rows if row)
        return np.array([row[-shortest:] for row in rows if row], dtype=np.float64)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        sweeps = min(chain.sweeps for chain in self.chains if chain.draws)
        traces = {name: self.trace(name) for name in self.monitored}
        return Diagnostics.of(traces, sweeps, self.interrupted)

    @property
    def acceptance(self) -> dict[str, dict[str, Any]]:
        """By move, over all chains and sweeps."""
        return Tally(chain.snapshot or {} for chain in self.chains).rates()

    @property
    def cpu_seconds(self) -> dict[str, float]:
        """Summed over workers."""
        return {
            "compile": sum(chain.compile_seconds for chain in self.chains),
            "fit": sum(chain.fit_seconds for chain in self.chains),
        }


def run_chains(
    sampler: Sampler | tuple[Sampler, ...],
    schedule: Schedule,
    seed: int,
    chains: int | Sequence[Chain] = 4,
    workers: Workers | None = None,
    checkpoint: Callable[[Sequence[Chain]], None] | None = None,
    after: int = 0,
) -> Run:
    """Run so many new chains, or go on with earlier ones.

    Several samplers, which may differ only in how they start, take the chains in turn.
    The schedule's `draws` and `max_sweeps` count from sweep `after`. `checkpoint` is
    offered the chains after each task. Ctrl-C returns the draws so far, and propagates
    only when there are none.
    """
    current = new_chains(chains, seed, schedule) if isinstance(chains, int) else list(chains)
    samplers = sampler if isinstance(sampler, tuple) else (sampler,)
    with (workers or Workers()).open() as pool:
        rounds = _Rounds(pool, samplers, current, schedule.segment, checkpoint)
        try:
            for target, keep in _stages(schedule, after, current):
                rounds.reach(target, keep)
                if schedule.draws is None:
                    current[:] = [_keep_only(chain, keep) for chain in current]
                run = Run(list(current), samplers[0].monitored)
                if schedule.draws is not None or _is_enough(run, schedule, target - after):
                    break
        except KeyboardInterrupt:
            rounds.wind_down()
            if _whole_only.get() or not any(chain.draws for chain in current):
                raise
            remark("Sampling has stopped. Summing up the draws so far.")
            run = Run(current, samplers[0].monitored, interrupted=True)
        finally:
            rounds.pause.stop.set()
            rounds.bar.close()
    return run


def new_chains(count: int, seed: int, schedule: Schedule) -> list[Chain]:
    if not 1 <= count <= MAX_CHAINS:
        raise InputError(f"chains must be between 1 and {MAX_CHAINS}, not {count}.")
    return [
        Chain(dict(np.random.PCG64(stream).state), -schedule.warmup)
        for stream in np.random.SeedSequence(seed).spawn(count)
    ]


def _stages(schedule: Schedule, after: int, chains: list[Chain]) -> Iterator[tuple[int, range]]:
    """Each sweep count at which to check, with the sweeps to keep on the way."""
    if schedule.draws is not None:
        yield after + schedule.draws, range(1, after + schedule.draws + 1)
        return
    target = max(after, max(chain.sweeps for chain in chains) - 1)
    cap = schedule.max_sweeps
    while True:
        target = next_check(target) if callable(cap) else min(after + cap, next_check(target))
        yield target, kept_sweeps(target)


def _is_enough(run: Run, schedule: Schedule, sweeps: int) -> bool:
    cap = schedule.max_sweeps
    converged = run.diagnostics.converged and schedule.agrees(run)
    return converged or sweeps >= (cap(run) if callable(cap) else cap)


def _keep_only(chain: Chain, keep: range) -> Chain:
    return replace(chain, draws={s: draw for s, draw in chain.draws.items() if s in keep})


class _Rounds:
    """Hands chains to workers one segment at a time, so that all advance together."""

    def __init__(
        self,
        pool: Pool,
        samplers: Sequence[Sampler],
        chains: list[Chain],
        segment: int,
        checkpoint: Callable[[Sequence[Chain]], None] | None,
    ) -> None:
        self.executor = pool.executor
        self.samplers = [pool.share(sampler) for sampler in samplers]
        self.chains = chains
        self.segment = segment
        self.checkpoint = checkpoint
        self.pause = Pause()
        self.running: dict[Future[Chain], int] = {}
        self.bar = progress_bar(0, "sampling", "sweep")

    def reach(self, target: int, keep: Container[int]) -> None:
        self.bar.total = self.bar.n + sum(max(0, target - chain.sweeps) for chain in self.chains)
        for number in range(len(self.chains)):
            self._submit(number, target, keep)
        while self.running:
            finished, _ = wait(self.running, timeout=0.5, return_when=FIRST_COMPLETED)
            self.bar.update(0)
            for future in finished:
                self._submit(self._collect(future), target, keep)
            if finished and self.checkpoint is not None:
                self.checkpoint(self.chains)

    def wind_down(self) -> None:
        self.pause.stop.set()
        finished, late = wait(self.running, timeout=_SECONDS_TO_WIND_DOWN)
        for future in late:
            future.cancel()
        for future in finished:
            if not future.cancelled() and future.exception() is None:
                self._collect(future)

    def _submit(self, number: int, target: int, keep: Container[int]) -> None:
        chain = self.chains[number]
        if chain.sweeps < target:
            until = min(target, (chain.sweeps // self.segment + 1) * self.segment)
            sampler, bare = self.samplers[number % len(self.samplers)], replace(chain, draws={})
            future = self.executor.submit(advance, sampler, bare, until, keep, self.pause)
            self.running[future] = number

    def _collect(self, future: Future[Chain]) -> int:
        number = self.running.pop(future)
        before, after = self.chains[number], future.result()
        self.chains[number] = replace(after, draws=before.draws | after.draws)
        self.bar.update(after.sweeps - before.sweeps)
        return number
