"""A type for numba: 32 fp32 numbers, which LLVM keeps in vector registers.

numba's own loops vectorise, but cannot keep a tile of sums in registers or move numbers between
lanes. A plain number stands for itself in every lane.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import njit
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.datamodel.models import PrimitiveModel
from numba.core.datamodel.registry import register_default
from numba.core.extending import intrinsic, overload
from numba.core.typing.templates import Signature
from numpy.typing import NDArray

Lanes = Any
Array = NDArray[Any]
"""An array of uint16 holds bf16."""
Instructions = Callable[..., ir.Value]
Emit = Callable[[BaseContext, ir.IRBuilder, Signature, Any], ir.Value]

LANES = 32
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_DISTANCES = (1, 2, 4, 8, 16)
_ROUNDING = 1.5 * 2**23
"""Added to a small fp32 number, it leaves the nearest whole number in the lowest bits."""


class _LanesType(types.Type):
    pass


_lanes: Any = _LanesType("lanes")


@register_default(_LanesType)
class _InRegisters(PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


def repeated(builder: ir.IRBuilder, value: ir.Value, count: int) -> ir.Value:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _WORDS.element(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORDS.element, count)(None))


def _as_lanes(context: BaseContext, builder: ir.IRBuilder, kind: Any, value: ir.Value) -> ir.Value:
    if kind == _lanes:
        return value
    return repeated(builder, context.cast(builder, value, kind, types.float32), LANES)


def _emitting(instructions: Instructions) -> Emit:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Any) -> Any:
        given = zip(signature.args, values, strict=True)
        return instructions(builder, *(_as_lanes(context, builder, *pair) for pair in given))

    return emit


def _unary(instructions: Instructions, result: Any = _lanes) -> Callable[..., Any]:
    return intrinsic(lambda typing, x: (result(x), _emitting(instructions)))


def _binary(instructions: Instructions) -> Callable[..., Lanes]:
    return intrinsic(lambda typing, x, y: (_lanes(x, y), _emitting(instructions)))


def _overload(python: Callable[..., Any], instructions: Instructions) -> None:
    operation = _binary(instructions)
    overload(python)(lambda x, y: (lambda x, y: operation(x, y)) if _lanes in (x, y) else None)


# "contract" lets a product and a sum become one instruction.
_add, _subtract, _multiply, _divide = (
    partial(getattr(ir.IRBuilder, name), flags=["contract"])
    for name in ("fadd", "fsub", "fmul", "fdiv")
)
_overload(operator.add, _add)
_overload(operator.iadd, _add)
_overload(operator.sub, _subtract)
_overload(operator.mul, _multiply)
_overload(operator.truediv, _divide)


def _pick(comparison: str, builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(comparison, x, y), x, y)


def _swapped(builder: ir.IRBuilder, x: ir.Value, distance: int) -> ir.Value:
    return builder.shuffle_vector(x, x, _WORDS([lane ^ distance for lane in range(LANES)]))


def _across(combine: Instructions, builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    for distance in _DISTANCES:
        x = combine(builder, x, _swapped(builder, x, distance))
    return builder.extract_element(x, _WORDS.element(0))


def _hadamard(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    for distance in _DISTANCES:
        signs = _FLOATS([-1.0 if lane & distance else 1.0 for lane in range(LANES)])
        x = _add(builder, _swapped(builder, x, distance), _multiply(builder, x, signs))
    return x


def _add_to_exponent(builder: ir.IRBuilder, x: ir.Value, rounded: ir.Value) -> ir.Value:
    exponent = builder.shl(builder.bitcast(rounded, _WORDS), _WORDS(23))
    return builder.bitcast(builder.add(builder.bitcast(x, _WORDS), exponent), _FLOATS)


filled = _unary(lambda builder, x: x)
larger, smaller = _binary(partial(_pick, ">")), _binary(partial(_pick, "<"))
total = _unary(partial(_across, _add), types.float32)
largest = _unary(partial(_across, partial(_pick, ">")), types.float32)
hadamard = _unary(_hadamard)
_times_two_to = _binary(_add_to_exponent)


@njit(inline="always")
def exp2(x: Lanes) -> Lanes:
    """Within a relative 4e-6, from 2 ** -100 to 2 ** 100, where it levels off."""
    x = smaller(100, larger(-100, x))
    rounded = x + _ROUNDING
    rest = x - (rounded - _ROUNDING)
    power = ((0.0095828 * rest + 0.0559064) * rest + 0.2402410) * rest + 0.6931242
    return _times_two_to(power * rest + 1, rounded)


@njit(inline="always")
def gelu(x: Lanes) -> Lanes:
    """Within 3e-5: the logit of the normal distribution is nearly a polynomial."""
    square = smaller(50, x * x)
    return x / (1 + exp2(x * ((0.00101427 * square - 0.1067758) * square - 2.3011213)))


def pointer_to(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: Any,
    array: ir.Value,
    index: Sequence[ir.Value],
) -> ir.Value:
    fields = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, fields, index)


def _place(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Any) -> Any:
    """A pointer to the lanes that start at an array's index, and their type in memory."""
    (kind, index_kind, *_), (array, index, *_) = signature.args, values
    parts = zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True)
    numbers = [context.cast(builder, *part, types.intp) for part in parts]
    first = pointer_to(context, builder, kind, array, numbers)
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(first, vector.as_pointer()), vector


def _load(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Any) -> Any:
    found = builder.load(_place(context, builder, signature, values)[0], align=1)
    if signature.args[0].dtype == types.uint16:
        return builder.bitcast(builder.shl(builder.zext(found, _WORDS), _WORDS(16)), _FLOATS)
    return found


def _store(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Any) -> None:
    (place, vector), x = _place(context, builder, signature, values), values[2]
    if signature.args[0].dtype == types.uint16:
        nearest = builder.add(builder.bitcast(x, _WORDS), _WORDS(0x8000))
        x = builder.trunc(builder.lshr(nearest, _WORDS(16)), vector)
    elif signature.args[0].dtype == types.uint8:
        x = builder.trunc(builder.fptosi(x, _WORDS), vector)
    elif signature.args[0].dtype == types.int16:
        x = builder.trunc(builder.bitcast(builder.fadd(x, _FLOATS(_ROUNDING)), _WORDS), vector)
    builder.store(x, place, align=1)


load: Callable[..., Lanes] = intrinsic(lambda typing, array, index: (_lanes(array, index), _load))
"""`load(array, index)` reads along the last axis, with no check of its bounds."""
store: Callable[..., None] = intrinsic(
    lambda typing, array, index, x: (types.none(array, index, x), _store)
)
"""`store(array, index, lanes)` also takes int16, which rounds, and uint8, which drops fractions."""
