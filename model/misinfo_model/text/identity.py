"""When two texts count as the same one: in verdicts, in reports and among training rows."""

import string
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.layout import CODE_POINTS, Kind
from misinfo_model.features.scan.chunks import (
    Kinds,
    Text,
    chunk_at,
    classify,
    end_to_end,
    is_alphanumeric,
)
from misinfo_model.text.reading import readable
from misinfo_model.text.windows import Ints

Essences = tuple[Text, Ints, NDArray[np.bool_]]
"""Texts end to end, their bounds, and whether each has more than links and mentions."""

_WORDS, _LINKS, _ALL = range(3)
_ENDINGS = b"com org net gov edu int io co ly gl gd tt be me tv uk de fr ru"
"""Of the hosts that count as links without "http://" or "www" before them."""
_DOMAINS = tuple(map(int.from_bytes, _ENDINGS.split()))
_WWW = int.from_bytes(b"www")
_UNSPACED = 0x0E00  # Thai, and the scripts after it
_LONGEST_UNSPACED_NAME = 16


def _character_kinds() -> Kinds:
    """Stored fingerprints must outlive Python's Unicode data, so all is listed here."""
    kinds = np.full(CODE_POINTS, Kind.LOWER, np.uint8)
    for kind, points in {
        Kind.SYMBOLS: [*map(ord, string.punctuation), *range(0x2010, 0x2C00)],
        Kind.EMOJI: range(0x1F000, CODE_POINTS),
        Kind.DIGIT: map(ord, string.digits),
        Kind.SPACE: [*map(ord, string.whitespace), 0x85, 0x2028, 0x2029],
        Kind.COLONS: [ord(":")],
        Kind.SLASHES: [ord("/")],
        Kind.FULL_STOPS: [ord(".")],
        Kind.DASHES: [ord("-")],
        # Accents, and what shapes or joins emoji: tricks can cost a text these too.
        Kind.UNSEEN: [*range(0x0300, 0x0370), 0x200C, 0x200D, 0x20E3, 0xFE0E, 0xFE0F],
    }.items():
        kinds[list(points)] = kind
    return kinds


_KINDS = _character_kinds()


def fingerprints(folded: Sequence[str]) -> Ints:
    """Equal for texts that differ only in case, accents, spacing, links, mentions and "RT"."""
    kept, bounds, _ = essences(folded)
    return _hashes(kept, bounds)


def text_hashes(texts: Iterable[str]) -> Ints:
    """The fingerprints that these texts' verdicts have."""
    return fingerprints(readable(list(texts))[0])


def essences(folded: Sequence[str]) -> Essences:
    """The characters that fingerprints are taken of."""
    plain = [text if text.isascii() else _caseless(text) for text in folded]
    return _essences(*end_to_end(plain), _KINDS)


def _caseless(text: str) -> str:
    # Turkish has two small letters for "I".
    return unicodedata.normalize("NFKD", text).casefold().replace("ı", "i")


@njit(nogil=True, cache=True)
def _essences(texts: Text, bounds: Ints, character_kinds: Kinds) -> Essences:
    lower = np.empty_like(texts)
    for at in range(len(texts)):
        lower[at] = texts[at] + 32 * (ord("A") <= texts[at] <= ord("Z"))
    kinds = classify(lower, character_kinds)
    kept, ends = np.empty_like(lower), np.zeros_like(bounds)
    has_words = np.zeros(len(bounds) - 1, np.bool_)
    for n in range(len(bounds) - 1):
        text, own = lower[bounds[n] : bounds[n + 1]], kinds[bounds[n] : bounds[n + 1]]
        # Each copy has its own links and addressees. A post of those alone has nothing else.
        for part in (_WORDS, _LINKS, _ALL):
            ends[n + 1] = ends[n] + _keep(text, own, part, kept[ends[n] :])
            if ends[n + 1] > ends[n]:
                has_words[n] = part == _WORDS
                break
    return kept, ends, has_words


