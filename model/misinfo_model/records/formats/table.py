"""What the formats with columns have in common."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from misinfo_model.records.columns import HEADLINES, is_number, is_sentence, plain_name, role_of
from misinfo_model.records.unreadable import UnreadableLine

# How far down a file its header may stand.
HEADER_ROWS = 30


class Row(NamedTuple):
    line: int
    fields: dict[str, Any]


Cells = tuple[int, list[str]]  # line, cells


@dataclass(frozen=True)
class Table:
    """`read` runs once, and gives the columns that it is asked for, or more."""

    names: Sequence[str]
    read: Callable[[Sequence[str]], Iterator[Row | UnreadableLine]]
    is_headerless: bool = False


class Header(NamedTuple):
    """The row that names the columns. Of two, the one with more `evidence` is the likelier."""

    evidence: tuple[int, int]
    row: int


def is_blank(cells: Iterable[str]) -> bool:
    return not any(map(str.strip, cells))


def usual_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(cells) for cells in rows if not is_blank(cells))
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def find_header(rows: Sequence[list[str]], text: str | None) -> Header | None:
    """The row that names the text column: `text` if that is given, else an obvious one."""
    candidates = list(enumerate(rows[:HEADER_ROWS]))
    if is_number(text):
        # The file may have no header, and then no row may be taken for a title above one.
        width, _ = usual_width(rows)
        candidates = [(n, row) for n, row in candidates if len(row) == width and not is_blank(row)]
        del candidates[1:]
    headers = [
        Header(evidence, number)
        for number, cells in candidates
        if (evidence := _evidence(cells, text, is_first=number == 0))
    ]
    return max(headers, key=lambda header: header.evidence, default=None)


def _evidence(cells: list[str], text: str | None, is_first: bool) -> tuple[int, int] | None:
    names = [plain_name(cell[:200]) for cell in cells]
    roles = {role_of(name) for name in names} - {None}
    if text is None:
        has_text = "text" in roles or any(name in HEADLINES for name in names)
    elif is_number(text):
        has_text = "text" in map(role_of, names[int(text) - 1 : int(text)])
    else:
        has_text = plain_name(text) in names
    # One known word beside a sentence is likelier a row whose source is "tweet".
    is_a_post = text is None and not is_first and any(map(is_sentence, names))
    if len(roles) < 2 and (is_a_post or not has_text):
        return None
    return has_text + min(len(roles), 2), min(sum(map(bool, names)), 2)


def table_of_cells(
    header: list[str] | None, width: int, rows: Iterable[Cells | UnreadableLine]
) -> Table:
    """Blank rows are passed over, and so is the header again where files were joined."""
    names = [*(header or ()), *[""] * width][:width]
    counts = Counter(names)
    # Padding keeps repeated names apart as keys, while they still match as names.
    names = [
        name + " " * (number if counts[name] > 1 else 0) if name.strip() else str(number)
        for number, name in enumerate(names, 1)
    ]

    def read(_: Sequence[str]) -> Iterator[Row | UnreadableLine]:
        for row in rows:
            if isinstance(row, UnreadableLine):
                yield row
            elif not is_blank(row[1]) and row[1] != header:
                yield Row(row[0], dict(zip(names, row[1], strict=False)))

    return Table(names, read, is_headerless=header is None)
