"""One record's bytes in, its posts out."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import msgspec

from misinfo_model.records.post import Post, titled
from misinfo_model.records.unreadable import Fault, UnreadableRecord


class LayoutName(StrEnum):
    PLAIN = "plain"
    BLUESKY = "bluesky"
    MASTODON = "mastodon"
    TWITTER = "twitter"
    REDDIT = "reddit"


def _find(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


class Layout:
    def __init__(
        self,
        name: LayoutName = LayoutName.PLAIN,
        text_field: str | None = None,
        id_field: str | None = None,
        keep_fields: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.text_field = text_field
        self.id_field = id_field
        self.keep_fields = tuple(keep_fields)

    def decode(self, value: bytes) -> list[Post]:
        try:
            document = msgspec.json.decode(value)
        except (ValueError, RecursionError):
            raise UnreadableRecord(Fault.NOT_JSON, "not valid JSON") from None
        text = _find(document, self.text_field or "text")
        if not isinstance(text, str):
            raise UnreadableRecord(Fault.NO_TEXT, "no text: name its field with --text-field")
        post_id = _find(document, self.id_field or "id")
        kept = {path: _find(document, path) for path in self.keep_fields} or None
        text = titled(document.get("title"), text)
        return [Post(None if post_id is None else str(post_id), text, kept)]
