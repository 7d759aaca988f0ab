"""The compilation policy: the decorators, one compiler at a time for a kernel, and the clock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import event
from numba.extending import register_jitable
from tqdm import tqdm

from irm.compiled.cache import cache_folder, prune
from irm.remarks import is_quiet, remark

Function = TypeVar("Function", bound=Callable[..., Any])

#: The releases of Numba on which `linking`, which uses its private interface, has been tested.
TESTED_NUMBA = ("0.68",)
# No blanket fastmath: it makes isinf(-inf) false, which would defeat hard constraints.
_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
#: How long to wait for another process to compile a kernel, before compiling it here too.
_WAIT_SECONDS = 120
#: An outdated cache is kept this long, for running processes and for switching between branches.
_SPARED_SECONDS = 24 * 3600

#: The kernels of all the modules imported so far, as Numba's dispatchers.
kernels: list[Any] = []
#: Each is called whenever a kernel is not in the cache.
on_cache_miss: list[Callable[[], None]] = []
_one_thread = threading.RLock()
_stand_in: Callable[..., Any] | None = None


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache where a folder is writable.

    A kernel may call any `helper`. Its cache is keyed on all the modules that it could reach.
    """
    folder = cache_folder(function.__module__)
    users_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(folder or "")  # type: ignore[attr-defined]
    try:
        dispatcher: Any = numba.njit(nogil=True, cache=bool(folder), **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        dispatcher.compile = partial(_entry_point, dispatcher)
        kernels.append(dispatcher)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compiled as part of the kernels that call it, and plain Python everywhere else.

    It may not allocate arrays. That spares all reference counting, which otherwise
    dominates calls that pass tuples of arrays.
    """
    return _register(function, inline=False)


def inlined(function: Function) -> Function:
    """A `helper` so small, or so hot, that it must become part of its caller."""
    return _register(function, inline=True)


def _register(function: Function, inline: bool) -> Function:
    if ".".join(numba.__version__.split(".")[:2]) in TESTED_NUMBA:
        from irm.compiled.linking import compile_once

        compile_once(function, forceinline=inline, **_OPTIONS)
    else:
        register_jitable(forceinline=inline, **_OPTIONS)(function)
    return function


@contextmanager
def recording_calls() -> Iterator[dict[tuple[Any, Any], None]]:
    """Within, this whole process runs kernels as plain Python, and lists each with its types."""
    global _stand_in
    calls: dict[tuple[Any, Any], None] = {}
    inside = threading.local()

    def call(dispatcher: Any, signature: Any, *arguments: Any) -> Any:
        # A kernel that another one calls is compiled with it, perhaps for other types.
        if not (nested := getattr(inside, "kernel", False)):
            calls[dispatcher, signature] = None
        inside.kernel = True
        result = dispatcher.py_func(*arguments)
        inside.kernel = nested
        return result

    _stand_in = call
    try:
        yield calls
    finally:
        _stand_in = None


def _entry_point(dispatcher: Any, signature: Any) -> Any:
    """Numba calls this for types that are new to a kernel, and then calls what it returns."""
    if _stand_in is not None:
        return partial(_stand_in, dispatcher, signature)
    return compile_kernel(dispatcher, signature)


def compile_kernel(dispatcher: Any, signature: Any, wait: bool = True) -> Any:
    """Load it from the cache, or compile it. If another process is doing so, wait or skip it."""
    function = dispatcher.py_func
    with _one_thread, _notice.showing(function.__name__.strip("_")), ExitStack() as held:
        if folder := cache_folder(function.__module__):
            try:
                lock = FileLock(folder / f"{function.__name__}.lock")
                held.enter_context(lock.acquire(_WAIT_SECONDS if wait else 0))
            except (OSError, NotImplementedError):  # it timed out, or this disk has no locks
                if not wait:
                    return None
        return type(dispatcher).compile(dispatcher, signature)


# CPython maps and unmaps memory whenever a call crosses the end of its 16 kB block of frames,
# which takes a seventh of Numba's time. A frame this large gets a block with room for the rest.
compile_kernel.__code__ = compile_kernel.__code__.replace(co_stacksize=2**16)


class _ThreadClock(threading.local):
    depth = 0
    began = 0.0
    seconds = 0.0


_clock = _ThreadClock()


class _CompileTimer(event.Listener):
    seconds = 0.0

    def on_start(self, event: event.Event) -> None:
        if _clock.depth == 0:
            _clock.began = time.thread_time()
        _clock.depth += 1

    def on_end(self, event: event.Event) -> None:
        _clock.depth -= 1
        if _clock.depth == 0:
            spent = time.thread_time() - _clock.began
            _clock.seconds += spent
            self.seconds += spent


class _CompileNotice(event.Listener):
    """From the first kernel that is not in the cache, shows what the wait is for."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if (dispatcher := event.data["dispatcher"]) not in kernels:
            return
        if not self.said:
            self.said = True
            cached = cache_folder(dispatcher.py_func.__module__)
            later = "later runs reuse the result" if cached else "no cache folder is writable"
            remark(f"Compiling for this machine ({later}).")
            prune(_SPARED_SECONDS)
        for listener in list(on_cache_miss):
            listener()

    def on_end(self, event: event.Event) -> None:
        pass

    @contextmanager
    def showing(self, name: str) -> Iterator[None]:
        line = f"compiling {name} ({sum(len(each.signatures) for each in kernels)} kernels ready)"
        hidden = None if self.said and not is_quiet() else True  # None: shown on a terminal
        with tqdm(bar_format=line, leave=False, disable=hidden):
            yield


_timer, _notice = _CompileTimer(), _CompileNotice()
event.register("numba:compiler_lock", _timer)
event.register("numba:compile", _notice)


def compile_seconds(all_threads: bool = False) -> float:
    """CPU seconds that this thread has spent compiling kernels or loading cached ones."""
    return _timer.seconds if all_threads else _clock.seconds
