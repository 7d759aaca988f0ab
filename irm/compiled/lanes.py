"""Eight doubles handled as one value, so that the hot loops are vectorised by construction.

LLVM's own vectoriser gives up on rows as short as a class count, and never vectorises a
logarithm. Each function's Python body is what runs with the JIT off, on numpy arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
Lanes = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_LONGS = ir.VectorType(ir.IntType(64), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_ROOT_HALF_BITS = int(np.float64(np.sqrt(0.5)).view(np.int64))


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


_lanes = _LanesType()


def _lowers(function: Any, result: Any, *arguments: Any) -> Callable[[Any], Any]:
    """Register `emit(builder, *values)` as the compiled form of `function`."""

    def register(emit: Any) -> Any:
        def typer(*given: Any) -> Any:
            fits = len(given) == len(arguments) and all(map(isinstance, given, arguments))
            return result if fits else None

        typers: dict[int, Any] = {
            1: lambda a: typer(a),
            2: lambda a, b: typer(a, b),
            3: lambda a, b, c: typer(a, b, c),
        }
        type_callable(function)(lambda context: typers[len(arguments)])

        @lower_builtin(function, *arguments)
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if isinstance(signature.args[0], types.Array):
                return emit(builder, _address(context, builder, signature, values), *values[2:])
            return emit(builder, *(_spread(builder, value) for value in values))

        return emit

    return register


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    start = context.cast(builder, values[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _DOUBLES.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _DOUBLES:
        return value
    first = builder.insert_element(_DOUBLES(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for step in (4, 2, 1):
        swapped = builder.shuffle_vector(value, value, _INTS([i ^ step for i in range(LANES)]))
        value = combine(value, swapped)
    return builder.extract_element(value, ir.IntType(32)(0))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _exponent_bits(builder: Any, value: Any) -> Any:
    shifted = builder.sub(builder.bitcast(value, _LONGS), _LONGS([_ROOT_HALF_BITS] * LANES))
    return builder.ashr(shifted, _LONGS([52] * LANES))


def load(array: Any, start: int) -> Lanes:
    """From a contiguous array of doubles, indexed as if flat."""
    return array.reshape(-1)[start : start + LANES].copy()


def load_bytes(array: Any, start: int) -> Lanes:
    """As `load`, from an array of 8-bit integers."""
    return load(array, start).astype(np.float64)


def gather(array: Any, start: int, offsets: Any) -> Lanes:
    """As `load`, at the first eight of these 32-bit offsets from `start`."""
    return array.reshape(-1)[start + offsets[:LANES].astype(np.int64)]


def store(array: Any, start: int, value: Lanes) -> None:
    array.reshape(-1)[start : start + LANES] = value


def spread(value: float) -> Lanes:
    return np.full(LANES, value)


def total(value: Lanes) -> float:
    return float(value.sum())


def largest(value: Lanes) -> float:
    return float(value.max())


def larger(left: Lanes, right: Lanes | float) -> Lanes:
    return np.maximum(left, right)


def exponent(value: Lanes) -> Lanes:
    """The whole e for which value / 2**e lies between sqrt(1/2) and sqrt(2)."""
    return (np.frexp(value * np.sqrt(2.0))[1] - 1).astype(np.float64)


def mantissa(value: Lanes) -> Lanes:
    return value / 2.0 ** exponent(value)


def nearest_whole(value: Lanes) -> Lanes:
    return np.rint(value)


def power_of_two(whole: Lanes) -> Lanes:
    return 2.0**whole


def lowest_bit(word: Any) -> int:
    """The place of the lowest bit that is set in a 64-bit word."""
    return (int(word) & -int(word)).bit_length() - 1


type_callable(lowest_bit)(lambda context: lambda word: types.int64)
lower_builtin(lowest_bit, types.int64)(
    lambda context, b, signature, values: b.cttz(values[0], cgutils.true_bit)
)
_lowers(load, _lanes, types.Array, types.Integer)(lambda b, at: b.load(at, align=8))
_lowers(spread, _lanes, types.Float)(lambda b, value: value)
_lowers(total, types.float64, _LanesType)(lambda b, value: _fold(b, value, b.fadd))
_lowers(largest, types.float64, _LanesType)(
    lambda b, value: _fold(b, value, lambda left, right: _larger(b, left, right))
)
_lowers(larger, _lanes, _LanesType, _LanesType)(_larger)
_lowers(larger, _lanes, _LanesType, types.Float)(_larger)
_lowers(exponent, _lanes, _LanesType)(
    lambda b, value: b.sitofp(b.trunc(_exponent_bits(b, value), _INTS), _DOUBLES)
)


@_lowers(load_bytes, _lanes, types.Array, types.Integer)
def _load_bytes(builder: Any, address: Any) -> Any:
    eight = builder.bitcast(address, ir.VectorType(ir.IntType(8), LANES).as_pointer())
    return builder.sitofp(builder.load(eight, align=1), _DOUBLES)


@_lowers(store, types.none, types.Array, types.Integer, _LanesType)
def _store(builder: Any, address: Any, value: Any) -> Any:
    builder.store(value, address, align=8)
    return cgutils.voidptr_t(None)


type_callable(gather)(lambda context: lambda array, start, offsets: _lanes)


@lower_builtin(gather, types.Array, types.Integer, types.Array)
def _gather(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, offsets = (
        context.make_array(signature.args[n])(context, builder, values[n]) for n in (0, 2)
    )
    start, result = context.cast(builder, values[1], signature.args[1], types.intp), _DOUBLES(None)
    for lane in map(ir.IntType(32), range(LANES)):
        offset = builder.zext(builder.load(builder.gep(offsets.data, [lane])), start.type)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, builder.add(start, offset), array.nitems)
        value = builder.load(builder.gep(builder.gep(array.data, [start]), [offset]))
        result = builder.insert_element(result, value, lane)
    return result


@_lowers(mantissa, _lanes, _LanesType)
def _mantissa(builder: Any, value: Any) -> Any:
    scale = builder.shl(_exponent_bits(builder, value), _LONGS([52] * LANES))
    return builder.bitcast(builder.sub(builder.bitcast(value, _LONGS), scale), _DOUBLES)


@_lowers(nearest_whole, _lanes, _LanesType)
def _nearest_whole(builder: Any, value: Any) -> Any:
    no_fraction = _DOUBLES([1.5 * 2.0**52] * LANES)
    return builder.fsub(builder.fadd(value, no_fraction), no_fraction)


@_lowers(power_of_two, _lanes, _LanesType)
def _power_of_two(builder: Any, whole: Any) -> Any:
    biased = builder.fadd(whole, _DOUBLES([2.0**52 + 1023] * LANES))
    bits = builder.shl(builder.bitcast(biased, _LONGS), _LONGS([52] * LANES))
    return builder.bitcast(bits, _DOUBLES)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda b, left, right: getattr(b, instruction)(left, right, flags=("contract",))


for _operator, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    for _pair in ((_LanesType, _LanesType), (_LanesType, types.Float), (types.Float, _LanesType)):
        _lowers(_operator, _lanes, *_pair)(_arithmetic(_instruction))
