"""What the platforms' readers return, and how they read a page of posts."""

from collections.abc import Callable
from typing import Any, NamedTuple

from misinfo_model.records.limits import MAX_POSTS, MAX_RECORD_BYTES
from misinfo_model.records.unreadable import Fault, UnreadableRecord


class Entry(NamedTuple):
    """A post before its limits are checked. `fields` is its own part of the record."""

    fields: dict[str, Any]
    id: object
    body: str
    title: object = None
    time: object = None


Reader = Callable[[Any], list[Entry] | None]


def read_page(items: list[Any], read: Reader) -> list[Entry] | None:
    """A page with one unknown item is unknown as a whole, so that no post is lost unseen."""
    entries: list[Entry] = []
    characters = 0
    for item in items:
        found = read(item)
        if found is None:
            return None
        entries += found
        # Retweets share one original, so a page can hold more text than its own size.
        characters += sum(len(entry.body) for entry in found)
        if len(entries) > MAX_POSTS or characters > MAX_RECORD_BYTES:
            limit = f"{MAX_POSTS:,} posts or {MAX_RECORD_BYTES:,} characters"
            raise UnreadableRecord(Fault.TOO_LARGE, f"the page has over {limit}")
    return entries


def unescape(text: str) -> str:
    """Twitter and Reddit escape only these three, so any other entity is the author's own."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
