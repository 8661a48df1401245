"""The user's files, with an account of every row that is not used."""

from dataclasses import dataclass, field
from pathlib import Path

from misinfo_model.records import (
    Columns,
    LabelledFile,
    LabelledRow,
    Layout,
    LayoutName,
    Sample,
    UnreadableLine,
    read_held_out,
    read_labelled,
    read_texts,
)
from misinfo_model.terminal import note_unused, notes
from misinfo_train.post_file import PostFile
from misinfo_train.sheet import is_guarded, is_sheet, unguarded


@dataclass
class Inputs:
    columns: Columns
    layout: LayoutName = LayoutName.PLAIN
    """Of the files without labels."""
    unreadable: list[UnreadableLine] = field(default_factory=list)
    passed_over: list[LabelledRow] = field(default_factory=list)
    """The rows of sheets that were left without a label."""

    def labelled(self, path: Path) -> list[LabelledRow]:
        if self.columns != Columns() and is_sheet(path):
            return self.later(path)
        return self._grouped(path, read_labelled(path, self.columns))

    def later(self, path: Path) -> list[LabelledRow]:
        """For a file that the columns may not have been named for: a later one, or a sheet."""
        return self._grouped(path, read_held_out(path, self.columns))

    def held_out(self, path: Path) -> list[LabelledRow]:
        return self._rows(path, read_held_out(path, self.columns))

    def texts(self, path: Path, sample: Sample | None = None) -> list[str]:
        if self.layout != LayoutName.PLAIN:
            posts = PostFile(path, Layout(self.layout))
            texts = [post.text for post in (sample.of(posts) if sample else posts)]
            self.unreadable += filter(None, [posts.first_unreadable])
            return texts
        file = read_texts(path, self.columns, sample)
        self.account(path, file.left_out, file.unreadable)
        return file.texts

    def account(self, path: Path, left_out: dict[str, int], lines: list[UnreadableLine]) -> None:
        note_unused(path, left_out, lines)
        self.unreadable += lines

    def _rows(self, path: Path, file: LabelledFile) -> list[LabelledRow]:
        self.account(path, file.left_out, file.unreadable)
        self.passed_over += unguarded(list(filter(is_guarded, file.unlabelled)))
        return unguarded(file.rows)

    def _grouped(self, path: Path, file: LabelledFile) -> list[LabelledRow]:
        rows = self._rows(path, file)
        if any(row.group for row in rows):
            notes.print(f"{path}: rows are grouped by the column {file.columns.group!r}")
        return rows
