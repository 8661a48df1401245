"""int8 products on a CPU with VNNI: a scale for each token, and one for each output channel."""

import math

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import gelu

from misinfo_model.engines.eight_bits.smoothing import Smoothed
from misinfo_model.engines.prepacked import TYPICAL_TOKENS, PrepackedLinear

_BLOCK = 64
_TOP = 127
_ZERO = 128
"""VNNI multiplies unsigned activations by signed weights."""


def _rotation(inputs: int) -> Tensor:
    """Hadamard's matrix. It spreads one token's spike over a block of channels."""
    matrix = torch.ones(1, 1)
    while len(matrix) < math.gcd(_BLOCK, inputs):
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    return matrix


@njit(nogil=True, cache=True)
def _round_rows(
    bits: NDArray[np.uint16], rounded: NDArray[np.uint8], steps: NDArray[np.float32]
) -> None:
    """`bits` are bf16 numbers: the upper halves of fp32 ones, whose sizes sort as integers do."""
    for row in range(len(bits)):
        largest = np.uint16(0x2000)  # tiny, for a row of zeros
        for column in range(bits.shape[1]):
            largest = max(largest, np.uint16(bits[row, column] & 0x7FFF))
        step = np.float32(np.uint32(np.uint32(largest) << 16).view(np.float32) / _TOP)
        # Upwards to a bf16 number, since the product is multiplied by it as one.
        step = np.uint32((step.view(np.uint32) + 0xFFFF) & 0xFFFF0000).view(np.float32)
        steps[row, 0], inverse = step, np.float32(1) / step
        for column in range(bits.shape[1]):
            value = np.uint32(np.uint32(bits[row, column]) << 16).view(np.float32)
            rounded[row, column] = np.int32(value * inverse + np.float32(_ZERO + 0.5))


class Int8Linear(nn.Module):
    def __init__(self, linear: Smoothed, dtype: torch.dtype) -> None:
        super().__init__()
        self._after_gelu = linear.after_gelu
        self._gain, self._shift = linear.gain.to(dtype), linear.shift.to(dtype)
        self._bias = linear.bias.to(dtype)
        rotation = _rotation(len(linear.gain))
        self._block, self._rotate = len(rotation), PrepackedLinear(rotation.to(dtype))
        weight = (linear.weight.view(-1, self._block) @ rotation).view_as(linear.weight)
        weight /= self._block  # the rotation is its own inverse, but for this factor
        steps = weight.abs().amax(1).clamp(min=1e-20) / _TOP
        rounded = weight.div_(steps[:, None]).round_()
        packed = torch.ops.onednn.qlinear_prepack(
            rounded.to(torch.int8), [TYPICAL_TOKENS, len(linear.gain)]
        )
        no_offsets = torch.zeros_like(steps, dtype=torch.int64)
        self._weights = (packed, steps, no_offsets, -_ZERO * steps * rounded.sum(1))

    def forward(self, x: Tensor) -> Tensor:
        x = gelu(x) if self._after_gelu else x
        even = torch.addcmul(self._shift, x, self._gain, out=x if self._after_gelu else None)
        even = self._rotate(even.view(-1, self._block)).view_as(x).bfloat16()
        rounded, steps = torch.empty_like(x, dtype=torch.uint8), torch.empty(len(x), 1)
        _round_rows(even.view(torch.uint16).numpy(), rounded.numpy(), steps.numpy())
        y = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 0, *self._weights, 1.0, 0, x.dtype, "none", [], ""
        )
        return torch.addcmul(self._bias, y, steps.to(x.dtype), out=y)
