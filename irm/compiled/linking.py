"""Helpers compiled once each, through Numba's private interface. Only for tested releases."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class _LinkOnlyLibrary(JITCodeLibrary):
    """A helper is optimised inside its kernel. Numba would do so at every level of calls."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def compile_once(function: Callable[..., Any], **options: Any) -> None:
    """Like `register_jitable`, which compiles again for each kind of caller."""
    compiled: dict[tuple[Any, ...], Any] = {}

    def compile_for(arguments: tuple[Any, ...]) -> Any:
        flags: Any = Flags()
        target = cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, {"nopython": True, "_nrt": False, **options})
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
