"""A file to measure or calibrate a model on: its labelled rows, and what surrounds them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Self

from misinfo_model.errors import InputError
from misinfo_model.judgement import Task
from misinfo_model.records import LabelledRow, read_labelled
from misinfo_report.cells import id_of, text_of
from misinfo_report.labels import LabelBook, is_audit_file, read_labels
from misinfo_report.survey import Judged, Subject, Survey
from misinfo_train.inputs import Inputs
from misinfo_train.labels import Labels


@dataclass(frozen=True)
class Evidence:
    file: Path
    rows: list[LabelledRow]
    """Those without a label too: their scores show whether the others were chosen by score."""
    audit: LabelBook | None = None
    name: str = "rows"

    @classmethod
    def read(cls, path: Path, inputs: Inputs) -> Self:
        file = read_labelled(path, inputs.columns)
        if not is_audit_file(path):
            left_out = {why: count for why, count in file.left_out.items() if why != "no label"}
            inputs.account(path, left_out, file.unreadable)
            return cls(path, sorted(file.rows + file.unlabelled, key=lambda row: row.line))
        book = read_labels(path, inputs.columns.id, inputs.columns.label)
        inputs.account(path, {}, sorted({*file.unreadable, *book.unreadable}, key=lambda u: u.line))
        # Here a row is its own post, so its line joins them.
        book.labels = {(f"{id} (line {x.line})", 1): x for (id, _), x in book.labels.items()}
        rows = [
            replace(row, id=id, text=text_of(row.text))
            for row in file.rows
            if (id := f"{id_of(row.id or '')} (line {row.line})", 1) in book.labels
        ]
        return cls(path, rows, book, "audited posts")

    def of_split(self, split: str) -> Self:
        if split == "all":
            return self
        rows = [row for row in self.rows if row.split == split]
        if not any(row.label for row in rows):
            raise InputError(f"{self.file} has no row whose split is {split}: try --split all")
        return replace(self, rows=rows, name=f"{split} rows")

    def keeping(self, wanted: Iterable[bool]) -> Self:
        rows, audit = list(compress(self.rows, wanted)), self.audit
        if audit:
            audit = replace(audit, labels={(r.id, 1): audit.labels[r.id, 1] for r in rows if r.id})
        return replace(self, rows=rows, audit=audit)

    def check_labels(self, task: Task) -> None:
        labelled = [row for row in self.rows if row.label]
        Labels(task.labels, task.positive).numbers(labelled, self.file)

    def survey(self, subjects: Sequence[Subject], judgements: Sequence[Sequence[Judged]]) -> Survey:
        """judgements: [subject][row]"""
        survey = Survey(subjects, self.audit)
        for row, *verdicts in zip(self.rows, *judgements, strict=True):
            survey.add(row.id or f"line {row.line}", row.text, verdicts, label=row.label)
        return survey
