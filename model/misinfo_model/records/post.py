"""A record as it was stored, and the post that it holds."""

from typing import Any, NamedTuple

import msgspec


class Record(NamedTuple):
    """One JSON value of a file, and the line on which it starts."""

    line: int
    value: bytes


class Post(msgspec.Struct, frozen=True, gc=False):
    """What is scored, and what its verdict carries. Every string in it encodes as UTF-8."""

    id: str | None
    text: str
    kept: dict[str, Any] | None = None


def titled(title: str | None, body: str) -> str:
    """The text that a model reads, in training and serving alike."""
    if not title or title.isspace():
        return body
    return f"{title}\n\n{body}" if body else title
