"""A sheet of posts to label: out to a spreadsheet, and back with the same text."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from misinfo_model.records import LabelledRow, Post
from misinfo_model.records.formats.opening import opened
from misinfo_model.records.formats.table import Row, Table
from misinfo_model.whole_file import whole_file
from misinfo_report.cells import as_cell, id_cell, id_of, text_cell, text_of


def write_sheet(posts: Iterable[Post], path: Path, overwrite: bool) -> None:
    """It shows no score, which would sway whoever labels it."""
    table = io.StringIO()
    rows = ((id_cell(post.id or ""), "", text_cell(as_cell(post.text))) for post in posts)
    csv.writer(table).writerows([("id", "label", "text"), *rows])
    with whole_file(path, overwrite) as file:
        # The byte-order mark tells Excel that this is UTF-8.
        file.write(table.getvalue().encode("utf-8-sig"))


def is_sheet(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with opened(path, None) as contents:
        first = next(contents.read(contents.names), None) if isinstance(contents, Table) else None
    return isinstance(first, Row) and str(first.fields.get("id")).startswith(id_cell(""))


def is_guarded(row: LabelledRow) -> bool:
    """A row of a sheet is known by its id, so it can be pasted among other rows."""
    return row.id is not None and row.id.startswith(id_cell(""))


def unguarded(rows: Sequence[LabelledRow]) -> list[LabelledRow]:
    return [
        replace(row, id=id_of(row.id or ""), text=text_of(row.text)) if is_guarded(row) else row
        for row in rows
    ]
