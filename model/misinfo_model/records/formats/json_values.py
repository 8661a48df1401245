"""JSON Lines, and files of JSON arrays or indented objects."""

import json
import re
from collections.abc import Iterator

from misinfo_model.errors import InputError
from misinfo_model.records.document import too_large
from misinfo_model.records.formats.lines import Lines
from misinfo_model.records.limits import MAX_RECORD_BYTES
from misinfo_model.records.post import Record
from misinfo_model.records.unreadable import UnreadableLine

_SPANS_LINES = re.compile(r"\s*(\[\s*[{\]]|[\[{]\s*$)")
_BETWEEN_VALUES = re.compile(r"[\s,]*")
# Only a value's end is wanted here. Its faults are named when it is decoded, and cost no other.
_scan = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode


def read_json(file: str, lines: Lines) -> Iterator[Record | UnreadableLine]:
    if _SPANS_LINES.match(lines.first):
        return _values(file, lines.pieces())
    return _one_a_line(lines)


def _record(line: int, text: str) -> Record:
    return Record(line, text.encode(errors="surrogateescape"))


def _one_a_line(lines: Lines) -> Iterator[Record | UnreadableLine]:
    for number, text in lines:
        if text is None:
            yield too_large().at(number)
        elif not text.isspace():
            yield _record(number, text.rstrip("\r\n"))


def _values(file: str, pieces: Iterator[str]) -> Iterator[Record]:
    """Each top-level value, and in place of an array its items. Holds one value at a time."""
    buffer, start, line, in_array = "", 0, 1, False
    while True:
        between = _BETWEEN_VALUES.match(buffer, start)
        assert between
        line += between[0].count("\n")
        start = between.end()
        if start == len(buffer):
            buffer, start = next(pieces, ""), 0
            if buffer:
                continue
            if in_array:
                raise InputError(f"{file} ends inside its JSON array: copy the file again.")
            return
        if buffer[start] == ("]" if in_array else "["):
            in_array = not in_array
            start += 1
            continue
        try:
            _, end = _scan(buffer, start)
        except ValueError, RecursionError:
            buffer, start = _doubled(buffer[start:], pieces, f"{file}, line {line}"), 0
            continue
        yield _record(line, buffer[start:end])
        line += buffer.count("\n", start, end)
        start = end


def _doubled(value: str, pieces: Iterator[str], place: str) -> str:
    """More of a value that did not parse. Doubling keeps the retries linear."""
    parts, size = [value], len(value)
    while len(value) <= MAX_RECORD_BYTES and size < 2 * len(value) and (piece := next(pieces, "")):
        parts.append(piece)
        size += len(piece)
    if size == len(value):
        raise InputError(
            f"{place}: the item that starts here is not valid JSON or is past the limits, and "
            "those after it cannot be told apart: mend it, or write the file as JSON Lines."
        )
    return "".join(parts)
