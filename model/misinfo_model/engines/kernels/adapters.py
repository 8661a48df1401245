"""A sublayer's residual, its adapter and both norms, in two passes over the tokens.

With t the residual, the first norm is folded into the adapter's way down. The second norm's
moments, of t + b + hU, follow from those of t + b and from (t + b)Uᵀ, before hU itself is known.
"""

# Triton has no stubs, and reads a kernel's annotations as its own types.
# mypy: disable-error-code="import-untyped, no-untyped-def, untyped-decorator"

from typing import NamedTuple, Self

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad

from misinfo_model.engines.kernels.rounding import store_rounded
from misinfo_model.network.encoder import Adapter

_LEAST_DOT = 16


class Folded(NamedTuple):
    """An adapter as the kernel reads it, with silent units added up to a power of two."""

    down: Tensor  # [units, width] times the norm's gain
    up: Tensor  # [width, units]
    up_bias: Tensor  # [width]
    gram: Tensor  # [units, units] of `up`
    terms: Tensor  # [5, units] in fp32, in the order that the kernel names them

    @classmethod
    def of(cls, adapter: Adapter, gain: Tensor, bias: Tensor) -> Self:
        narrow, up_bias = adapter.down.out_features, adapter.up.bias
        silent = max(triton.next_power_of_2(narrow), _LEAST_DOT) - narrow
        plain, up = pad(adapter.down.weight, (0, 0, 0, silent)), pad(adapter.up.weight, (0, silent))
        down, exact = plain * gain, up.float()
        terms = (
            down.float().sum(1),
            plain.float() @ bias.float() + pad(adapter.down.bias, (0, silent)),
            exact.sum(0),
            up_bias.float() @ exact,
            up_bias.float().sum().expand(len(down)),
        )
        return cls(down, up, up_bias, (exact.T @ exact).to(up.dtype), torch.stack(terms))


@triton.jit
def _row_sums(values):
    return tl.sum(values, 1, keep_dims=True)


@triton.jit
def _moments(sums, squares, eps: tl.constexpr, width: tl.constexpr):
    """Each row's mean, and one over its standard deviation."""
    mean = sums / width
    return mean, tl.rsqrt(tl.maximum(squares / width - mean * mean, 0.0) + eps)


@triton.jit
def add_adapt_norm(
    x, change, gain, bias, out, scales, rounded, down, up, up_bias, gram, terms, tokens,
    eps: tl.constexpr, width: tl.constexpr, span: tl.constexpr, tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
):  # fmt: skip
    rows = (tl.program_id(0) * tile_rows + tl.arange(0, tile_rows))[:, None]
    real, tile, units = rows < tokens, tl.arange(0, tile_columns), tl.arange(0, span)

    sums = tl.zeros([tile_rows, 1], tl.float32)
    squares, biased_squares = sums, sums
    by_down = tl.zeros([tile_rows, span], tl.float32)
    by_up = by_down
    for first in range(0, width, tile_columns):
        columns = first + tile
        places = rows * width + columns[None, :]
        total = tl.load(x + places, real, 0.0) + tl.load(change + places, real, 0.0)
        by_down = tl.dot(total, tl.load(down + units[None, :] * width + columns[:, None]), by_down)
        by_up = tl.dot(total, tl.load(up + columns[:, None] * span + units[None, :]), by_up)
        exact = total.to(tl.float32)
        biased = exact + tl.load(up_bias + columns[None, :])
        sums += _row_sums(exact)
        squares += _row_sums(exact * exact)
        biased_squares += _row_sums(biased * biased)

    term = terms + units[None, :]
    down_sums, down_bias = tl.load(term), tl.load(term + span)
    up_sums, bias_by_up = tl.load(term + 2 * span), tl.load(term + 3 * span)
    bias_sum = tl.load(terms + 4 * span)
    mean, scale = _moments(sums, squares, eps, width)
    hidden = tl.maximum((by_down - mean * down_sums) * scale + down_bias, 0.0)
    hidden = hidden.to(up.dtype.element_ty)
    cross = tl.load(gram + units[:, None] * span + units[None, :])
    cross = tl.dot(hidden, cross, 2 * (by_up + bias_by_up))
    sums += bias_sum + _row_sums(hidden * up_sums)
    mean, scale = _moments(sums, biased_squares + _row_sums(hidden * cross), eps, width)

    for back in range(0, width, tile_columns):  # the last read are the likeliest to be cached
        columns = (width - tile_columns - back + tile)[None, :]
        places = rows * width + columns
        total = tl.load(x + places, real, 0.0) + tl.load(change + places, real, 0.0)
        adapted = tl.dot(hidden, tl.load(up + columns * span + units[:, None])) + total
        result = (adapted + tl.load(up_bias + columns) - mean) * scale
        result = result * tl.load(gain + columns) + tl.load(bias + columns)
        tl.store(out + places, result.to(out.dtype.element_ty), real)
        if rounded is not None:
            store_rounded(result, scales, rounded, places, columns, real, width)
