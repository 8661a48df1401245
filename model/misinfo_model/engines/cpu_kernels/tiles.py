"""A tile of a product of 16-bit integers, summed in 32 bits without leaving the registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.extending import intrinsic
from numba.core.typing.templates import Signature

from misinfo_model.engines.cpu_kernels.lanes import pointer_to, repeated

ROWS, COLUMNS = 6, 16
"""The sums take 12 of AVX2's 16 registers, and the operands the rest."""

_PAIR = ir.IntType(32)
_SUMS, _FLOATS = ir.VectorType(_PAIR, COLUMNS), ir.VectorType(ir.FloatType(), COLUMNS)
_LEVELS, _PRODUCTS = (ir.VectorType(ir.IntType(bits), 2 * COLUMNS) for bits in (16, 32))


def _multiply_pairs(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    """LLVM makes this `vpmaddwd`, which does twice the multiplications of an fp32 instruction."""
    products = builder.mul(*(builder.sext(builder.bitcast(v, _LEVELS), _PRODUCTS) for v in (x, y)))
    even, odd = (_SUMS(list(range(first, 2 * COLUMNS, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, half) for half in (even, odd)))


def _tile(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Any) -> None:
    x, steps, weights, scaling, out, tile, panel = zip(signature.args, values, strict=True)
    number = cgutils.intp_t

    def at(array: Any, kind: ir.Type, *index: ir.Value) -> ir.Value:
        first = pointer_to(context, builder, array[0], array[1], index)
        return builder.bitcast(first, kind.as_pointer())

    def read(array: Any, kind: ir.Type, *index: ir.Value) -> ir.Value:
        return builder.load(at(array, kind, *index), align=1)

    sums = [cgutils.alloca_once_value(builder, _SUMS(None)) for _ in range(ROWS)]
    # Constant strides, which leave the loop no addresses to work out.
    pairs = at(x, _PAIR, tile[1], number(0), number(0))
    panel_start = at(weights, _SUMS, panel[1], number(0), number(0))
    shape = context.make_array(weights[0])(context, builder, weights[1]).shape
    with cgutils.for_range(builder, builder.extract_value(shape, 1)) as loop:
        shared = builder.load(builder.gep(panel_start, [loop.index]), align=1)
        first = builder.mul(loop.index, number(ROWS))
        for place, kept in enumerate(sums):
            pair = builder.load(builder.gep(pairs, [builder.add(first, number(place))]))
            products = _multiply_pairs(builder, repeated(builder, pair, COLUMNS), shared)
            builder.store(builder.add(builder.load(kept), products), kept)
    column = builder.mul(panel[1], number(COLUMNS))
    scale, bias = (read(scaling, _FLOATS, number(part), column) for part in (0, 1))
    for place, kept in enumerate(sums):
        row = builder.add(builder.mul(tile[1], number(ROWS)), number(place))
        step = builder.fmul(scale, repeated(builder, read(steps, _FLOATS.element, row), COLUMNS))
        y = builder.fadd(builder.fmul(builder.sitofp(builder.load(kept), _FLOATS), step), bias)
        builder.store(y, at(out, _FLOATS, row, column), align=1)


multiply_tile: Callable[..., None] = intrinsic(
    lambda typing, x, steps, weights, scaling, out, tile, panel: (
        types.none(x, steps, weights, scaling, out, types.intp, types.intp),
        _tile,
    )
)
"""Writes `ROWS` rows of `out`, in one panel of `COLUMNS`, with no check of any bounds.

`x` is [tiles, inputs / 2, ROWS] and `weights` [panels, inputs / 2, COLUMNS], two levels to a
word. `steps` has each row's step, and `scaling` each column's step and then its bias.
"""
