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
from misinfo_model.engines.kernels.rounding import Rounding, gelu
from misinfo_model.network.encoder import GeluLinear

_TILE = 128
_THREE_STAGES = 113 * 1024
"""Bytes of shared memory that they take. The smaller Blackwell GPUs have 99 KiB."""


class FusedGeluLinear(nn.Module):
    """cuBLAS applies GELU as it writes the product. It uses the tanh form, within 0.0005."""

    def __init__(self, linear: GeluLinear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch._addmm_activation(self.bias, x, self.weight.T, use_gelu=True)


class Fp8Linear(nn.Module):
    def __init__(self, smoothed: Smoothed, dtype: torch.dtype) -> None:
        super().__init__()
        self.rounding, self.bias = Rounding(smoothed, dtype), smoothed.bias.to(dtype)
        self.weight, self.step = round_weight(smoothed)
        self._one = torch.ones_like(self.step)

    def forward(self, x: Tensor) -> Tensor:
        return torch._scaled_mm(
            self.rounding(x), self.weight.T, self._one, self.step, self.bias,
            out_dtype=self.bias.dtype, use_fast_accum=True,
        )  # fmt: skip


@triton.jit
def multiply_gelu_round(
    x, weight, step, bias, scales, out, tiles, inputs: tl.constexpr, outputs: tl.constexpr,
    tile: tl.constexpr,
):  # fmt: skip
    """A program takes many tiles, so that it loads the next while it finishes this one."""
    across = tl.cdiv(outputs, tile)
    for number in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=True):
        row, column = number // across * tile, number % across * tile
        y = tl.zeros([tile, tile], tl.float32)
        for first in range(0, inputs, tile):
            y = tl.dot(x.load([row, first]), weight.load([column, first]).T, y)
        columns = column + tl.arange(0, tile)[None, :]
        inside = columns < outputs
        y = gelu(y * tl.load(step) + tl.load(bias + columns, inside))
        y = y * tl.load(scales + columns, inside) + tl.load(scales + outputs + columns, inside)
        out.store([row, column], y.to(out.dtype))


class Fp8GeluLinear(nn.Module):
    """Writes its result in FP8, as the product after it reads it.

    For Hopper and later. Before them, Triton loads a descriptor's tiles a byte at a time.
    """

    def __init__(self, own: Fp8Linear, following: Fp8Linear) -> None:
        super().__init__()
        self._own, self._scales = own, following.rounding.scales

    def forward(self, x: Tensor) -> Tensor:
        own, (outputs, inputs) = self._own, self._own.weight.shape
        out = x.new_empty(len(x), outputs, dtype=FP8)
        left, right, result = (
            TensorDescriptor.from_tensor(matrix, [_TILE, _TILE])
            for matrix in (own.rounding(x), own.weight, out)
        )
        gpu = torch.cuda.get_device_properties()
        tiles = triton.cdiv(len(x), _TILE) * triton.cdiv(outputs, _TILE)
        # Two to a multiprocessor: one multiplies while the other is in its GELU.
        multiply_gelu_round[(min(tiles, 2 * gpu.multi_processor_count),)](
            left, right, own.step, own.bias, self._scales, result, tiles, inputs, outputs, _TILE,
            num_stages=3 if gpu.shared_memory_per_block_optin >= _THREE_STAGES else 2,
        )  # fmt: skip
        return out
