"""Labels from a file of their own, to be joined to posts by id."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from misinfo_model.errors import InputError
from misinfo_model.judgement import Task
from misinfo_model.records import Fault, Record, UnreadableLine, UnreadableRecord, normalise_label
from misinfo_model.records.columns import ColumnFinder
from misinfo_model.records.document import parse
from misinfo_model.records.fields import find
from misinfo_model.records.formats.opening import name_of, opened
from misinfo_model.records.formats.table import Row, Table
from misinfo_model.records.post import as_text, post_id
from misinfo_report.audit import Band
from misinfo_report.cells import id_of

_JSON_ROWS_FOR_NAMES = 1000
SAMPLING = ("weight", "band", "occurrence")
"""The columns that say how the labelled posts were drawn."""


class Label(NamedTuple):
    name: str
    weight: float | None = None
    line: int = 0


@dataclass
class LabelBook:
    file: str
    labels: dict[tuple[str, int], Label] = field(default_factory=dict)
    """By id and occurrence, since an edit repeats its post's id. Occurrence 0 stands for all."""
    is_weighted: bool = False
    is_audit: bool = False
    missing_bands: int = 0
    """Of an audit sample: the bands of scores in which no row has a label."""
    blank: int = 0
    repeated: int = 0
    unreadable: list[UnreadableLine] = field(default_factory=list)

    def check_against(self, task: Task) -> None:
        for label in self.labels.values():
            if label.name not in task.labels:
                raise InputError(
                    f"{self.file}, line {label.line}: the label {label.name[:40]!r} is unknown to "
                    f"the model: use one of {', '.join(map(repr, task.labels))}, or leave it blank"
                )


class Join:
    """Hands out a book's labels as the posts pass, and counts those that found none."""

    def __init__(self, book: LabelBook) -> None:
        self._labels = book.labels
        self._met = dict.fromkeys((post for post, _ in book.labels), 0)

    def label_of(self, post: str) -> Label | None:
        if post not in self._met:
            return None
        self._met[post] += 1
        return self._labels.get((post, self._met[post])) or self._labels.get((post, 0))

    @property
    def unmatched(self) -> int:
        return sum(self._met[post] < max(occurrence, 1) for post, occurrence in self._labels)


def read_labels(
    path: Path, id_column: str | None = None, label_column: str | None = None
) -> LabelBook:
    with opened(path, id_column) as contents:
        table = contents if isinstance(contents, Table) else _json_table(contents)
        finder = ColumnFinder(name_of(path), table.names, "column")
        columns = finder.named(SAMPLING) | {
            "id": finder.required("id", id_column),
            "label": finder.required("label", label_column),
        }
        rows = (
            Row(row.line, {role: find(row.fields, column) for role, column in columns.items()})
            if isinstance(row, Row)
            else row
            for row in table.read(list(columns.values()))
        )
        return book_of(finder.file, columns, rows)


def book_of(file: str, roles: Collection[str], rows: Iterable[Row | UnreadableLine]) -> LabelBook:
    """A row has a field for each of the `roles`: id, label, and any of `SAMPLING`."""
    book = LabelBook(file, is_weighted="weight" in roles, is_audit=_is_audit(roles))
    if book.is_audit and "band" not in roles:
        raise InputError(f"{file} is an audit sample without its band column: put that back")
    bands: dict[tuple[str, int], Band] = {}
    for row in rows:
        if isinstance(row, UnreadableLine):
            book.unreadable.append(row)
            continue
        try:
            _enter(book, bands, row.fields, row.line)
        except UnreadableRecord as error:
            book.unreadable.append(error.at(row.line))
    if not book.labels:
        cause = f"first at {book.unreadable[0]}" if book.unreadable else "fill in its label column"
        raise InputError(f"{book.file} has no usable label: {cause}")
    if bands:
        labelled = Counter(bands.values())
        for key, band in bands.items():
            book.labels[key] = book.labels[key]._replace(weight=band.posts / labelled[band])
        book.missing_bands = max(band.of for band in labelled) - len({b.number for b in labelled})
    return book


def is_audit_table(path: Path, text_column: str | None) -> bool:
    with opened(path, text_column) as contents:
        names = contents.names if isinstance(contents, Table) else []
    return _is_audit(ColumnFinder(name_of(path), names, "column").named(SAMPLING))


def has_weights(roles: Collection[str]) -> bool:
    return "weight" in roles or _is_audit(roles)


def _is_audit(roles: Collection[str]) -> bool:
    """A reviewer may have deleted one of its columns."""
    return sum(name in roles for name in SAMPLING) >= 2


def _enter(
    book: LabelBook, bands: dict[tuple[str, int], Band], cells: dict[str, Any], line: int
) -> None:
    if not (name := normalise_label(as_text(cells["label"]))):
        book.blank += 1
        return
    if (post := post_id(cells["id"])) is None:
        raise UnreadableRecord(Fault.BAD_ID, "the id is blank")
    weight, band = None, None
    if book.is_audit:
        if (band := Band.parse(as_text(cells["band"]))) is None:
            raise UnreadableRecord(Fault.BAD_ROW, "the band is not as the audit sample had it")
        key = id_of(post), int(_positive(cells.get("occurrence", 1), "occurrence"))
    elif book.is_weighted:
        key, weight = (post.strip(), 1), _positive(cells["weight"], "weight")
    else:
        key = post.strip(), 0
    if key in book.labels:
        book.repeated += 1
    book.labels[key] = Label(name, weight, line)
    if band:
        bands[key] = band


def _positive(cell: object, role: str) -> float:
    try:
        number = float(as_text(cell))
    except ValueError:
        number = math.nan
    if not 1e-12 < number < 1e15:
        raise UnreadableRecord(Fault.BAD_ROW, f"the {role} is no number above zero")
    return number


def _json_table(records: Iterator[Record | UnreadableLine]) -> Table:
    rows = map(_json_row, records)
    first = list(islice(rows, _JSON_ROWS_FOR_NAMES))
    names = {name: None for row in first if isinstance(row, Row) for name in row.fields}
    return Table(list(names), lambda _: chain(first, rows))


def _json_row(record: Record | UnreadableLine) -> Row | UnreadableLine:
    if isinstance(record, UnreadableLine):
        return record
    try:
        fields = parse(record.value)
    except UnreadableRecord as error:
        return error.at(record.line)
    return Row(record.line, fields if isinstance(fields, dict) else {})
