"""A file to measure or calibrate a model on: its labelled rows, and what surrounds them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Self

from misinfo_model.errors import InputError
from misinfo_model.judgement import Task
from misinfo_model.records import LabelledRow, read_labelled
from misinfo_model.records.formats.opening import name_of
from misinfo_model.records.formats.table import Row
from misinfo_model.terminal import note_unused
from misinfo_report.cells import id_of, text_of
from misinfo_report.labels import SAMPLING, LabelBook, book_of, has_weights
from misinfo_report.survey import Judged, Subject, Survey
from misinfo_train.inputs import Inputs
from misinfo_train.labels import Labels
from misinfo_train.sheet import unguarded


@dataclass(frozen=True)
class Evidence:
    file: Path
    rows: list[LabelledRow]
    """Those without a label too: their scores show whether the others were chosen by score."""
    book: LabelBook | None = None
    """Of a file with weights."""
    name: str = "rows"

    @classmethod
    def read(cls, path: Path, inputs: Inputs) -> Self:
        file = read_labelled(path, inputs.columns, SAMPLING)
        left_out = {why: count for why, count in file.left_out.items() if why != "no label"}
        inputs.account(path, left_out, file.unreadable)
        rows = sorted(file.rows + file.unlabelled, key=lambda row: row.line)
        if not has_weights(roles := rows[0].extras or {}):
            return cls(path, unguarded(rows))
        rows = [replace(row, id=row.id or f"row {n}") for n, row in enumerate(rows, 1)]
        cells = (Row(r.line, {"id": r.id, "label": r.label, **(r.extras or {})}) for r in rows)
        book = book_of(name_of(path), roles, cells)
        inputs.account(path, {}, book.unreadable)
        if book.is_audit:
            # Its bands stand for the stream, so a row without a label adds nothing.
            rows = [replace(r, id=id_of(r.id or ""), text=text_of(r.text)) for r in rows if r.label]
        # Here a row is its own post, so its line joins them.
        book.labels = {
            (f"{id.strip()} (line {x.line})", 1): x for (id, _), x in book.labels.items()
        }
        rows = [replace(r, id=f"{(r.id or '').strip()} (line {r.line})") for r in rows]
        rows = [row for row in rows if not row.label or (row.id, 1) in book.labels]
        return cls(path, rows, book, "audited posts" if book.is_audit else "rows")

    def of_split(self, split: str) -> Self:
        if split == "all":
            return self
        if not any(row.label and row.split == split for row in self.rows):
            raise InputError(f"{self.file} has no row whose split is {split}: try --split all")
        kept = self.keeping([row.split == split for row in self.rows], f"not {split} rows")
        return replace(kept, name=f"{split} rows")

    def keeping(self, wanted: Iterable[bool], reason: str) -> Self:
        """Counts the others aloud, as left out for that `reason`."""
        rows, book = list(compress(self.rows, wanted)), self.book
        if others := len(self.rows) - len(rows):
            note_unused(self.file, {reason: others})
        if book:
            ids = {row.id for row in rows}
            book = replace(book, labels={key: x for key, x in book.labels.items() if key[0] in ids})
        return replace(self, rows=rows, book=book)

    def check_labels(self, task: Task) -> None:
        labelled = [row for row in self.rows if row.label]
        Labels(task.labels, task.positive).numbers(labelled, self.file)

    def survey(self, subjects: Sequence[Subject], judgements: Sequence[Sequence[Judged]]) -> Survey:
        """judgements: [subject][row]"""
        survey = Survey(subjects, self.book)
        for row, *verdicts in zip(self.rows, *judgements, strict=True):
            survey.add(row.id or f"line {row.line}", row.text, verdicts, label=row.label)
        return survey
