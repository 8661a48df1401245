"""Words are known by 63-bit hashes, so a table needs no strings."""

from collections.abc import Iterable

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.layout import BUCKET_BITS, KEY_BITS, UNKNOWN_WORD
from misinfo_model.features.scan.chunks import Text, code_points

Buckets = NDArray[np.int32]


@njit()
def extend_key(key: int, part: int) -> int:
    # Unsigned, because LLVM may assume that a signed product never overflows.
    mixed = np.uint64(key ^ (key >> 29) ^ part) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed >> np.uint64(64 - KEY_BITS)))


@njit()
def key_of(text: Text, start: int, end: int) -> int:
    """Ignores ASCII case and the apostrophe's curl. The empty word has key 0."""
    key = 0
    for at in range(start, end):
        character = int(np.int64(text[at]))
        if ord("A") <= character <= ord("Z"):
            character += ord("a") - ord("A")
        key = extend_key(key, ord("'") if character == 0x2019 else character)
    return key


@njit()
def find_word(key: int, keys: NDArray[np.int64], buckets: Buckets) -> int:
    bucket = key >> (KEY_BITS - BUCKET_BITS)
    for word in range(buckets[bucket], buckets[bucket + 1]):
        if keys[word] == key:
            return word
    return UNKNOWN_WORD


def word_keys(words: Iterable[str]) -> list[int]:
    return [key_of(code_points(word), 0, len(word)) for word in words]
