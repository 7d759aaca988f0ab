"""Many arrays passed to compiled code as one pointer.

Numba passes a tuple of arrays by value, seven words or more for each. With thirty arrays
that doubles the compile time and outweighs the work of a small call.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array

from irm.compiled.cache import source_key

# Each array is described by its address and up to three lengths.
_WORDS = 4
_WORD = ir.IntType(64)


@dataclass(frozen=True, eq=False)
class Bundle:
    """Subclasses are frozen dataclasses of C-contiguous arrays, each always of one type."""

    _types: ClassVar[dict[type, Any]] = {}
    _kinds: ClassVar[dict[tuple[type, str], tuple[Any, int]]] = {}

    def __post_init__(self) -> None:
        """Compiled code gets bare addresses, so it would misread any other array silently."""
        for field in fields(self):
            array, name = getattr(self, field.name), f"{type(self).__name__}.{field.name}"
            if not (isinstance(array, np.ndarray) and array.flags.c_contiguous):
                raise TypeError(f"{name} must be a C-contiguous array.")
            if not 0 < array.ndim < _WORDS:
                raise TypeError(f"{name} must have from 1 to {_WORDS - 1} axes.")
            kind = array.dtype, array.ndim
            if kind != (usual := self._kinds.setdefault((type(self), field.name), kind)):
                raise TypeError(f"{name} must have the type and axes {usual}, not {kind}.")

    @cached_property
    def _directory(self) -> Any:
        arrays = [getattr(self, field.name) for field in fields(self)]
        return np.array([(a.ctypes.data, *a.shape, 0, 0)[:_WORDS] for a in arrays], np.int64)

    @cached_property
    def address(self) -> int:
        return int(self._directory.ctypes.data)

    @cached_property
    def _numba_type_(self) -> Any:
        if type(self) not in self._types:
            arrays = {field.name: getattr(self, field.name) for field in fields(self)}
            members = tuple(
                (name, types.Array(numba.from_dtype(array.dtype), array.ndim, "C"))
                for name, array in arrays.items()
            )
            self._types[type(self)] = _BundleType(type(self), members)
        return self._types[type(self)]


class _BundleType(types.Type):
    def __init__(self, kind: type, members: tuple[tuple[str, Any], ...]) -> None:
        self.members, self.source = dict(members), source_key(kind.__module__)
        super().__init__(name=f"Bundle[{kind.__name__}]")

    @property
    def key(self) -> Any:
        """A cached kernel serves only the arrays that it was compiled for, and only while the
        helpers beside their class, which it may reach by their type alone, are unchanged."""
        return self.name, self.source, tuple(self.members.items())


@register_model(_BundleType)
class _BundleModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WORD.as_pointer())


@unbox(_BundleType)
def _unbox(bundle_type: Any, bundle: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(bundle, "address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(pointer, is_error=c.pyapi.c_api_error())


@infer_getattr
class _Members(AttributeTemplate):
    key = _BundleType

    def generic_resolve(self, bundle_type: Any, name: str) -> Any:  # type: ignore[override]
        return bundle_type.members.get(name)


@lower_getattr_generic(_BundleType)
def _member(context: Any, builder: Any, bundle_type: Any, directory: Any, name: str) -> Any:
    array_type, first = bundle_type.members[name], list(bundle_type.members).index(name) * _WORDS
    words = [builder.load(builder.gep(directory, [_WORD(first + at)])) for at in range(_WORDS)]
    for word in words:
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    element = context.get_data_type(array_type.dtype)
    shape, strides = words[1 : 1 + array_type.ndim], [_WORD(context.get_abi_sizeof(element))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(array_type)(context, builder)
    data = builder.inttoptr(words[0], element.as_pointer())
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()
