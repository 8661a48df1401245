"""A file of posts to JSON Lines of verdicts."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import msgspec

from misinfo_model.records import Layout, UnreadableLine, read_records
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.record import FileSource, Outcome, Record


def file_records(path: Path, layout: Layout) -> Iterator[Record]:
    file: Path | BinaryIO
    if str(path) == "-":
        # Not `sys.stdin`: Python aborts on its way out if another thread is still reading that.
        file, name = os.fdopen(sys.stdin.fileno(), "rb", closefd=False), "stdin"
    else:
        # A file's name need not be UTF-8, and a verdict must be.
        file, name = path, str(path).encode(errors="backslashreplace").decode()
    for item in read_records(file, layout):
        source = FileSource(name, item.line)
        if isinstance(item, UnreadableLine):
            yield Record(None, None, source, item)
        else:
            yield Record(item.value, None, source)


def score_file(path: Path, model: Model, layout: Layout, out: BinaryIO) -> Iterator[Outcome]:
    """Yields each record's outcome once its verdicts are written to `out`."""
    encoder = msgspec.json.Encoder()
    with closing(judge(file_records(path, layout), model, layout)) as batches:
        for outcomes in batches:
            out.write(encoder.encode_lines([v for outcome in outcomes for v in outcome.verdicts]))
            out.flush()
            yield from outcomes
