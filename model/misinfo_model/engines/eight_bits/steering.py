"""Rounds a product's weights so that their errors cancel along its inputs' main directions.

Pooling averages away the rounding of the inputs, which differs from token to token. A weight's
error is the same for every token, and the tokens of a post have much in common. This is GPTQ's
error feedback (Frantar et al., 2023), for a covariance of low rank plus a multiple of the identity.
"""

from collections.abc import Callable

import torch
from torch import Tensor

_BLOCK = 32
"""Inputs whose weights are rounded at once. The last block's errors stay as they fall."""


def steered(
    weight: Tensor, directions: Tensor, nearest: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """`nearest(block, nudge)` gives the levels for a block of `weight` [outputs, inputs].

    directions: [any, inputs], each as long as the inputs' spread along it, in units of their
    spread along any other.
    """
    left = torch.eye(len(directions), device=weight.device) + directions @ directions.T
    errors = weight.new_zeros(len(weight), len(directions))
    levels = []
    for block, own in zip(weight.split(_BLOCK, 1), directions.split(_BLOCK, 1), strict=True):
        # This block's share of the least change, to all weights still unrounded, that cancels them.
        levels.append(nearest(block, -errors @ torch.linalg.solve(left, own)))
        errors += (levels[-1] - block) @ own.T
        left -= own @ own.T
    return torch.cat(levels, 1)
