"""Opens a file or standard input as whatever it holds."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

from misinfo_model.errors import InputError
from misinfo_model.records.columns import is_number
from misinfo_model.records.formats.delimited import has_header, read_delimited
from misinfo_model.records.formats.json_values import read_json
from misinfo_model.records.formats.lines import Lines
from misinfo_model.records.formats.table import Table
from misinfo_model.records.post import Record
from misinfo_model.records.unreadable import UnreadableLine

Source = Path | BinaryIO
Contents = Table | Iterator[Record | UnreadableLine]

STANDARD_INPUT = Path("-")
_GZIP, _ZSTD, _PARQUET, _ZIP = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PAR1", b"PK\x03\x04"
# The marks of UTF-16, the old Excel format, bzip2 and xz.
_UNSUPPORTED = (b"\xff\xfe", b"\xfe\xff", b"\xd0\xcf\x11\xe0", b"BZh9", b"\xfd7zXZ")
# Reddit's archives are compressed with a window of 2^31, which zstd refuses unless told.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}


def name_of(source: Source) -> str:
    if not isinstance(source, Path) or source == STANDARD_INPUT:
        return "Standard input"
    return str(source) if str(source).isprintable() else ascii(str(source))


@contextmanager
def opened(source: Source, text: str | None) -> Iterator[Contents]:
    """A table, or JSON records. `text` is the text column, if given: it tells a table's header."""
    with _reading(source) as stack:
        yield _contents(name_of(source), source, text, stack)


@contextmanager
def opened_bytes(source: Source) -> Iterator[io.BufferedIOBase]:
    """What it holds, decompressed."""
    with _reading(source) as stack:
        yield _decompressed(_buffered(source, stack), stack)


def zstd_writer(stream: IO[bytes]) -> io.BufferedIOBase:
    """With a checksum, so that `opened_bytes` notices damage. Closing it leaves `stream` open."""
    return zstd.ZstdFile(stream, "w", options={zstd.CompressionParameter.checksum_flag: 1})


@contextmanager
def _reading(source: Source) -> Iterator[ExitStack]:
    file = name_of(source)
    try:
        with ExitStack() as stack:
            yield stack
    except EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError:
        raise InputError(f"{file} is cut off or damaged: copy or compress it again.") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror}): check the path.") from None


def _contents(file: str, source: Source, text: str | None, stack: ExitStack) -> Contents:
    raw = _buffered(source, stack)
    stream = _decompressed(raw, stack)
    start = stream.peek(8)[:8]
    if start.startswith((_PARQUET, _ZIP)):
        # Both keep their index at the end.
        if stream is not raw or not raw.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
            stream = copy
        return _binary_table(file, stream, start, text)
    if start.startswith(_UNSUPPORTED):
        raise InputError(
            f"{file} is not UTF-8 text, xlsx or Parquet, plain or in gzip or zstd: "
            "save it as one of those, such as CSV UTF-8."
        )
    decoded = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")
    # Or it would close a stream that is the caller's.
    stack.callback(lambda: decoded.closed or decoded.detach())
    lines = Lines(decoded, is_live=not raw.seekable())
    suffixes = {suffix.lower() for suffix in source.suffixes} if isinstance(source, Path) else set()
    if _is_delimited(lines, suffixes, text):
        return read_delimited(file, lines, text)
    return read_json(file, lines)


def _buffered(source: Source, stack: ExitStack) -> io.BufferedReader:
    stream: Any = sys.stdin.buffer if source == STANDARD_INPUT else source
    if isinstance(stream, Path):
        stream = stack.enter_context(stream.open("rb"))
    return stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)


def _decompressed(raw: io.BufferedReader, stack: ExitStack) -> Any:
    start = raw.peek(4)
    if start.startswith(_GZIP):
        return stack.enter_context(gzip.GzipFile(fileobj=raw))
    if start.startswith(_ZSTD):
        return stack.enter_context(zstd.ZstdFile(raw, options=_ZSTD_OPTIONS))
    return raw


def _binary_table(file: str, stream: BinaryIO, start: bytes, text: str | None) -> Table:
    # Their libraries take a while to import, and the worker needs neither.
    if start.startswith(_PARQUET):
        from misinfo_model.records.formats.parquet import read_parquet

        return read_parquet(file, stream)
    from misinfo_model.records.formats.workbook import read_workbook

    return read_workbook(file, stream, text)


def _is_delimited(lines: Lines, suffixes: set[str], text: str | None) -> bool:
    if not lines.first or suffixes & {".json", ".jsonl", ".ndjson"}:
        return False
    if suffixes & {".csv", ".tsv"}:
        return True
    if lines.first.lstrip().startswith(("{", "[")):
        return False
    # One line that is no header may be a bad record with JSON Lines to come.
    has_no_json = len(lines.sample) > 1 and not any(line.startswith("{") for line in lines.sample)
    return has_no_json or is_number(text) or has_header(lines, text)
