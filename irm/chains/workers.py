"""Where tasks run: threads, any `concurrent.futures.Executor`, or a dask cluster."""

import os
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from irm.chains.chain import Stopped
from irm.errors import InputError
from irm.remarks import is_quiet

Item = TypeVar("Item")
Result = TypeVar("Result")


def choose_seed(seed: int | None) -> int:
    """The user's seed, or a fresh one to record."""
    if seed is None:
        return secrets.randbelow(2**31)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return int(seed)


def progress_bar(total: int, label: str, unit: str) -> tqdm:
    hidden = True if is_quiet() else None  # None leaves it to whether stderr is a terminal
    return tqdm(total=total, desc=label, unit=unit, leave=False, disable=hidden, delay=0.3)


class Pause:
    """Raises in a worker once `stop` is set. Another process gets a copy that never raises."""

    def __init__(self) -> None:
        self.stop = threading.Event()

    def __call__(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Pause, ()


@dataclass(frozen=True)
class Pool:
    executor: Executor
    #: Turns a large argument of many tasks into something cheap to send.
    share: Callable[[Any], Any] = lambda value: value


@dataclass(frozen=True)
class Workers:
    """`jobs` threads (one per core by default), unless an executor or a scheduler is given."""

    jobs: int | None = None
    executor: Executor | None = None
    #: The address of a dask.distributed scheduler.
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}.")
        if self.executor is not None and self.scheduler is not None:
            raise InputError("Give an executor or a scheduler, not both.")

    @contextmanager
    def open(self) -> Iterator[Pool]:
        if self.executor is not None:
            yield Pool(self.executor)
        elif self.scheduler is not None:
            with _connect(self.scheduler) as client:
                # A task's result, unlike scattered data, is rebuilt when its worker dies.
                yield Pool(
                    client.get_executor(pure=False),
                    lambda value: client.submit(_identity, value, pure=False),
                )
        else:
            # Even one job gets a thread: Ctrl-C can crash a kernel on the main thread.
            threads = ThreadPoolExecutor(self.jobs or os.cpu_count())
            try:
                yield Pool(threads)
            finally:
                threads.shutdown(wait=False, cancel_futures=True)


def _identity(value: Item) -> Item:
    return value


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs dask: install irm with its [cluster] extra.") from error
    try:
        return Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a dask scheduler at {address}: {error}") from error


def map_seeded(
    task: Callable[[Item, np.random.Generator, Callable[[], None]], Result],
    items: Sequence[Item],
    seed: int,
    workers: Workers,
    label: str = "replicates",
) -> list[Result]:
    """`task(item, rng, pause)` for each item, in order, each with a stream of its own."""
    streams = np.random.SeedSequence(seed).spawn(len(items))
    pause = Pause()
    with workers.open() as pool, progress_bar(len(items), label, "task") as bar:
        shared = pool.share(task)
        futures = [
            pool.executor.submit(_run_seeded, shared, item, stream.state, pause)
            for item, stream in zip(items, streams, strict=True)
        ]
        try:
            results = []
            for future in futures:
                results.append(future.result())
                bar.update()
            return results
        finally:
            pause.stop.set()
            for future in futures:
                future.cancel()


def _run_seeded(task: Callable[..., Result], item: Any, stream: Any, pause: Pause) -> Result:
    return task(item, np.random.default_rng(np.random.SeedSequence(**stream)), pause)
