"""From a post's token states to its embedding, in fp32."""

from collections.abc import Sequence

import torch
from torch import Tensor


def pool(
    states: Sequence[Tensor], owners: Tensor, sizes: Tensor, emphasis: Tensor | None = None
) -> Tensor:
    """The mean over the given layers and over all of a post's tokens, whatever their window.

    states: each [tokens, width]; owners: [tokens], each token's post; sizes: [posts], its tokens;
    emphasis: [tokens], how many times each counts in the sum.
    """
    total = sum((state.float() for state in states[1:]), states[0].float())
    if emphasis is not None:
        total = total * emphasis[:, None]
    sums = total.new_zeros(sizes.shape[0], total.shape[1])
    sums = sums.scatter_add(0, owners[:, None].expand_as(total), total)
    return sums / (sizes[:, None] * len(states))


def blank_emphasis(positions: Tensor) -> Tensor:
    """A prompt's two blanks together count for as much as their whole window.

    They are a window's second token and its third from last.
    """
    window = (positions == 0).long().cumsum(0) - 1
    lengths = torch.zeros_like(window).scatter_add(0, window, torch.ones_like(window))[window]
    is_blank = (positions == 1) | (positions == lengths - 3)
    return 1 + (is_blank.long() * lengths).float() / 2
