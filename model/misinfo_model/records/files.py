"""A file in, its records out, for a layout to decode."""

from collections.abc import Iterator

import msgspec

from misinfo_model.records.columns import ColumnFinder
from misinfo_model.records.fields import find
from misinfo_model.records.formats.opening import Source, name_of, opened
from misinfo_model.records.formats.table import Row, Table
from misinfo_model.records.layout import Layout, LayoutName
from misinfo_model.records.post import Record, as_text
from misinfo_model.records.unreadable import UnreadableLine

_encode = msgspec.json.Encoder(enc_hook=str).encode


def read_records(source: Source, layout: Layout | None = None) -> Iterator[Record | UnreadableLine]:
    """Each record in order, as it is read. `Path("-")` is standard input.

    A table's rows come as JSON objects. InputError means that the rest cannot be read.
    """
    layout = layout or Layout()
    with opened(source, layout.text_field) as contents:
        if not isinstance(contents, Table):
            yield from contents
            return
        is_plain = layout.name == LayoutName.PLAIN
        rows = (
            _plain(name_of(source), contents, layout) if is_plain else contents.read(contents.names)
        )
        for row in rows:
            yield Record(row.line, _encode(row.fields)) if isinstance(row, Row) else row


def _plain(file: str, table: Table, layout: Layout) -> Iterator[Row | UnreadableLine]:
    """Finds the columns as training does, and puts each where the layout will look for it."""
    finder = ColumnFinder(file, table.names, "field")
    text = finder.required("text", layout.text_field)
    found = {path: finder.optional(role, path) for path, role in layout.keep_fields.items()} | {
        layout.title_path: finder.title_for(text),
        layout.id_path: finder.optional("id", layout.id_field),
        layout.text_path: text,
    }
    columns = {path: column for path, column in found.items() if column is not None}
    for row in table.read(list(columns.values())):
        if isinstance(row, Row):
            fields = {path: find(row.fields, column) for path, column in columns.items()}
            if not isinstance(fields[layout.text_path], list | dict):
                fields[layout.text_path] = as_text(fields[layout.text_path])
            row = Row(row.line, fields)
        yield row
