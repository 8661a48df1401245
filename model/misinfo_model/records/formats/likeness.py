"""Tells a cell of several lines from rows that lie between two stray quotes.

Both are valid CSV, so the only evidence is what the file's other rows look like.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

_GRID_LINES = 10
_DIGITS = re.compile(r"[0-9]+")
_LINE_ENDS = re.compile(r"[\r\n]+")
_THOUSANDS_AT_BREAK = re.compile(r"[0-9],[0-9]{3}\n|\n[0-9]{1,3},[0-9]{3}\b")


class RowLikeness:
    def __init__(self, separator: str, width: int, sample: Sequence[list[str]]) -> None:
        self._separator = separator
        self._labels: dict[int, set[str]] = {}
        self._shapes: dict[int, set[str]] = {}
        rows = [row for row in sample if len(row) >= width]
        # Labels repeat, and serial ids and dates repeat their shapes. Hashes tell nothing.
        few = len(rows) // 4
        for column in range(width):
            values = {_folded(row[column]) for row in rows}
            if 0 < len(values) <= few:
                self._labels[column] = values
            elif len(shapes := set(map(_shape, values))) <= max(few, 2):
                self._shapes[column] = shapes

    def holds_rows(self, cells: list[str]) -> bool:
        for column, cell in enumerate(cells):
            lines = _LINE_ENDS.split(cell)
            if '"' not in cell and self._is_a_grid(lines[1:-1], len(cells)):
                return True
            breaks = list(pairwise(lines))
            around = [self._cells_around(*pair, column, len(cells)) for pair in breaks]
            like_rows = sum(self._are_usual(others, cells) for others in around if others)
            # The sample may have shown only some of the labels, so a third is enough.
            if breaks and 3 * like_rows >= len(breaks):
                return True
        return False

    def _is_a_grid(self, lines: list[str], width: int) -> bool:
        """Needs no sample, which matters when nearly all of the file lies inside the cell."""
        separators = {line.count(self._separator) for line in lines}
        return width > 1 and len(lines) >= _GRID_LINES and separators == {width - 1}

    def _cells_around(self, before: str, after: str, column: int, width: int) -> dict[int, str]:
        """One row's last cells before a line break, and the next row's first, if they are there."""
        first = after.split(self._separator, column)[:-1]
        last = before.rsplit(self._separator, width - 1 - column)[1:]
        is_a_number = _THOUSANDS_AT_BREAK.search(f"{before[-5:]}\n{after[:8]}")
        if len(first) + len(last) < width - 1 or (width == 2 and is_a_number):
            return {}
        return {n: _folded(cell) for n, cell in (*enumerate(first), *enumerate(last, column + 1))}

    def _are_usual(self, others: dict[int, str], own: list[str]) -> bool:
        votes = [
            value in self._labels[n]
            if n in self._labels
            else _shape(value) in self._shapes[n] or _shape(value) == _shape(_folded(own[n]))
            for n, value in others.items()
            if n in self._labels or n in self._shapes
        ]
        return self._separator == "\t" or 2 * sum(votes) > len(votes)


def _folded(cell: str) -> str:
    return cell[:60].strip().lower()


def _shape(value: str) -> str:
    return _DIGITS.sub("0", value)
