"""Token ids cut into the windows that the encoder reads.

The loops are compiled, and keep the GIL. numpy would give it up at each step, and in a busy worker
getting it back takes far longer than the step.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

Ints = NDArray[np.int64]

WINDOW = 128
"""Tokens in a full window, with those that frame its text."""
MAX_WINDOWS = 8


@njit(cache=True)
def starts_of(lengths: Ints) -> Ints:
    """Where each of these runs begins, when they are laid end to end."""
    starts = np.zeros(len(lengths), np.int64)
    for run in range(1, len(lengths)):
        starts[run] = starts[run - 1] + lengths[run - 1]
    return starts


@njit(cache=True, boundscheck=True)
def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, end to end."""
    places, at = np.empty(lengths.sum(), np.int64), 0
    for run, length in enumerate(lengths):
        for step in range(length):
            places[at + step] = starts[run] + step
        at += length
    return places


@njit(cache=True, boundscheck=True)
def _take(ids: Ints, sizes: Ints, texts: Ints) -> tuple[Ints, Ints]:
    return ids[ranges(starts_of(sizes)[texts], sizes[texts])], sizes[texts]


@njit(cache=True)
def _layout(sizes: Ints) -> tuple[Ints, Ints]:
    count, at = (-(-sizes // WINDOW)).sum(), 0
    lengths, texts = np.empty(count, np.int64), np.empty(count, np.int64)
    for text, size in enumerate(sizes):
        for left in range(size, 0, -WINDOW):
            lengths[at], texts[at] = min(left, WINDOW), text
            at += 1
    return lengths, texts


@njit(cache=True, boundscheck=True)
def _cut(
    ids: Ints, counts: Ints, limits: Ints, start: Ints, end: Ints
) -> tuple[Ints, Ints, NDArray[np.bool_]]:
    frame = len(start) + len(end)
    kept = np.minimum(counts, limits * (WINDOW - frame))
    sizes = kept + frame * np.minimum(np.maximum(-(-kept // (WINDOW - frame)), 1), limits)
    framed, unread, at = np.empty(sizes.sum(), np.int64), starts_of(counts), 0
    lengths, texts = _layout(sizes)
    for window, text in enumerate(texts):
        first, unread[text] = unread[text], unread[text] + lengths[window] - frame
        for part in (start, ids[first : unread[text]], end):
            for token in part:
                framed[at] = token
                at += 1
    return framed, sizes, (kept < counts) & (limits > 0)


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
        framed, sizes, lost = _cut(
            ids, counts, limits, np.array(start, np.int64), np.array(end, np.int64)
        )
        return cls(framed, sizes), lost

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
        return _layout(self.sizes)

    def __getitem__(self, texts: Ints | slice) -> Self:
        if isinstance(texts, slice):
            texts = np.arange(*texts.indices(len(self.sizes)))
        return type(self)(*_take(self.ids, self.sizes, texts))
