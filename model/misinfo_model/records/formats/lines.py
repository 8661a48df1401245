"""A text file's lines, in bounded memory, with a look at its first ones."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TextIO

from misinfo_model.records.limits import MAX_RECORD_BYTES

_PIECE_CHARS = MAX_RECORD_BYTES + len("\r\n")
_SAMPLE_LINES = 1000
_SAMPLE_CHARS = 1_000_000

Line = tuple[int, str | None]  # number from 1; text with its line end, or None if too long


class Lines:
    """Can be iterated once. A live source's `sample` is its first line, as more may never come."""

    def __init__(self, stream: TextIO, is_live: bool) -> None:
        self._rest = iter(partial(stream.readline, _PIECE_CHARS), "")
        self.sample: list[str] = []
        self.first = ""
        size = 0
        for piece in self._rest:
            self.sample.append(piece)
            size += len(piece)
            if not self.first and not piece.isspace():
                self.first = piece
            is_enough = self.first and (is_live or len(self.sample) >= _SAMPLE_LINES)
            if is_enough or size >= _SAMPLE_CHARS:
                break

    def pieces(self) -> Iterator[str]:
        """All the text, cut at line ends and within lines that are too long."""
        return chain(self.sample, self._rest)

    def __iter__(self) -> Iterator[Line]:
        pieces = self.pieces()
        for number, piece in enumerate(pieces, 1):
            if not _is_cut(piece):
                yield number, piece
                continue
            yield number, None
            while _is_cut(piece):
                piece = next(pieces, "")


def _is_cut(piece: str) -> bool:
    return len(piece) == _PIECE_CHARS and piece[-1] not in "\r\n"
