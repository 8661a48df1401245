"""Two ways to let packed tokens attend within their own windows.

Each takes queries, keys and values as [tokens, 3, heads, width] and gives [tokens, heads, width].
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from misinfo_model.text.windows import Ints

Attention = Callable[[Tensor], Tensor]
AttentionOver = Callable[[Ints], Attention]
"""From the lengths of a pack's windows."""
FOR_ANY_SHAPE = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""Not cuDNN's, which makes a plan for each new shape."""


@dataclass(frozen=True)
class GroupedAttention:
    """Neighbouring windows of one length attend together, with no padding, on any device."""

    groups: list[tuple[int, int]]  # (windows, length), in order

    @classmethod
    def over(cls, lengths: Ints) -> Self:
        runs = np.split(lengths, np.flatnonzero(np.diff(lengths)) + 1)
        return cls([(len(run), int(run[0])) for run in runs])

    def __call__(self, qkv: Tensor) -> Tensor:
        pieces = qkv.split([windows * length for windows, length in self.groups])
        attended = []
        with sdpa_kernel(FOR_ANY_SHAPE):
            for piece, group in zip(pieces, self.groups, strict=True):
                q, k, v = piece.unflatten(0, group).permute(2, 0, 3, 1, 4)
                attended.append(scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(0, 1))
        return torch.cat(attended)


@dataclass(frozen=True)
class PaddedAttention:
    """Pads the windows for attention alone, in operations that ONNX has."""

    grid: Tensor  # [windows, longest] the token in each cell; any token in a padding cell
    bias: Tensor  # [windows, 1, 1, longest] very negative in padding cells
    cells: Tensor  # [tokens] each token's cell in the flattened grid

    def __call__(self, qkv: Tensor) -> Tensor:
        # One gather splits, pads and transposes: ONNX Runtime would copy for each.
        heads, rows = qkv.shape[2], qkv.flatten(0, 2)
        places = self.grid[:, None] * 3 * heads + torch.arange(heads)[:, None]
        q, k, v = (rows[places + part * heads] for part in range(3))
        attended = scaled_dot_product_attention(q, k, v, self.bias.to(q.dtype))
        return attended.transpose(1, 2).flatten(0, 1)[self.cells]
