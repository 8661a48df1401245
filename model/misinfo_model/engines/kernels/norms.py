"""A sublayer's residual, its adapter and both norms, with nothing written in between."""

# Triton has no stubs, and reads a kernel's annotations as its own types.
# mypy: disable-error-code="import-untyped, no-untyped-def, untyped-decorator"

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from misinfo_model.engines.kernels.rounding import Rounding, store_rounded
from misinfo_model.network.encoder import Adapter, ResidualNorm

_ROWS, _COLUMNS = 32, 64
"""A tile of the adapter's kernel. Every usual backbone's width is a multiple of 64."""
_LEAST_DOT = 16


@triton.jit
def add_norm(
    x, change, gain, bias, out, scales, rounded, eps: tl.constexpr, width: tl.constexpr,
    span: tl.constexpr,
):  # fmt: skip
    columns = tl.arange(0, span)
    inside, places = columns < width, tl.program_id(0) * width + columns
    total = tl.load(x + places, inside, 0.0).to(tl.float32) + tl.load(change + places, inside, 0.0)
    centred = tl.where(inside, total - tl.sum(total) / width, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred) / width + eps)
    result = normal * tl.load(gain + columns, inside) + tl.load(bias + columns, inside)
    tl.store(out + places, result.to(out.dtype.element_ty), inside)
    if rounded is not None:
        store_rounded(result, scales, rounded, places, columns, inside, width)


@triton.jit
def _added(x, change, places, real):
    return tl.load(x + places, real, 0.0).to(tl.float32) + tl.load(change + places, real, 0.0)


@triton.jit
def _adapters_change(hidden, up, up_bias, columns, units, narrow: tl.constexpr):
    weights = tl.load(up + columns * narrow + units[:, None], units[:, None] < narrow, 0.0)
    return tl.dot(hidden, weights) + tl.load(up_bias + columns)


@triton.jit
def _moments(sums, squares, eps: tl.constexpr, width: tl.constexpr):
    """Each row's mean, and one over its standard deviation."""
    mean = tl.sum(sums, 1, keep_dims=True) / width
    variance = tl.sum(squares, 1, keep_dims=True) / width - mean * mean
    return mean, tl.rsqrt(tl.maximum(variance, 0.0) + eps)


@triton.jit
def add_adapt_norm(
    x,
    change,
    gain,
    bias,
    down,  # [narrow, width]
    down_bias,
    up,  # [width, narrow]
    up_bias,
    out,
    scales,
    rounded,
    tokens,
    eps: tl.constexpr,
    width: tl.constexpr,
    narrow: tl.constexpr,
    span: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
):
    """Four passes over a few rows, of which only the first has to wait for device memory."""
    rows = (tl.program_id(0) * tile_rows + tl.arange(0, tile_rows))[:, None]
    real, tile, units = rows < tokens, tl.arange(0, tile_columns), tl.arange(0, span)
    nothing = tl.zeros([tile_rows, tile_columns], tl.float32)

    sums, squares = nothing, nothing
    for first in range(0, width, tile_columns):
        total = _added(x, change, rows * width + first + tile[None, :], real)
        sums, squares = sums + total, squares + total * total
    mean, scale = _moments(sums, squares, eps, width)

    summed = tl.zeros([tile_rows, span], tl.float32)
    for first in range(0, width, tile_columns):
        columns = first + tile[None, :]
        normal = (_added(x, change, rows * width + columns, real) - mean) * scale
        normal = normal * tl.load(gain + columns) + tl.load(bias + columns)
        places = down + units[None, :] * width + first + tile[:, None]
        weights = tl.load(places, units[None, :] < narrow, 0.0)
        summed = tl.dot(normal.to(weights.dtype), weights, summed)
    summed += tl.load(down_bias + units[None, :], units[None, :] < narrow, 0.0)
    hidden = tl.maximum(summed, 0.0).to(up.dtype.element_ty)

    sums, squares = nothing, nothing
    for first in range(0, width, tile_columns):
        columns = first + tile[None, :]
        total = _added(x, change, rows * width + columns, real)
        total += _adapters_change(hidden, up, up_bias, columns, units, narrow)
        sums, squares = sums + total, squares + total * total
    mean, scale = _moments(sums, squares, eps, width)

    for first in range(0, width, tile_columns):
        columns = first + tile[None, :]
        total = _added(x, change, rows * width + columns, real)
        total += _adapters_change(hidden, up, up_bias, columns, units, narrow)
        result = (total - mean) * scale * tl.load(gain + columns) + tl.load(bias + columns)
        tl.store(out + rows * width + columns, result.to(out.dtype.element_ty), real)
        if rounded is not None:
            store_rounded(result, scales, rounded, rows * width + columns, columns, real, width)


class FusedNorm(nn.Module):
    def __init__(self, norm: ResidualNorm, rounding: Rounding | None = None) -> None:
        """`rounding` is that of the product that reads its result."""
        super().__init__()
        self._rounding = rounding
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps

    def forward(self, x: Tensor, change: Tensor, adapter: Adapter | None = None) -> Tensor:
        (tokens, width), out = x.shape, torch.empty_like(x)
        inputs = (x, change, self.weight, self.bias)
        rounding = self._rounding
        outputs = (out, rounding.scales, rounding.twin_of(out)) if rounding else (out, None, None)
        if adapter is None:
            add_norm[(tokens,)](*inputs, *outputs, self.eps, width, triton.next_power_of_2(width))
            return out
        narrow = adapter.down.out_features
        span = max(triton.next_power_of_2(narrow), _LEAST_DOT)
        add_adapt_norm[(triton.cdiv(tokens, _ROWS),)](
            *inputs, adapter.down.weight, adapter.down.bias, adapter.up.weight, adapter.up.bias,
            *outputs, tokens, self.eps, width, narrow, span, _ROWS, _COLUMNS,
        )  # fmt: skip
        return out
