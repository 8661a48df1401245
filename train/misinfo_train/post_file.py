"""A file of posts in any layout, of any length."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from misinfo_model.records import Layout, Post, UnreadableLine, UnreadableRecord, read_records
from misinfo_model.terminal import note_unused


@dataclass
class PostFile:
    """Its posts as they are read. A line that cannot be read is named at once, and not kept."""

    path: Path
    layout: Layout
    posts: int = 0
    first_unreadable: UnreadableLine | None = None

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
                yield post if post.id else Post(f"line {record.line}", post.text)
        note_unused(self.path, left_out)

    def _refuse(self, line: UnreadableLine) -> None:
        self.first_unreadable = self.first_unreadable or line
        note_unused(self.path, {}, [line])
