"""The user's files, with an account of every row that is not used."""

from dataclasses import dataclass, field
from pathlib import Path

from misinfo_model.records import (
    Columns,
    LabelledRow,
    UnreadableLine,
    read_held_out,
    read_labelled,
    read_texts,
)
from misinfo_model.terminal import note_unused, notes


@dataclass
class Inputs:
    columns: Columns
    unreadable: list[UnreadableLine] = field(default_factory=list)

    def labelled(self, path: Path) -> list[LabelledRow]:
        file = read_labelled(path, self.columns)
        self.account(path, file.left_out, file.unreadable)
        if any(row.group for row in file.rows):
            notes.print(f"{path}: rows are grouped by the column {file.columns.group!r}")
        return file.rows

    def held_out(self, path: Path) -> list[LabelledRow]:
        file = read_held_out(path, self.columns)
        self.account(path, file.left_out, file.unreadable)
        return file.rows

    def texts(self, path: Path) -> list[str]:
        file = read_texts(path, self.columns)
        self.account(path, file.left_out, file.unreadable)
        return file.texts

    def account(self, path: Path, left_out: dict[str, int], lines: list[UnreadableLine]) -> None:
        note_unused(path, left_out, lines)
        self.unreadable += lines
