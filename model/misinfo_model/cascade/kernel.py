"""A first stage's logits, compiled and without the GIL. A test holds them equal to torch's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray

from misinfo_model.network.fused import Branch
from misinfo_model.network.heads import FEATURE_LIMIT
from misinfo_model.network.wording import SPREAD as SPREAD
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import WINDOW, Ints, Windows


@dataclass(frozen=True)
class Kernel:
    terms: Floats  # [buckets, labels + 1] what a gram adds to the logits, and to the squared length
    scale: Floats  # [2, features] mean, and 1 / spread
    slopes: Floats  # [labels, features]
    bias: Floats  # [labels]

    @classmethod
    def of(cls, stage: Branch) -> Self:
        assert stage.wording is not None
        rarity, scale = stage.wording.rarity[:, None], stage.head.feature_scale
        terms = rarity * torch.cat([stage.wording.weights, rarity], 1)
        tensors = (terms, torch.stack([scale.mean, 1 / scale.spread]), *stage.head.out.parameters())
        return cls(*(tensor.detach().numpy() for tensor in tensors))

    def logits(self, windows: Windows, features: Floats) -> tuple[Floats, Floats]:
        """[texts, labels] from the features alone, and with the tokens too."""
        headed = _head(features, self.scale, self.slopes, FEATURE_LIMIT) + self.bias
        return headed, headed + _wording(windows.ids, windows.sizes, self.terms, WINDOW, SPREAD)


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _head(features: Floats, scale: Floats, slopes: Floats, limit: float) -> Floats:
    logits = np.empty((len(features), len(slopes)), np.float32)
    most = np.float32(limit)
    for text in range(len(features)):
        for label in range(len(slopes)):
            total = np.float32(0)
            for n in range(features.shape[1]):
                scaled = (features[text, n] - scale[0, n]) * scale[1, n]
                total += min(max(scaled, -most), most) * slopes[label, n]
            logits[text, label] = total
    return logits


@njit(nogil=True, cache=True)
def _wording(ids: Ints, sizes: Ints, terms: Floats, window: int, spread: int) -> Floats:
    buckets, labels = np.uint64(len(terms)), terms.shape[1] - 1
    # All buckets first: the reads of `terms` miss the cache, and overlap only in a short loop.
    grams = np.empty(2 * len(ids), np.uint32)
    first = 0
    for size in sizes:
        for start in range(first, first + size, window):
            before = 0
            for at in range(start, min(start + window, first + size)):
                grams[2 * at] = np.uint64(ids[at]) % buckets
                grams[2 * at + 1] = np.uint64((before + 1) * spread + ids[at]) % buckets
                before = ids[at]
        first += size
    logits = np.empty((len(sizes), labels), np.float32)
    first = 0
    for text, size in enumerate(sizes):
        own, first = grams[first : first + 2 * size], first + 2 * size
        length = np.sqrt(_sum(terms, own, labels) + 1)
        for label in range(labels):
            logits[text, label] = _sum(terms, own, label) / length
    return logits


@njit()
def _sum(terms: Floats, grams: NDArray[np.uint32], column: int) -> float:
    total = 0.0
    for gram in grams:
        total += terms[gram, column]
    return total
