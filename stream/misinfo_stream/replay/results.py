"""A file of one result for each post of a recording, in order. It holds no text and no id."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from misinfo_model.errors import InputError
from misinfo_model.judgement import Judgement
from misinfo_model.records.formats.opening import opened_bytes, zstd_writer
from misinfo_model.whole_file import whole_file
from misinfo_stream.pipeline.record import DeadLetter

Result = Judgement | DeadLetter


def write_results(path: Path, results: Iterable[Result]) -> None:
    encode = msgspec.json.Encoder().encode
    with whole_file(path, overwrite=True) as stream, zstd_writer(stream) as out:
        for result in results:
            # A letter is in a list, so that the two can be told apart.
            out.write(encode([result] if isinstance(result, DeadLetter) else result) + b"\n")


def read_results(path: Path) -> Iterator[Result]:
    decode = msgspec.json.Decoder(Judgement | list[DeadLetter]).decode
    with opened_bytes(path) as lines:
        for result in map(decode, lines):
            yield result[0] if isinstance(result, list) else result


def holds(path: Path, posts: int) -> bool:
    try:
        return path.is_file() and sum(1 for _ in read_results(path)) == posts
    except InputError, ValueError, IndexError:
        return False
