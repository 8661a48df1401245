"""Reddit comments and submissions: as the archives hold them, or as the API wraps them."""

from typing import Any

from misinfo_model.records.platforms.entry import Entry, read_page, unescape

# What Reddit leaves in place of a text.
_GONE = {"[deleted]", "[removed]"}


def read(record: Any) -> list[Entry] | None:
    match record:
        case list(things) | {"kind": "Listing", "data": {"children": list(things)}}:
            return read_page(things, read)
        case {"kind": "t1" | "t3", "data": dict(thing)}:
            return read(thing)
        case {"kind": "more", "data": dict()}:
            return []
        # Comments and submissions are numbered apart: only with its prefix is an id unique.
        case {"id": str(key), "title": str(title), "selftext": str() | None as body}:
            name, time = _full_name("t3_", key), record.get("created_utc")
            return [Entry(record, name, _text(body or ""), unescape(title), time)]
        case {"id": str(key), "body": str(body)}:
            name, time = _full_name("t1_", key), record.get("created_utc")
            return [Entry(record, name, _text(body), time=time)]
    return None


def _full_name(prefix: str, key: str) -> str:
    return prefix + key.removeprefix(prefix)


def _text(body: str) -> str:
    return "" if body in _GONE else unescape(body)
