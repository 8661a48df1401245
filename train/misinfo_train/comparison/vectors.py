"""Word vectors from a word2vec or GloVe file, which is streamed: only the wanted words are kept."""

import codecs
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from misinfo_model.errors import InputError
from misinfo_model.prepared import Floats
from misinfo_model.records.formats.opening import name_of, opened_bytes

_MAX_LINE = 1 << 20  # bytes
_HEADER = re.compile(rb"\s*(\d{1,12})\s+([1-9]\d{0,4})\s*")  # words, width
_BINARY_WORD = re.compile(rb"\n?([^ ]{0,1000}) ")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")


class _Malformed(ValueError):
    """Says where and how."""


def read_vectors(path: Path, words: Collection[str]) -> dict[str, Floats]:
    """Where the file lists a word twice, the first counts."""
    wanted = {word.encode(): word for word in words}
    vectors: dict[str, Floats] = {}
    with opened_bytes(path) as stream:
        try:
            for word, vector in _entries(stream, wanted):
                if not np.isfinite(vector).all():
                    raise _Malformed("it holds a value that is no finite number")
                vectors.setdefault(wanted[word], vector)
        except _Malformed as error:
            raise InputError(
                f"{name_of(path)} is no whole word2vec or GloVe file ({error}): give --vectors one "
                "that is plain, or in gzip or zstd"
            ) from None
    return vectors


def _entries(
    stream: io.BufferedIOBase, wanted: Collection[bytes]
) -> Iterator[tuple[bytes, Floats]]:
    start = stream.read(_MAX_LINE).removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"PK\x03\x04"):
        raise _Malformed("it is a zip archive, which must be unpacked first")
    first, _, rest = start.partition(b"\n")
    header = _HEADER.fullmatch(first)
    if header is None:
        return _text(_lines(start, stream), 1, None, len(first.split()) - 1, wanted)
    count, width = map(int, header.groups())
    # Four-byte floats soon hold a control character, and text never does.
    if _CONTROL.search(rest[:4096]):
        return _binary(rest, stream, count, width, wanted)
    return _text(_lines(rest, stream), 2, count, width, wanted)


def _lines(start: bytes, stream: io.BufferedIOBase) -> Iterator[bytes]:
    start += stream.readline(_MAX_LINE)
    return chain(start.split(b"\n"), iter(lambda: stream.readline(_MAX_LINE), b""))


def _text(
    lines: Iterable[bytes], first: int, count: int | None, width: int, wanted: Collection[bytes]
) -> Iterator[tuple[bytes, Floats]]:
    if width < 2:
        raise _Malformed("its first line is not a word and its numbers, with spaces between")
    seen = 0
    for number, line in enumerate(lines, first):
        if not (start := line.split(maxsplit=1)):
            continue
        seen += 1
        if start[0] not in wanted and seen > 1:
            continue
        *word, numbers = line.split(maxsplit=1)
        vector = _numbers(numbers.split()[-width:])
        extra = numbers.split()[:-width]
        # Some of GloVe's "words" have spaces in them.
        if vector is None or len(vector) < width or (extra and _numbers(extra[-1:]) is not None):
            raise _Malformed(f"line {number:,} is not a word and {width} numbers")
        if not extra and word[0] in wanted:
            yield word[0], vector
    if count not in (None, seen):
        raise _Malformed(f"its first line promises {count:,} words, and {seen:,} follow")


def _numbers(fields: list[bytes]) -> Floats | None:
    try:
        with np.errstate(over="ignore"):
            return np.array([float(field) for field in fields], np.float32)
    except ValueError:
        return None


def _binary(
    buffer: bytes, stream: io.BufferedIOBase, count: int, width: int, wanted: Collection[bytes]
) -> Iterator[tuple[bytes, Floats]]:
    place, size = 0, 4 * width
    for number in range(1, count + 1):
        if len(buffer) - place < size + 1024:
            buffer, place = buffer[place:] + stream.read(_MAX_LINE), 0
        word = _BINARY_WORD.match(buffer, place)
        if word is None or word.end() + size > len(buffer):
            raise _Malformed(f"it breaks off at word {number:,} of {count:,}")
        if word[1] in wanted:
            yield word[1], np.frombuffer(buffer, "<f4", width, word.end()).copy()
        place = word.end() + size
    if (buffer[place:] + stream.read(16)).strip():
        raise _Malformed(f"it holds more than the {count:,} words that its first line promises")
