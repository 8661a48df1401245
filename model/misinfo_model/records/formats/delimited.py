"""CSV and TSV: finding a file's separator, header and way of quoting."""

import csv
import re
from itertools import islice
from typing import NamedTuple

from misinfo_model.records.columns import is_number
from misinfo_model.records.formats.lines import Lines
from misinfo_model.records.formats.rows import Dialect, RowReader
from misinfo_model.records.formats.table import (
    Table,
    find_header,
    is_blank,
    table_of_cells,
    usual_width,
)
from misinfo_model.records.limits import MAX_RECORD_BYTES

# Ties go to the first. So a file of one column is read as TSV, and its commas stay text.
_SEPARATORS = "\t,;|"
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


class _Sample(NamedTuple):
    """The first lines under one separator. `ends` counts the lines up to each row's end."""

    separator: str
    rows: list[list[str]]
    ends: list[int]


def has_header(lines: Lines, text: str | None) -> bool:
    return any(find_header(sample.rows, text) for sample in _samples(lines))


def read_delimited(file: str, lines: Lines, text: str | None) -> Table:
    """`text` is the text column as the user gave it, if they did."""
    samples = _samples(lines)
    headed = [(header, sample) for sample in samples if (header := find_header(sample.rows, text))]
    names: list[str] | None = None
    if headed:
        header, sample = max(headed, key=lambda pair: pair[0].evidence)
        names, skipped = sample.rows[header.row], sample.ends[header.row]
        width = len(names)
    else:
        sample = max(samples, key=_regular_rows)
        skipped, (width, _) = 0, usual_width(sample.rows)
        if not is_number(text):
            # No header that we know, so an error follows. It lists this row's names.
            names = next((row for row in sample.rows if len(row) == width), None)
    dialect = Dialect(
        sample.separator,
        is_quoted=not (
            sample.separator == "\t" and _has_bare_quotes(lines.sample[skipped:], width)
        ),
        is_spaced=any(name.startswith(" ") for name in (names or [])[1:]),
    )
    if names and dialect.is_spaced:
        names = [name.strip().strip('"') for name in names]
    body = [row for row, end in zip(sample.rows, sample.ends, strict=True) if end > skipped]
    rows = RowReader(file, islice(lines, skipped, None), dialect, _widths(names, width, body), body)
    return table_of_cells(names, width, rows)


def _samples(lines: Lines) -> list[_Sample]:
    # The module's limit is global, and too low for an article. RowReader bounds a row's size.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
    samples = []
    for separator in _SEPARATORS:
        reader = csv.reader(lines.sample, delimiter=separator)
        read = [(row, reader.line_num) for row in reader]
        samples.append(_Sample(separator, [row for row, _ in read], [end for _, end in read]))
    return samples


def _regular_rows(sample: _Sample) -> float:
    width, count = usual_width(sample.rows)
    return count / sum(not is_blank(row) for row in sample.rows) if width > 1 else 0.5


def _widths(names: list[str] | None, width: int, body: list[list[str]]) -> list[int]:
    """The header's width first. A separator may end the header alone, or every row but it."""
    usual, _ = usual_width(body)
    is_padding = all(is_blank(row[width:]) for row in body if len(row) == usual)
    fits = is_padding if usual > width else names and is_blank(names[usual:])
    return [width, usual] if fits else [width]


def _has_bare_quotes(sample: list[str], width: int) -> bool:
    """Many TSV files are written with no quoting, and their quotation marks are text."""
    rows = [line.rstrip("\r\n").split("\t") for line in sample if not line.isspace()]
    if width < 2 or any(len(row) != width for row in rows):
        return False
    cells = [cell for row in rows for cell in row if '"' in cell]
    quoted = [cell for cell in cells if _QUOTED.fullmatch(cell)]
    return len(cells) - len(quoted) > sum('"' in cell[1:-1] for cell in quoted)
