"""Runs of text between spaces, and the links inside them."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.layout import CODE_POINTS, Kind

Text = NDArray[np.uint32]  # code points
Kinds = NDArray[np.uint8]  # the Kind of each


def code_points(text: str) -> Text:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def end_to_end(texts: Sequence[str]) -> tuple[Text, NDArray[np.int64]]:
    """Text n runs from `bounds[n]` to `bounds[n + 1]`."""
    return code_points("".join(texts)), np.array([0, *accumulate(map(len, texts))], np.int64)


@njit()
def classify(text: Text, character_kinds: Kinds) -> Kinds:
    kinds = np.empty(len(text), np.uint8)
    for at in range(len(text)):
        if text[at] < CODE_POINTS:
            kinds[at] = character_kinds[text[at]]
        else:
            kinds[at] = Kind.UNSEEN if text[at] >= 0xE0000 else Kind.LOWER
    return kinds


@njit()
def is_letter(kind: int) -> bool:
    return kind == Kind.LOWER or kind == Kind.UPPER


@njit()
def is_alphanumeric(kind: int) -> bool:
    return Kind.LOWER <= kind <= Kind.DIGIT


@njit()
def is_blank(kind: int) -> bool:
    return kind == Kind.SPACE or kind == Kind.LINE_BREAKS


@njit(inline="always")
def chunk_at(text: Text, kinds: Kinds, start: int) -> tuple[int, int]:
    """Where the chunk's link begins (at its end if it has none), and where the chunk ends.

    A link is "http://…", "www.…" or "name.tld/…", and runs to the end of the chunk.
    """
    link = -1
    host = word = at = start  # where the current dotted name and its last part begin
    scheme = -1  # where the letters before the last colon begin
    letters = 0
    previous = Kind.SPACE.value
    while at < len(kinds) and not is_blank(kinds[at]):
        kind = kinds[at]
        if link < 0 and kind != Kind.UNSEEN:
            if is_alphanumeric(kind):
                letters = letters + 1 if kind != Kind.DIGIT else 0
            else:
                if kind == Kind.COLONS:
                    scheme = word if 3 <= letters <= 5 else max(word, at - 5)
                elif kind == Kind.SLASHES and previous == Kind.COLONS:
                    link = scheme
                elif kind == Kind.SLASHES and host < word - 1 and 2 <= letters <= 4:
                    link = host if kinds[word - 1] == Kind.FULL_STOPS else -1
                elif kind == Kind.FULL_STOPS and at - word == 3 and at + 1 < len(kinds):
                    is_www = text[word] == text[word + 1] == text[word + 2] == ord("w")
                    link = word if is_www and is_alphanumeric(kinds[at + 1]) else -1
                if not (is_alphanumeric(previous) and kind in (Kind.FULL_STOPS, Kind.DASHES)):
                    host = at + 1
                word = at + 1
                letters = 0
            previous = kind
        at += 1
    return (at if link < 0 else link), at
