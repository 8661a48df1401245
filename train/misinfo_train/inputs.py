"""The user's files, with an account of every row that is not used."""

from dataclasses import dataclass, field
from pathlib import Path

from misinfo_model.records import (
    Columns,
    LabelledFile,
    LabelledRow,
    UnreadableLine,
    read_held_out,
    read_labelled,
    read_texts,
)
from misinfo_model.terminal import note_unused, notes
from misinfo_train.sheet import unguarded


@dataclass
class Inputs:
    columns: Columns
    unreadable: list[UnreadableLine] = field(default_factory=list)

    def labelled(self, path: Path) -> list[LabelledRow]:
        return self._grouped(path, read_labelled(path, self.columns))

    def later(self, path: Path) -> list[LabelledRow]:
        """A file after the first may have other columns, as a sheet of suggestions does."""
        return self._grouped(path, read_held_out(path, self.columns))

    def held_out(self, path: Path) -> list[LabelledRow]:
        return self._rows(path, read_held_out(path, self.columns))

    def texts(self, path: Path) -> list[str]:
        file = read_texts(path, self.columns)
        self.account(path, file.left_out, file.unreadable)
        return file.texts

    def account(self, path: Path, left_out: dict[str, int], lines: list[UnreadableLine]) -> None:
        note_unused(path, left_out, lines)
        self.unreadable += lines

    def _rows(self, path: Path, file: LabelledFile) -> list[LabelledRow]:
        self.account(path, file.left_out, file.unreadable)
        return unguarded(file.rows)

    def _grouped(self, path: Path, file: LabelledFile) -> list[LabelledRow]:
        rows = self._rows(path, file)
        if any(row.group for row in rows):
            notes.print(f"{path}: rows are grouped by the column {file.columns.group!r}")
        return rows
