"""int8 products on a CPU: a scale for each token, and one for each output channel."""

from functools import reduce

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from misinfo_model.engines.cpu_kernels.lanes import (
    LANES,
    Array,
    Lanes,
    filled,
    gelu,
    hadamard,
    larger,
    largest,
    load,
    store,
    total,
)
from misinfo_model.engines.cpu_kernels.launch import launcher, share
from misinfo_model.engines.eight_bits.smoothing import Smoothed
from misinfo_model.engines.eight_bits.steering import steered
from misinfo_model.engines.prepacked import TYPICAL_TOKENS

_BLOCK = 2 * LANES
"""Channels that Hadamard's matrix mixes, so that one token's spike is spread over them all."""
_TOP = 127
_NUDGE = 0.49
"""Levels. Each weight then moves by less than one, so two neighbours' sum stays within 128."""
_ZERO = 128
"""The processor multiplies unsigned activations by signed weights."""


@njit(inline="always")
def _smoothed(
    x: Array, row: int, column: int, after_gelu: bool, gain: Array, shift: Array
) -> Lanes:
    y = load(x, (row, column))
    if after_gelu:
        y = gelu(y)
    return hadamard(y * load(gain, (column,)) + load(shift, (column,)))


def round_rows(
    thread: int,
    threads: int,
    x: Array,
    after_gelu: bool,
    gain: Array,
    shift: Array,
    scratch: Array,
    rounded: Array,
    steps: Array,
) -> None:
    """Smooths each row, mixes its blocks, and rounds it to a step of its own."""
    tokens, width = x.shape
    for row in share(thread, threads, tokens):
        reach = sums = filled(1e-20)  # for a row of zeros
        for column in range(0, width, _BLOCK):
            left = _smoothed(x, row, column, after_gelu, gain, shift)
            right = _smoothed(x, row, column + LANES, after_gelu, gain, shift)
            store(scratch, (thread, column), left + right)
            store(scratch, (thread, column + LANES), left - right)
            reach = larger(reach, larger(left, 0 - left) + larger(right, 0 - right))
            sums += left + right
        # A level cannot be NaN, so the step carries one on to where it is noticed.
        steps[row] = step = largest(reach) / _TOP + 0 * total(sums)
        for column in range(0, width, LANES):
            level = load(scratch, (thread, column)) * (1 / step)
            store(rounded, (row, column), level + (_ZERO + 0.5))


def rescale_rows(thread: int, threads: int, y: Array, steps: Array, bias: Array) -> None:
    for row in share(thread, threads, len(y)):
        step = steps[row]
        for column in range(0, y.shape[1], LANES):
            store(y, (row, column), load(y, (row, column)) * step + load(bias, (column,)))


_round_rows, _rescale_rows = launcher(round_rows), launcher(rescale_rows)


def round_to_levels(
    x: Tensor, after_gelu: bool, gain: Tensor, shift: Tensor
) -> tuple[Tensor, Tensor]:
    """Levels about `_ZERO`, and each row's step."""
    scratch = np.empty((torch.get_num_threads(), x.shape[1]), np.float32)
    rounded = torch.empty_like(x, dtype=torch.uint8)
    steps = torch.empty(len(x), dtype=torch.float32)
    _round_rows(x, after_gelu, gain, shift, scratch, rounded, steps)
    return rounded, steps


def _round_weight(weight: Tensor, directions: Tensor) -> tuple[Tensor, Tensor]:
    """Mixed, in levels, and each row's step. The mixing is its own inverse, but for a factor."""
    mixing = reduce(
        torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * (_BLOCK.bit_length() - 1)
    )
    mixed = (weight.reshape(-1, _BLOCK) @ mixing / _BLOCK).view_as(weight)
    # Without VNNI, two neighbours' products are added in 16 bits, which 255 times 128 just fits.
    reach = torch.cat([mixed, mixed[:, ::2] + mixed[:, 1::2]], 1).abs().amax(1)
    steps = reach.clamp(min=1e-20) / _TOP
    directions = (directions.reshape(-1, _BLOCK) @ mixing / _BLOCK**0.5).view_as(directions)
    levels = steered(
        mixed / steps[:, None],
        directions,
        lambda block, nudge: (block + nudge.clamp(-_NUDGE, _NUDGE)).round(),
    )
    return levels.to(torch.int8), steps


class Int8Linear(nn.Module):
    def __init__(self, linear: Smoothed, dtype: torch.dtype) -> None:
        super().__init__()
        self._smoothing, self._bias = (linear.after_gelu, linear.gain, linear.shift), linear.bias
        weight, steps = _round_weight(linear.weight, linear.directions)
        packed = torch.ops.onednn.qlinear_prepack(weight, [TYPICAL_TOKENS, weight.shape[1]])
        no_offsets = torch.zeros_like(steps, dtype=torch.int64)
        self._weights = (packed, steps, no_offsets, -_ZERO * steps * weight.sum(1))

    def forward(self, x: Tensor) -> Tensor:
        rounded, steps = round_to_levels(x, *self._smoothing)
        y: Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 0, *self._weights, 1.0, 0, x.dtype, "none", [], ""
        )
        _rescale_rows(y, steps, self._bias)
        return y
