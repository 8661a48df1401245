"""Mastodon statuses: alone, in a timeline, or in a streaming or webhook event."""

import html
import re
from typing import Any

from misinfo_model.records.document import parse
from misinfo_model.records.platforms.entry import Entry, read_page

_STATUS_EVENTS = {"update", "status.update", "status.created", "status.updated"}

# The server has sanitised the HTML to a few tags. No pattern crosses a "<", which keeps the time
# linear where a tree builder's is quadratic in the nesting.
_TAG = re.compile(r"""</?([a-zA-Z][a-zA-Z0-9]*+)(?:[^<>"]++|"[^"<]*+")*+>""")
_BLOCKS = ("p", "div", "blockquote", "pre", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6")
_BREAKS = {"br": "\n", "li": "\n"} | dict.fromkeys(_BLOCKS, "\n\n")
_BLANK_LINES = re.compile(r"\n{3,}")
# html.unescape raises on a number with thousands of digits.
_ENDLESS_NUMBER = re.compile(r"&#[0-9]{100,};?")


def read(record: Any) -> list[Entry] | None:
    match record:
        case list():
            return read_page(record, _read_status)
        case {"event": str(event)} if event in _STATUS_EVENTS:
            status = record.get("payload", record.get("object"))
            return _read_status(parse(status.encode()) if isinstance(status, str) else status)
        case {"event": str(), "stream": list()} | {"event": str(), "payload": str()}:
            return []
        case {"event": str(), "object": dict(), "created_at": str()}:
            return []
    return _read_status(record)


def _read_status(status: Any) -> list[Entry] | None:
    match status:
        case {"reblog": {"content": str(content)} as said} | ({"content": str(content)} as said):
            warning = said.get("spoiler_text")
            time = status.get("edited_at") or status.get("created_at")
            return [Entry(status, status.get("id"), _to_text(content), warning, time)]
    return None


def _to_text(content: str) -> str:
    text = _TAG.sub(lambda tag: _BREAKS.get(tag[1].lower(), ""), content)
    return html.unescape(_ENDLESS_NUMBER.sub("\ufffd", _BLANK_LINES.sub("\n\n", text))).strip()
