"""CPU seconds by phase, summed over workers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from irm.chains.driver import Run
from irm.compiled.jit import compile_seconds


@dataclass
class CpuClock:
    """Chains time themselves, wherever they run; this adds the work around them."""

    seconds: dict[str, float] = field(
        default_factory=lambda: dict.fromkeys(("read", "compile", "fit", "write"), 0.0)
    )

    @contextmanager
    def phase(self, name: str, all_threads: bool = True) -> Iterator[None]:
        """While chains run, pass `all_threads=False` so that they are not counted twice."""
        now = time.process_time if all_threads else time.thread_time
        began, compiled = now(), compile_seconds(all_threads)
        yield
        compiled = compile_seconds(all_threads) - compiled
        self.seconds["compile"] += compiled
        self.seconds[name] += now() - began - compiled

    def with_chains(self, run: Run) -> dict[str, float]:
        return {name: own + run.cpu_seconds.get(name, 0.0) for name, own in self.seconds.items()}
