"""A file in, its records out."""

import csv
import gzip
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from misinfo_model.errors import InputError
from misinfo_model.records.layout import Layout
from misinfo_model.records.post import Record
from misinfo_model.records.unreadable import UnreadableLine


def read_records(
    source: Path | BinaryIO, layout: Layout | None = None
) -> Iterator[Record | UnreadableLine]:
    if source == Path("-"):
        source = sys.stdin.buffer
    if not isinstance(source, Path):
        yield from (Record(n, line) for n, line in enumerate(source, 1) if line.strip())
        return
    if not source.is_file():
        raise InputError(f"{source} is not a file: check the path.")
    with gzip.open(source) if source.suffix == ".gz" else source.open("rb") as stream:
        if {".csv", ".tsv"} & set(source.suffixes):
            text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
            rows = csv.DictReader(text, delimiter="\t" if ".tsv" in source.suffixes else ",")
            yield from (Record(rows.line_num, msgspec.json.encode(row)) for row in rows)
        else:
            yield from (Record(n, line) for n, line in enumerate(stream, 1) if line.strip())
