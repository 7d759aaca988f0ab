"""The whole compilation policy: the decorators, the cache, and the compile clock.

`helper` reaches into Numba's compiler, which is why setup.cfg holds Numba to one release.
"""

import hashlib
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin
from platformdirs import user_cache_dir

from irm.remarks import remark
from irm.version import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

# No blanket fastmath: it makes isinf(-inf) false, which would defeat hard constraints.
_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
_IMPORT = re.compile(r"^from (irm[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache where a folder is writable.

    A kernel may call any `helper`. Its cache is keyed on all the modules that it could reach.
    """
    folder = _cache_folder(function.__module__)
    users_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = folder  # type: ignore[attr-defined]
    try:
        return cast(Function, numba.njit(nogil=True, cache=bool(folder), **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]


def helper(function: Function) -> Function:
    """Compiled as part of the kernels that call it, and plain Python everywhere else.

    It may not allocate arrays. That spares all reference counting, which otherwise
    dominates calls that pass tuples of arrays.
    """
    return _compile_once(function, inline=False)


def inlined(function: Function) -> Function:
    """A `helper` so small, or so hot, that it must become part of its caller."""
    return _compile_once(function, inline=True)


class _LinkOnlyLibrary(JITCodeLibrary):
    """A helper is optimised inside its kernel. Numba would do so at every level of calls."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _compile_once(function: Function, inline: bool) -> Function:
    """Like `register_jitable`, which compiles again for each kind of caller."""
    compiled: dict[tuple[Any, ...], Any] = {}

    def compile_for(arguments: tuple[Any, ...]) -> Any:
        flags: Any = Flags()
        target = cpu_target.target_context
        options = {"nopython": True, "_nrt": False, "forceinline": inline, **_OPTIONS}
        cpu_target.options.parse_as_flags(flags, options)
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        library = _LinkOnlyLibrary(target.codegen(), function.__qualname__)
        typing = cpu_target.typing_context
        return compile_extra(typing, target, function, arguments, None, flags, {}, library)

    class Template(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            if keywords:
                raise TypeError(f"{function.__name__} takes its arguments by position")
            arguments = tuple(numba.types.unliteral(argument) for argument in arguments)
            if arguments not in compiled:
                compiled[arguments] = compile_for(arguments)
            return compiled[arguments].signature

    infer_global(function, numba.types.Function(Template))

    @lower_builtin(function, numba.types.VarArg(numba.types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled[signature.args]
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    return function


@cache
def _source(module: str) -> bytes:
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""


@cache
def _imports(module: str) -> list[str]:
    found = []
    for package, names in _IMPORT.findall(_source(module).decode()):
        found += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return [name for name in found if _source(name)]


@cache
def source_key(module: str) -> str:
    """A digest of the module, and of the compiled code that its imports reach."""
    reached, waiting = {module}, [module]
    while waiting:
        waiting += (new := set(_imports(waiting.pop())) - reached)
        reached |= new
    digest = hashlib.sha256((__version__ + os.environ.get("NUMBA_BOUNDSCHECK", "")).encode())
    for name in sorted(reached):
        if name.startswith("irm.compiled") or b"irm.compiled" in _source(name):
            digest.update(_source(name))
    return digest.hexdigest()[:16]


@cache
def _cache_folder(module: str) -> str:
    """Numba notices only edits to a kernel's own file, so key on its callees' files too."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("irm"))
    folder = root / "kernels" / source_key(module)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return ""
    return str(folder)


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
    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("irm."):
            self.said = True
            cached = _cache_folder(__name__)
            later = "later runs reuse the result" if cached else "no cache folder is writable"
            remark(f"Compiling for this machine ({later}).")

    def on_end(self, event: event.Event) -> None:
        pass


_timer = _CompileTimer()
event.register("numba:compiler_lock", _timer)
event.register("numba:compile", _CompileNotice())


def compile_seconds(all_threads: bool = False) -> float:
    """CPU seconds that this thread has spent compiling kernels or loading cached ones."""
    return _timer.seconds if all_threads else _clock.seconds
