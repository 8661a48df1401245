"""The rows of a CSV or TSV file. A stray quote costs its own row, and hides no other."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from misinfo_model.errors import InputError
from misinfo_model.records.document import SURROGATE, not_utf8, too_large
from misinfo_model.records.formats.likeness import RowLikeness
from misinfo_model.records.formats.lines import Line
from misinfo_model.records.formats.table import Cells, is_blank
from misinfo_model.records.limits import MAX_RECORD_BYTES
from misinfo_model.records.unreadable import Fault, UnreadableLine

_MEND_QUOTE = "put the cell in quotes, and double the quotes within it"


class Dialect(NamedTuple):
    separator: str
    is_quoted: bool
    is_spaced: bool


class RowReader:
    """`widths` are the cell counts that a row may have; `sample` shows what rows look like."""

    def __init__(
        self,
        file: str,
        lines: Iterator[Line],
        dialect: Dialect,
        widths: Sequence[int],
        sample: Sequence[list[str]],
    ) -> None:
        self._file = file
        self._lines = lines
        self._dialect = dialect
        self._widths = widths
        self._likeness = RowLikeness(dialect.separator, widths[0], sample)
        self._taken: list[Line] = []
        self._again: deque[Line] = deque()
        self._lines_reread = 0

    def __iter__(self) -> Iterator[Cells | UnreadableLine]:
        while True:
            self._taken = []
            cells = self._parse()
            if not self._taken:
                return
            if cells is None or not (len(cells) in self._widths or is_blank(cells)):
                yield self._first_line_alone(cells)
            elif len(self._taken) > 1 and self._likeness.holds_rows(cells):
                yield self._swallowed()
            else:
                yield self._checked(cells)

    def _parse(self) -> list[str] | None:
        reader = csv.reader(
            self._feed(),
            delimiter=self._dialect.separator,
            quoting=csv.QUOTE_MINIMAL if self._dialect.is_quoted else csv.QUOTE_NONE,
            skipinitialspace=self._dialect.is_spaced,
            strict=True,
        )
        try:
            return next(reader, None)
        except csv.Error:
            return None

    def _feed(self) -> Iterator[str]:
        size = 0
        while line := self._again.popleft() if self._again else next(self._lines, None):
            self._taken.append(line)
            if line[1] is None or (size := size + len(line[1])) > MAX_RECORD_BYTES:
                return
            yield line[1]

    def _checked(self, cells: list[str]) -> Cells | UnreadableLine:
        number = self._taken[0][0]
        if any(not cell.isascii() and SURROGATE.search(cell) for cell in cells):
            return not_utf8().at(number)
        return number, cells

    def _first_line_alone(self, cells: list[str] | None) -> Cells | UnreadableLine:
        """Gives back the lines after the first, which an open quote may have drawn in."""
        (number, text), *rest = self._taken
        self._again.extendleft(reversed(rest))
        self._lines_reread += len(rest)
        if self._lines_reread > 10 * self._taken[-1][0]:
            raise InputError(
                f"{self._file}: quotes never close around line {number}: {_MEND_QUOTE}."
            )
        if text is None or len(text) > MAX_RECORD_BYTES:
            return too_large().at(number)
        if bare := self._bare_cells(text):
            return self._checked(bare)
        if cells is None:
            return UnreadableLine(number, Fault.BAD_ROW, f"a quote is unbalanced: {_MEND_QUOTE}")
        reason = f"expected {self._widths[0]} cells and found {len(cells)}"
        return UnreadableLine(
            number,
            Fault.BAD_ROW,
            f"{reason}: add any that is missing, and quote any with a separator",
        )

    def _bare_cells(self, text: str) -> list[str] | None:
        """Text seldom holds a tab, so a line with the right number of them is a row."""
        cells = text.rstrip("\r\n").split("\t")
        return cells if self._dialect.separator == "\t" and len(cells) in self._widths else None

    def _swallowed(self) -> Cells | UnreadableLine:
        if all(self._bare_cells(text or "") for _, text in self._taken):
            return self._first_line_alone(None)
        first, last = self._taken[0][0], self._taken[-1][0]
        reason = f"quotes join lines {first} to {last} into one row, but each looks like a row"
        return UnreadableLine(first, Fault.BAD_ROW, f"{reason}: {_MEND_QUOTE}")
