"""Grouping near-copies as they pass, by MinHash, in tables of a fixed size."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.scan.chunks import Text
from misinfo_model.text.identity import essences, mix
from misinfo_report.bootstrap import Ints, Mask

GROUPS = 1 << 17
SIZE, FLAGS, FIRST, LAST = range(4)
"""A group's figures. Its times are 0 until a post has one."""
NO_GROUP = -1

_SHINGLE = 5  # characters
_SHORTEST = 20
"""Characters of an essence. Many people write "thank you" without copying anyone."""
_HASHES = 64
_BANDS = _HASHES // 4  # four hashes of a byte make a band
_ALIKE = 32
"""Equal hashes. About half of two texts' shingles are then shared."""
_CANDIDATES = 8
"""Groups of which the smallest gives way to a new one."""


class Groups:
    """A post joins the group whose first post it is most like. Large groups stay to the end."""

    def __init__(self, capacity: int = GROUPS) -> None:
        self.figures = np.zeros((capacity, 4), np.int64)
        self._signatures = np.zeros((capacity, _HASHES), np.uint8)
        self._index = np.zeros((_BANDS, capacity), np.int32)
        self._hand = 0

    def add(self, folded: Sequence[str], times: Ints, flags: Mask) -> tuple[Ints, Mask]:
        """Each post's group, and whether it started that group, in place of any earlier one."""
        groups, is_first = np.full(len(folded), NO_GROUP), np.zeros(len(folded), bool)
        signatures, is_long = _sign(*essences(folded))
        state = self.figures, self._signatures, self._index, self._hand
        self._hand = _assign(signatures, is_long, times, flags, *state, groups, is_first)
        return groups, is_first


@njit(cache=True)
def _sign(kept: Text, bounds: Ints, has_words: Mask) -> tuple[NDArray[np.uint8], Mask]:
    factors = np.array([mix(np.uint64(k + 1)) | np.uint64(1) for k in range(_HASHES)])
    factors = factors.astype(np.uint32)
    signatures = np.zeros((len(has_words), _HASHES), np.uint8)
    is_long = bounds[1:] - bounds[:-1] >= _SHORTEST
    for n in np.flatnonzero(is_long):
        least = np.full(_HASHES, 2**32 - 1, np.uint32)
        # Links to one site look alike, so a post of links alone is one long shingle.
        width = _SHINGLE if has_words[n] else bounds[n + 1] - bounds[n]
        for at in range(bounds[n], bounds[n + 1] - width + 1):
            shingle = np.uint64(1)
            for place in range(at, at + width):
                shingle = shingle * np.uint64(1_000_003) + np.uint64(kept[place])
            short = np.uint32(mix(shingle))
            for k in range(_HASHES):
                least[k] = min(least[k], np.uint32(short * factors[k]))
        for k in range(_HASHES):
            signatures[n, k] = least[k] >> 8 & 0xFF
    return signatures, is_long


@njit(cache=True)
def _assign(
    signatures: NDArray[np.uint8],
    is_long: Mask,
    times: Ints,
    flags: Mask,
    figures: Ints,
    known: NDArray[np.uint8],
    index: NDArray[np.int32],
    hand: int,
    groups: Ints,
    is_first: Mask,
) -> int:
    """The index may point at a group that has gone, so a signature has the last word."""
    capacity = len(figures)
    bands, known_bands = signatures.view(np.uint32), known.view(np.uint32)
    for n in np.flatnonzero(is_long):
        group, best = NO_GROUP, _ALIKE - 1
        for band in range(_BANDS):
            other = index[band, bands[n, band] % capacity]
            if known_bands[other, band] == bands[n, band] and other != group:
                alike = int(np.count_nonzero(known[other] == signatures[n]))
                if alike > best:
                    group, best = other, alike
        if group == NO_GROUP:
            group = hand
            for step in range(1, _CANDIDATES):
                if figures[(hand + step) % capacity, SIZE] < figures[group, SIZE]:
                    group = (hand + step) % capacity
            # Groups of one are all as small, so the oldest goes first.
            hand = (group + 1) % capacity
            figures[group], known[group], is_first[n] = 0, signatures[n], True
        own, groups[n] = figures[group], group
        own[SIZE] += 1
        own[FLAGS] += flags[n]
        if times[n] > 0:
            own[FIRST], own[LAST] = min(own[FIRST] or times[n], times[n]), max(own[LAST], times[n])
        for band in range(_BANDS):
            cell = known_bands[group, band] % capacity
            other = index[band, cell]
            if figures[other, SIZE] <= own[SIZE] or known_bands[other, band] % capacity != cell:
                index[band, cell] = group
    return hand
