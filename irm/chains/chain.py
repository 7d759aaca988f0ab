"""What a sampler provides, and one chain's progress as plain data."""

import time
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

import numba
import numpy as np

from irm.compiled.jit import compile_seconds

#: Numbers and numeric arrays, by name.
Draw = dict[str, Any]


class Sampler(Protocol):
    """Data and settings. It is shared by all chains, never changed, and can be pickled.

    `pause` raises when the run is to stop. Call it between kernel calls, about every
    0.1 s of work or sooner, at points where the state is whole.
    """

    @property
    def monitored(self) -> tuple[str, ...]:
        """The statistics on which convergence is judged. None depends on class labels."""

    def start(self, rng: np.random.Generator, pause: Callable[[], None]) -> Any:
        """An independent starting state."""

    def sweep(self, state: Any, rng: np.random.Generator, pause: Callable[[], None]) -> None:
        """Change the state in place, by moves that leave the posterior invariant."""

    def record(self, state: Any) -> Draw:
        """A copy of what is kept of this state."""

    def snapshot(self, state: Any) -> Draw:
        """A copy of all that `restore` needs."""

    def restore(self, snapshot: Draw) -> Any:
        """A state that shares no memory with the snapshot."""


@dataclass(frozen=True)
class Chain:
    """A chain between two tasks."""

    generator: dict[str, Any]
    #: Sweeps done since the warm-up ended; negative within it.
    sweeps: int
    snapshot: Draw | None = None
    #: By sweep number.
    draws: dict[int, Draw] = field(default_factory=dict)
    fit_seconds: float = 0.0
    compile_seconds: float = 0.0


class TypedGenerator(np.random.Generator):
    """Numba otherwise works out a generator's type in Python, at every call of a kernel."""

    _numba_type_ = numba.typeof(np.random.default_rng(0))


class Stopped(Exception):
    """Raised by `pause` inside a worker."""


def advance(
    sampler: Sampler, chain: Chain, until: int, keep: Container[int], pause: Callable[[], None]
) -> Chain:
    """The chain at sweep `until`, with only its new draws.

    It changes no argument, so a task that a lost worker held can simply run again. Every
    task starts from a snapshot, so results do not depend on where it runs.
    """
    began, compiled = time.thread_time(), compile_seconds()
    rng = TypedGenerator(np.random.PCG64())
    rng.bit_generator.state = chain.generator
    state, sweeps, draws = None, chain.sweeps, {}
    with suppress(Stopped):
        pause()
        if chain.snapshot is None:
            state = sampler.start(rng, pause)
        else:
            state = sampler.restore(chain.snapshot)
        while sweeps < until:
            pause()
            sampler.sweep(state, rng, pause)
            sweeps += 1
            if sweeps in keep:
                draws[sweeps] = sampler.record(state)
    if state is None:
        return chain
    snapshot = sampler.snapshot(state)
    compiled = compile_seconds() - compiled
    return Chain(
        dict(rng.bit_generator.state),
        sweeps,
        snapshot,
        draws,
        chain.fit_seconds + time.thread_time() - began - compiled,
        chain.compile_seconds + compiled,
    )
