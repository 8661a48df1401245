"""A record as it was stored, and the post that it holds."""

import math
from typing import Any, NamedTuple

import msgspec

from misinfo_model.records.limits import MAX_ID_CHARS, MAX_TEXT_CHARS
from misinfo_model.records.unreadable import Fault, UnreadableRecord


class Record(NamedTuple):
    """One JSON value of a file, and the line on which it starts."""

    line: int
    value: bytes


class Post(msgspec.Struct, frozen=True, gc=False):
    """What is scored, and what its verdict carries. Every string in it encodes as UTF-8."""

    id: str | None
    text: str
    kept: dict[str, Any] | None = None
    time: object = None  # as its platform wrote it; `times.epoch_seconds` reads it, if need be


def post_text(title: object, body: str) -> str:
    """The text that a model reads, in training and serving alike: the title, then the body."""
    if isinstance(title, str) and title.strip() and title != body:
        body = f"{title}\n\n{body}" if body else title
    if len(body) > MAX_TEXT_CHARS:
        raise UnreadableRecord(Fault.TOO_LARGE, f"the text has over {MAX_TEXT_CHARS:,} characters")
    return body


def post_id(value: object) -> str | None:
    if not isinstance(value, str):
        if value is None:
            return None
        if isinstance(value, bool | dict | list):
            raise UnreadableRecord(Fault.BAD_ID, "the id is neither a string nor a number")
        value = as_text(value)
    if len(value) > MAX_ID_CHARS:
        raise UnreadableRecord(Fault.BAD_ID, f"the id has over {MAX_ID_CHARS} characters")
    return value or None


def as_text(value: object) -> str:
    """A cell or a JSON scalar as its writer saw it: 7.0 is "7", and null or NaN is blank."""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        # Past 2^53 a float has lost digits, and its exponent form shows that it has.
        if value.is_integer() and abs(value) <= 2**53:
            return str(int(value))
    return "" if value is None else str(value)
