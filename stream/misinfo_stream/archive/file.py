"""The archive's format: JSON Lines in zstd. A header, a line for each record, then their count.

Every later release must read what this one writes. tests/stream/archives/ holds a file of each
version, and docs/replay.md describes the format.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from misinfo_model.errors import InputError
from misinfo_model.records.formats.opening import name_of, opened_bytes, zstd_writer
from misinfo_stream.pipeline.record import KafkaSource

VERSION = 1
_MARK = b'{"misinfo_archive":'
# Above the largest request that a broker takes by default, even once it is escaped.
_MAX_LINE_BYTES = 1 << 30

Headers = list[tuple[str, bytes | None]]


class Archived(NamedTuple):
    source: KafkaSource
    key: bytes | None
    value: bytes | None
    headers: Headers


class _Binary(msgspec.Struct):
    base64: bytes


_Bytes = str | _Binary | None


class _Version(msgspec.Struct):
    misinfo_archive: int


class _Header(_Version):
    topic: str


class _Line(msgspec.Struct, omit_defaults=True):
    partition: int
    offset: int
    timestamp: int
    key: _Bytes
    value: _Bytes
    headers: list[tuple[str, _Bytes]] = []


class _Trailer(msgspec.Struct):
    records: int


def write_archive(stream: IO[bytes], topic: str, records: Iterable[Archived]) -> int:
    encode, count = msgspec.json.Encoder().encode, 0
    with zstd_writer(stream) as out:
        out.write(encode(_Header(VERSION, topic)) + b"\n")
        for source, key, value, headers in records:
            named = [(name, _written(content)) for name, content in headers]
            place = (source.partition, source.offset, source.timestamp)
            out.write(encode(_Line(*place, _written(key), _written(value), named)) + b"\n")
            count += 1
        out.write(encode(_Trailer(count)) + b"\n")
    return count


def is_archive(path: Path) -> bool:
    with opened_bytes(path) as stream:
        return stream.read(len(_MARK)) == _MARK


def read_archive(path: Path) -> Iterator[Archived]:
    """Raises `InputError` where the file turns out to be cut off or damaged."""
    damaged = InputError(f"{name_of(path)} is cut off or damaged: copy or archive it again.")
    decode = msgspec.json.Decoder(_Line).decode
    with opened_bytes(path) as stream:
        lines = iter(partial(stream.readline, _MAX_LINE_BYTES), b"")
        try:
            topic = _topic(path, next(lines, b""))
            latest, count = next(lines, b""), 0
            for following in lines:
                line = decode(latest)
                source = KafkaSource(topic, line.partition, line.offset, line.timestamp)
                headers = [(name, _read(content)) for name, content in line.headers]
                yield Archived(source, _read(line.key), _read(line.value), headers)
                latest, count = following, count + 1
            if msgspec.json.decode(latest, type=_Trailer).records != count:
                raise damaged
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            raise damaged from None


def _topic(path: Path, header: bytes) -> str:
    version = msgspec.json.decode(header, type=_Version).misinfo_archive
    if version != VERSION:
        raise InputError(
            f"{name_of(path)} is an archive of version {version}, and this release reads up to "
            f"version {VERSION}: upgrade misinfo."
        )
    return msgspec.json.decode(header, type=_Header).topic


def _written(content: bytes | None) -> _Bytes:
    if content is None:
        return None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return _Binary(content)


def _read(content: _Bytes) -> bytes | None:
    if isinstance(content, _Binary):
        return content.base64
    return None if content is None else content.encode()
