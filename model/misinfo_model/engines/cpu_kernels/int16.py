"""Products in 16-bit integers, for a CPU without bf16: a step for each token and output channel."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from misinfo_model.engines.cpu_kernels.lanes import (
    LANES,
    Array,
    filled,
    gelu,
    larger,
    largest,
    load,
    store,
    total,
)
from misinfo_model.engines.cpu_kernels.launch import launcher, share
from misinfo_model.engines.cpu_kernels.tiles import COLUMNS, ROWS, multiply_tile

_TOP = 32_767
_LENGTH = 46_000
"""A row's greatest Euclidean length, in levels. A sum is at most its square, which 32 bits hold."""
_BLOCK = 80
"""Tiles that read one panel of weights while it is in the cache."""


def round_long_rows(
    thread: int,
    threads: int,
    x: Array,
    after_gelu: bool,
    scratch: Array,
    levels: Array,
    pairs: Array,
    packed: Array,
    steps: Array,
) -> None:
    """Each row gets the finest step at which neither a level nor a sum can overflow."""
    tokens, width = x.shape
    for row in share(thread, threads, tokens):
        reach = squares = filled(1e-30)  # for a row of zeros
        for column in range(0, width, LANES):
            y = load(x, (row, column))
            if after_gelu:
                y = gelu(y)
            store(scratch, (thread, column), y)
            reach = larger(reach, y * y)
            squares += y * y
        # A level cannot be NaN, so the step carries one on to where it is noticed.
        length, highest = math.sqrt(total(squares)), math.sqrt(largest(reach))
        steps[row] = step = max(length / _LENGTH, highest / _TOP) + 0 * length
        for column in range(0, width, LANES):
            store(levels, (thread, column), load(scratch, (thread, column)) * (1 / step))
        group, place = divmod(row, packed.shape[2])
        for pair in range(width // 2):
            packed[group, pair, place] = pairs[thread, pair]


def multiply_rows(
    thread: int, threads: int, x: Array, steps: Array, weights: Array, scaling: Array, out: Array
) -> None:
    """Threads share out the rows of a large batch, and the weights for a small one."""
    tiles, panels = len(x), len(weights)
    blocks = -(-tiles // _BLOCK)
    for task in share(thread, threads, blocks * panels):
        block, panel = divmod(task, panels)
        for tile in share(block, blocks, tiles):
            multiply_tile(x, steps, weights, scaling, out, tile, panel)


_round_long_rows, _multiply_rows = launcher(round_long_rows), launcher(multiply_rows)


def _rounded(x: Tensor, group: int, after_gelu: bool = False) -> tuple[Tensor, Tensor]:
    """[groups, width / 2, group] pairs of levels, and each row's step. Spare rows fill the last."""
    groups, width = math.ceil(len(x) / group), x.shape[1]
    assert width % LANES == 0  # the kernels check no bounds
    scratch = np.empty((torch.get_num_threads(), width), np.float32)
    levels = np.empty_like(scratch, np.int16)
    packed = torch.empty(groups, width // 2, group, dtype=torch.int32)
    steps = torch.zeros(groups * group, dtype=torch.float32)
    _round_long_rows(x, after_gelu, scratch, levels, levels.view(np.int32), packed, steps)
    return packed, steps


class Int16Linear(nn.Module):
    """The sums are exact, so a row's result is the same in any batch and on any threads."""

    def __init__(self, linear: nn.Linear, after_gelu: bool) -> None:
        super().__init__()
        self._weights, steps = _rounded(linear.weight.detach(), COLUMNS)
        self._scaling = torch.stack([steps, linear.bias.detach()])
        self._after_gelu = after_gelu

    def forward(self, x: Tensor) -> Tensor:
        assert x.dtype == torch.float32 and x.shape[1] == 2 * self._weights.shape[1]
        packed, steps = _rounded(x, ROWS, self._after_gelu)
        out = x.new_empty(len(steps), self._scaling.shape[1])
        _multiply_rows(packed, steps, self._weights, self._scaling, out)
        return out[: len(x)]