@njit()
def _keep(text: Text, kinds: Kinds, part: int, kept: Text) -> int:
    """Copy that part of the text, and return its length."""
    count = at = 0
    says_something = part != _WORDS
    while at < len(text):
        if kinds[at] == Kind.SPACE:
            at += 1
            continue
        link, end = chunk_at(text, kinds, at)
        if link < end and not _is_surely_link(text, link, end):
            link = end
        if count == 0 and end - at == 2 and text[at] == ord("r") and text[at + 1] == ord("t"):
            at = end if part == _WORDS else at
        at, last = (at, link) if part == _WORDS else (link if part == _LINKS else at, end)
        before, has_address, has_content = count, link < end, part != _WORDS
        if last < end and last > at and text[last - 1] in (ord("("), ord("["), ord("<")):
            last -= 1
        while at < last:
            may_open = part == _WORDS and (text[at] == ord("@") or text[at] == ord("u"))
            past = _mention_end(text, kinds, at, last) if may_open else at
            if past > at:
                at, has_address = past, True
                continue
            kept[count] = text[at]
            count += kinds[at] != Kind.UNSEEN
            has_content |= is_alphanumeric(kinds[at]) or text[at] >= 0x2190  # arrows, emoji
            at += 1
        if has_address and not has_content:  # its punctuation goes with it: ".@name"
            count = before
        says_something |= has_content
        at = end
    return count if says_something else 0


@njit()
def _is_surely_link(text: Text, link: int, end: int) -> bool:
    """Dropping words would make different posts one: "safe.True/false" is no "name.tld/path"."""
    ending = 0
    for at in range(link, end):
        if text[at] == ord(":") or (text[at] == ord(".") and ending == _WWW):
            return True
        if text[at] == ord("/"):
            break
        ending = (
            0 if text[at] == ord(".") else (ending << 8 | min(int(np.int64(text[at])), 255)) % 2**40
        )
    return ending in _DOMAINS


@njit()
def _mention_end(text: Text, kinds: Kinds, start: int, last: int) -> int:
    """Past "@name", "@name@host.example" or "u/name" and a comma or colon; else `start`."""
    name = start + 1 if text[start] == ord("@") else start + 2
    if name >= last or (start > 0 and is_alphanumeric(kinds[start - 1])):
        return start
    if text[start] == ord("u") and text[start + 1] != ord("/"):
        return start
    at = name
    while at < last and (
        is_alphanumeric(kinds[at])
        or text[at] in (ord("@"), ord("_"))
        or kinds[at] == Kind.UNSEEN
        or (text[at] in (ord("."), ord("-")) and at + 1 < last and is_alphanumeric(kinds[at + 1]))
    ):
        # In scripts without spaces, a post's words can follow straight on.
        is_unspaced = text[at] >= _UNSPACED and kinds[at] != Kind.UNSEEN
        if is_unspaced and (text[name] < _UNSPACED or at - name >= _LONGEST_UNSPACED_NAME):
            break
        at += 1
    return at + (at < last and text[at] in (ord(":"), ord(",")))


@njit(nogil=True, cache=True)
def _hashes(kept: Text, bounds: Ints) -> Ints:
    hashes = np.empty(len(bounds) - 1, np.int64)
    for n in range(len(hashes)):
        state = np.uint64(bounds[n + 1] - bounds[n] + 1)
        for at in range(bounds[n], bounds[n + 1], 2):
            second = kept[at + 1] if at + 1 < bounds[n + 1] else np.uint32(0)
            state = mix(state ^ np.uint64(kept[at]) ^ np.uint64(second) << np.uint64(32))
        hashes[n] = mix(state)
    return hashes


@njit()
def mix(value: np.uint64) -> np.uint64:
    """One to one, and every bit moves many others."""
    value = (value ^ value >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return value ^ value >> np.uint64(29)
