"""Compiling on all cores. Numba compiles one function at a time, so this takes processes.

They run `irm.rehearsals`, and hand their work over through the cache. They never import the
user's script, and a run gives the same result whether or not they start.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numba
from filelock import FileLock

from irm.chains import Workers
from irm.chains.workers import progress_bar
from irm.compiled.cache import cache_root
from irm.compiled.jit import on_cache_miss

#: The name of a function in `irm.rehearsals`, and its keywords.
Rehearsal = tuple[str, dict[str, Any]]
#: Each takes about 300 MB, and a job has too few large kernels to occupy more.
_MOST_PROCESSES = 6


def _processes(jobs: int | None) -> int:
    """Numba's count is of the cores that this process may use, or else `NUMBA_NUM_THREADS`."""
    return min(jobs or numba.config.NUMBA_NUM_THREADS, _MOST_PROCESSES)  # type: ignore[attr-defined]


@contextmanager
def _child(mode: str, rehearsals: Any, stderr: int) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-P", "-m", "irm.rehearsals", mode, json.dumps(rehearsals)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    none = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdin=none, stdout=none, stderr=stderr) as own:
        try:
            yield own
        finally:
            own.kill()


@contextmanager
def compiling_ahead(workers: Workers, *rehearsals: Rehearsal) -> Iterator[None]:
    """If a kernel within is not cached, other processes compile those that should follow it."""
    is_local = workers.executor is None and workers.scheduler is None
    can_start = is_local and sys.executable and not getattr(sys, "frozen", False)
    wanted = _processes(workers.jobs) - 1 if can_start else 0
    children, guard = ExitStack(), threading.Lock()

    def start() -> None:
        nonlocal wanted
        with guard, suppress(OSError, NotImplementedError):
            count, wanted = wanted, 0
            if count:
                # This fails if the cache is unwritable, or another run's processes are at work.
                lock = FileLock(cache_root() / "irm-ahead.lock", thread_local=False)
                children.enter_context(lock.acquire(timeout=0))
            for _ in range(count):
                children.enter_context(_child("ahead", rehearsals, subprocess.DEVNULL))

    on_cache_miss.append(start)
    try:
        yield
    finally:
        on_cache_miss.remove(start)
        with guard:
            wanted = 0
            children.close()


def compile_all(families: list[list[Rehearsal]], jobs: int | None = None) -> None:
    """Run each family of tiny jobs in a process of its own."""

    def run(rehearsals: list[Rehearsal]) -> None:
        with _child("run", rehearsals, subprocess.PIPE) as child:
            _, errors = child.communicate()
        if child.returncode:
            raise RuntimeError(f"Compiling failed:\n{errors.decode(errors='replace')}")

    threads = ThreadPoolExecutor(_processes(jobs))
    try:
        with progress_bar(len(families), "compiling", "sampler") as bar:
            for future in as_completed([threads.submit(run, family) for family in families]):
                future.result()
                bar.update()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
