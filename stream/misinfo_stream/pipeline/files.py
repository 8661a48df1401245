"""A file of posts to JSON Lines of verdicts."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import msgspec

from misinfo_model.records import Layout, UnreadableLine, read_records
from misinfo_stream.archive.file import is_archive, read_archive
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.record import FileSource, Outcome, Record


def file_records(path: Path, layout: Layout, name: str | None = None) -> Iterator[Record]:
    """An archive's records keep their Kafka sources. Any other file's are called `name`."""
    file: Path | BinaryIO = path
    if str(path) == "-":
        # Not `sys.stdin`: Python aborts on its way out if another thread is still reading that.
        file, name = os.fdopen(sys.stdin.fileno(), "rb", closefd=False), "stdin"
    elif path.is_file() and is_archive(path):
        yield from (Record(each.value, each.key, each.source) for each in read_archive(path))
        return
    # A file's name need not be UTF-8, and a verdict must be.
    name = (name or str(path)).encode(errors="backslashreplace").decode()
    for item in read_records(file, layout):
        source = FileSource(name, item.line)
        if isinstance(item, UnreadableLine):
            yield Record(None, None, source, item)
        else:
            yield Record(item.value, None, source)


def complaint(outcome: Outcome) -> str:
    """Where a dead record is, and why, as one line that is safe to print."""
    assert outcome.letter
    source = outcome.record.source
    place = f"line {source.line}" if isinstance(source, FileSource) else ascii(str(source))[1:-1]
    return f"{place}: {outcome.letter.reason}"


def score_file(path: Path, model: Model, layout: Layout, out: BinaryIO) -> Iterator[Outcome]:
    """Yields each record's outcome once its verdicts are written to `out`."""
    encoder = msgspec.json.Encoder()
    with closing(judge(file_records(path, layout), model, layout)) as batches:
        for outcomes in batches:
            out.write(encoder.encode_lines([v for outcome in outcomes for v in outcome.verdicts]))
            out.flush()
            yield from outcomes
