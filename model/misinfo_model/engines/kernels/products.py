"""Matrix products with GELU and the rounding to FP8 fused into them."""

# Triton has no stubs, and reads a kernel's annotations as its own types.
# mypy: disable-error-code="import-untyped, no-untyped-def, untyped-decorator"

import torch
import triton
import triton.language as tl
from torch import Tensor, nn
from triton.tools.tensor_descriptor import TensorDescriptor

from misinfo_model.engines.eight_bits.fp8 import FP8, round_weight
from misinfo_model.engines.eight_bits.smoothing import Smoothed
from misinfo_model.network.encoder import GeluLinear

_TILE = 128


class FusedGeluLinear(nn.Module):
    """cuBLAS applies GELU as it writes the product. It uses the tanh form, within 0.0005."""

    def __init__(self, linear: GeluLinear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch._addmm_activation(self.bias, x, self.weight.T, use_gelu=True)


@triton.jit
def _gelu(y):
    """Its tanh form."""
    return y / (1 + tl.exp2(y * (-2.3022082 - 0.1029432 * y * y)))


@triton.jit
def smooth_and_round(
    x, gain, shift, out, after_gelu: tl.constexpr, width: tl.constexpr, span: tl.constexpr
):
    """Triton's cast saturates."""
    columns = tl.arange(0, span)
    inside, places = columns < width, tl.program_id(0) * width + columns
    row = tl.load(x + places, inside).to(tl.float32)
    if after_gelu:
        row = _gelu(row)
    row = row * tl.load(gain + columns, inside) + tl.load(shift + columns, inside)
    # On Ada the cast first cuts to fp16. Its last bit is set if any below it is, or ties would err.
    bits = row.to(tl.int32, bitcast=True)
    row = (bits | (((bits & 0x1FFF) + 0x1FFF) & 0x2000)).to(tl.float32, bitcast=True)
    tl.store(out + places, row.to(out.dtype.element_ty), inside)


class Fp8Linear(nn.Module):
    def __init__(self, smoothed: Smoothed, dtype: torch.dtype) -> None:
        super().__init__()
        self.gain, self.shift, self.bias = smoothed.gain, smoothed.shift, smoothed.bias.to(dtype)
        self.weight, self.step = round_weight(smoothed.weight)
        self._one, self._after_gelu = torch.ones_like(self.step), smoothed.after_gelu

    def rounded(self, x: Tensor) -> Tensor:
        if x.dtype == FP8:  # by the kernel that made it
            return x
        (tokens, width), out = x.shape, torch.empty_like(x, dtype=FP8)
        span = triton.next_power_of_2(width)
        smooth_and_round[(tokens,)](x, self.gain, self.shift, out, self._after_gelu, width, span)
        return out

    def forward(self, x: Tensor) -> Tensor:
        return torch._scaled_mm(
            self.rounded(x), self.weight.T, self._one, self.step, self.bias,
            out_dtype=self.bias.dtype, use_fast_accum=True,
        )  # fmt: skip


@triton.jit
def multiply_gelu_round(
    x, weight, step, bias, gain, shift, out, inputs: tl.constexpr, outputs: tl.constexpr,
    tile: tl.constexpr,
):  # fmt: skip
    across = tl.cdiv(outputs, tile)
    row, column = tl.program_id(0) // across * tile, tl.program_id(0) % across * tile
    y = tl.zeros([tile, tile], tl.float32)
    for first in range(0, inputs, tile):
        y = tl.dot(x.load([row, first]), weight.load([column, first]).T, y)
    columns = column + tl.arange(0, tile)[None, :]
    inside = columns < outputs
    y = _gelu(y * tl.load(step) + tl.load(bias + columns, inside))
    y = y * tl.load(gain + columns, inside) + tl.load(shift + columns, inside)
    out.store([row, column], y.to(out.dtype))


class Fp8GeluLinear(nn.Module):
    """Writes its result in FP8, as the product after it reads it.

    For Hopper and later. Before them, Triton loads a descriptor's tiles a byte at a time.
    """

    def __init__(self, own: Fp8Linear, following: Fp8Linear) -> None:
        super().__init__()
        self._own, self._gain, self._shift = own, following.gain, following.shift

    def forward(self, x: Tensor) -> Tensor:
        own, (outputs, inputs) = self._own, self._own.weight.shape
        out = x.new_empty(len(x), outputs, dtype=FP8)
        left, right, result = (
            TensorDescriptor.from_tensor(matrix, [_TILE, _TILE])
            for matrix in (own.rounded(x), own.weight, out)
        )
        multiply_gelu_round[(triton.cdiv(len(x), _TILE) * triton.cdiv(outputs, _TILE),)](
            left, right, own.step, own.bias, self._gain, self._shift, result, inputs, outputs, _TILE
        )
        return out
