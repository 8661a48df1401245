"""A pack at one of the fixed sizes that a CUDA graph needs."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from misinfo_model.engines.packing import Pack, most_windows
from misinfo_model.network.attention import Attention
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints

SIZES = (*range(16_384, 2_047, -1_024), 1_536, 1_024, 768, 512, 256, 128)
"""Tokens. Largest first, so that the smaller graphs reuse its memory."""


@njit(cache=True, boundscheck=True)
def _fill(
    words: NDArray[np.int32],
    ends: tuple[int, ...],
    numbers: tuple[Ints, ...],
    lengths: Ints,
    bits: NDArray[np.int32],
) -> None:
    """Each part's values, and then what stands for none. Compiled, so that it keeps the GIL."""
    spare_post, tokens = ends[3] - ends[2] - 1, len(numbers[0])
    first = 0
    for part, spare in enumerate((0, 0, spare_post, 1)):
        words[first : ends[part]] = spare
        for place, value in enumerate(numbers[part]):
            words[first + place] = value
        first = ends[part]
    words[first], words[first + 1 : ends[4]], words[ends[4] :] = 0, tokens, 0
    for window, length in enumerate(lengths):
        words[first + window + 1] = words[first + window] + length
    for place, value in enumerate(bits):
        words[ends[4] + place] = value


class FixedBatch:
    """The network's inputs at one fixed size, in one buffer, so that one copy fills them.

    Spare tokens lie in no window and belong to one spare post, whose result is dropped.
    """

    def __init__(self, tokens: int, features: int, device: str) -> None:
        self.tokens = tokens
        self.windows = most_windows(tokens)
        posts = self.windows + 1
        self._table = (posts, features)
        # In words of 32 bits, which hold every id and offset. The features' bits come last.
        self._ends = tuple(accumulate((tokens, tokens, tokens, posts, posts)))
        self.buffer = torch.zeros(
            self._ends[-1] + posts * features, dtype=torch.int32, device=device
        )

    def holds(self, pack: Pack) -> bool:
        return len(pack.ids) <= self.tokens and len(pack.lengths) <= self.windows

    def stage(self, pack: Pack, features: Floats) -> Tensor:
        """The buffer's next contents. torch reuses pinned memory only once its copy is done."""
        staged = torch.empty(len(self.buffer), dtype=torch.int32, pin_memory=self.buffer.is_cuda)
        words, numbers = staged.numpy(), (pack.ids, pack.positions, pack.owners, pack.sizes)
        _fill(words, self._ends, numbers, pack.lengths, features.ravel().view(np.int32))
        return staged

    def run(self, network: Network, attention: Callable[[Tensor], Attention]) -> Tensor:
        """[posts, every branch's outputs side by side]. `attention` is given the offsets."""
        *numbers, offsets, bits = self.buffer.tensor_split(self._ends)
        features = bits.view(torch.float32).view(self._table)
        inputs = (*(part.long() for part in numbers), features, attention(offsets))
        return torch.cat(network(*inputs), 1)
