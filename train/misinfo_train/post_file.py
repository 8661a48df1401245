"""A file of posts in any layout, of any length."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from misinfo_model.errors import InputError
from misinfo_model.records import Layout, Post, UnreadableLine, UnreadableRecord, read_records
from misinfo_model.terminal import note_unused

_PATIENCE = 100
"""Unreadable records at the start of a file, after which its layout is taken to be wrong."""


@dataclass
class PostFile:
    """Its posts as they are read. A line that cannot be read is named, and not kept."""

    path: Path
    layout: Layout
    posts: int = 0
    first_unreadable: UnreadableLine | None = None
    _unsaid: list[UnreadableLine] = field(default_factory=list)

    def __iter__(self) -> Iterator[Post]:
        left_out: Counter[str] = Counter()
        for record in read_records(self.path, self.layout):
            if isinstance(record, UnreadableLine):
                self._refuse(record)
                continue
            try:
                posts = self.layout.decode(record.value)
            except UnreadableRecord as error:
                self._refuse(error.at(record.line))
                continue
            if not posts:
                left_out["no post"] += 1
            for post in posts:
                if not post.text or post.text.isspace():
                    left_out["blank text"] += 1
                    continue
                self.posts += 1
                self._say()
                yield post if post.id else Post(f"line {record.line}", post.text)
        if self._unsaid and not self.posts:
            raise self._unusable()
        self._say()
        note_unused(self.path, left_out)

    def _refuse(self, line: UnreadableLine) -> None:
        self.first_unreadable = self.first_unreadable or line
        self._unsaid.append(line)
        if self.posts:
            self._say()
        elif len(self._unsaid) == _PATIENCE:
            raise self._unusable()

    def _say(self) -> None:
        if self._unsaid:
            note_unused(self.path, {}, self._unsaid)
            self._unsaid = []

    def _unusable(self) -> InputError:
        return InputError(f"{self.path} starts with no readable post; {self.first_unreadable}")
