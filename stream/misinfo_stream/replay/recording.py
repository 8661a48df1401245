"""What is replayed: an archive, or any file that `score` reads. It is read several times."""

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from misinfo_model.errors import InputError
from misinfo_model.records import Layout, Post, read_records
from misinfo_model.records.columns import ColumnError
from misinfo_model.records.formats.opening import STANDARD_INPUT
from misinfo_model.records.times import epoch_seconds
from misinfo_report.labels import is_audit_table
from misinfo_stream.archive.file import Headers, is_archive, read_archive
from misinfo_stream.pipeline.decode import decode
from misinfo_stream.pipeline.files import complaint, file_records
from misinfo_stream.pipeline.record import KafkaSource, Outcome, Record

_USUAL_LABEL = "label"


@dataclass
class Contents:
    """`digest` covers every text that a model would read, in order, and nothing else."""

    records: int = 0
    posts: int = 0
    digest: str = ""
    first_time: float | None = None  # of the first record that has one; seconds since the epoch
    latest_time: float | None = None


@dataclass(frozen=True)
class Recording:
    """`name` is what its sources are called, wherever the file lies."""

    path: Path
    name: str
    layout: Layout
    label_field: str | None = None
    time_field: str | None = None

    @classmethod
    @contextmanager
    def open(
        cls, path: Path, layout: Layout, label_field: str | None, time_field: str | None
    ) -> Iterator[Self]:
        """Without a `label_field`, a field that is called `label` is taken for it."""
        name = "stdin" if path == STANDARD_INPUT else path.name
        with _rereadable(path) as file:
            if label_field is None and _may_have(file, layout, _USUAL_LABEL):
                label_field = _USUAL_LABEL
            if label_field and not is_archive(file) and is_audit_table(file, layout.text_field):
                raise InputError(
                    f"{name!r} is an audit sample, whose rows have weights; give it as --labels "
                    "beside its archive, or to `misinfo-train evaluate`"
                )
            for role, field in (("label", label_field), ("time", time_field)):
                layout = layout.keeping(role, field) if field else layout
            yield cls(file, name, layout, label_field, time_field)

    def records(self) -> Iterator[Record]:
        return file_records(self.path, self.layout, self.name)

    def with_headers(self) -> Iterator[tuple[Record, Headers]]:
        if is_archive(self.path):
            return ((Record(a.value, a.key, a.source), a.headers) for a in read_archive(self.path))
        return ((record, []) for record in self.records())

    def decoded(self) -> Iterator[Outcome]:
        return (decode(record, self.layout) for record in self.records())

    def label(self, post: Post) -> object:
        return post.kept[self.label_field] if post.kept and self.label_field else None

    def time(self, record: Record, post: Post | None) -> float | None:
        """The field that was asked for, else Kafka's timestamp, else the platform's time."""
        if self.time_field:
            return epoch_seconds(post.kept[self.time_field]) if post and post.kept else None
        if isinstance(record.source, KafkaSource) and record.source.timestamp > 0:
            return record.source.timestamp / 1000
        return epoch_seconds(post.time) if post else None

    def contents(self) -> Contents:
        """Reads it all, so that a cut-off file or a wrong layout is refused before any work."""
        found, digest = Contents(), hashlib.sha256()
        first_dead, dead, has_label = None, 0, self.label_field in (None, _USUAL_LABEL)
        for outcome in self.decoded():
            found.records += 1
            found.posts += len(outcome.posts)
            digest.update(_texts(outcome))
            has_label = has_label or any(self.label(post) is not None for post in outcome.posts)
            if outcome.letter:
                first_dead, dead = first_dead or outcome, dead + 1
            if time := self.time(outcome.record, outcome.posts[0] if outcome.posts else None):
                found.first_time = found.first_time or time
                found.latest_time = max(found.latest_time or time, time)
        if not found.records:
            raise InputError(f"{self.name!r} has no records; give an archive or a file of posts")
        if first_dead and dead == found.records:
            raise InputError(f"no record of {self.name!r} can be read; {complaint(first_dead)}")
        if not has_label:
            raise InputError(f"no post has the field {self.label_field!r}; check --label-field")
        if self.time_field and not found.first_time:
            raise InputError(
                f"no post has a time in {self.time_field!r}; give --time-field a field that holds "
                "ISO 8601 times, or seconds or milliseconds since 1970"
            )
        found.digest = digest.hexdigest()
        return found

    def checked(self, outcomes: Iterable[Outcome], contents: Contents) -> Iterator[Outcome]:
        """Passes them on, and raises unless they hold the posts that `contents` found."""
        digest, posts = hashlib.sha256(), 0
        for outcome in outcomes:
            digest.update(_texts(outcome))
            if (posts := posts + len(outcome.posts)) > contents.posts:
                break
            yield outcome
        if digest.hexdigest() != contents.digest:
            raise InputError(f"{self.name!r} changed while it was replayed; replay a copy of it")


def _texts(outcome: Outcome) -> bytes:
    return b"".join(msgspec.json.encode(post.text) for post in outcome.posts)


def _may_have(file: Path, layout: Layout, field: str) -> bool:
    """Only a table says beforehand which fields it has."""
    try:
        if not is_archive(file):
            next(read_records(file, layout.keeping("label", field)), None)
    except ColumnError:
        return False
    return True


@contextmanager
def _rereadable(path: Path) -> Iterator[Path]:
    """A pipe is copied to a temporary file."""
    if path != STANDARD_INPUT and not (path.is_fifo() or path.is_char_device()):
        yield path
        return
    with tempfile.NamedTemporaryFile(prefix="misinfo-", suffix="".join(path.suffixes)) as copy:
        try:
            with sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
            copy.flush()
        except OSError as error:
            raise InputError(
                f"cannot copy the input to {copy.name} ({error.strerror}); give a file instead"
            ) from None
        yield Path(copy.name)
