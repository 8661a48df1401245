"""Token ids cut into the windows that the encoder reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

WINDOW = 128
"""Tokens in a full window, with those that frame its text."""
MAX_WINDOWS = 8


def starts_of(lengths: Ints) -> Ints:
    """Where each of these runs begins, when they are laid end to end."""
    return np.cumsum(lengths) - lengths


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, end to end."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())


@dataclass(frozen=True)
class Windows:
    """The windows of several texts, end to end. Only a text's last window can be short."""

    ids: Ints  # [tokens]
    sizes: Ints  # [texts] tokens in all of a text's windows; 0 for a text that is not read

    @classmethod
    def cut(
        cls, ids: Ints, counts: Ints, limits: Ints, start: Sequence[int], end: Sequence[int]
    ) -> tuple[Self, NDArray[np.bool_]]:
        """Cut each text into at most its limit of windows, and say which lost tokens."""
        frame = len(start) + len(end)
        kept = np.minimum(counts, limits * (WINDOW - frame))
        windows = np.minimum(np.maximum(-(-kept // (WINDOW - frame)), 1), limits)
        cut = cls(np.empty(kept.sum() + frame * windows.sum(), np.int64), kept + frame * windows)
        lengths, _ = cut.layout()
        firsts = starts_of(lengths)
        cut.ids[firsts[:, None] + np.arange(len(start))] = start
        cut.ids[(firsts + lengths)[:, None] + np.arange(-len(end), 0)] = end
        cut.ids[ranges(firsts + len(start), lengths - frame)] = ids[ranges(starts_of(counts), kept)]
        return cut, (kept < counts) & (limits > 0)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.sizes for part in parts]),
        )

    @property
    def counts(self) -> Ints:
        """Windows in each text."""
        return -(-self.sizes // WINDOW)

    def layout(self) -> tuple[Ints, Ints]:
        """Each window's length, and the text that it belongs to."""
        counts = self.counts
        texts = np.repeat(np.arange(len(counts)), counts)
        earlier = ranges(np.zeros_like(counts), counts)
        return np.minimum(self.sizes[texts] - earlier * WINDOW, WINDOW), texts

    def token_places(self, texts: Ints | slice) -> Ints:
        """Where these texts' tokens lie in `ids`."""
        return ranges(starts_of(self.sizes)[texts], self.sizes[texts])

    def __getitem__(self, texts: Ints | slice) -> Self:
        return type(self)(self.ids[self.token_places(texts)], self.sizes[texts])
