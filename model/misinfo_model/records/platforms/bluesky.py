"""Bluesky Jetstream events."""

from typing import Any

from misinfo_model.records.platforms.entry import Entry

_POSTS = "app.bsky.feed.post"


def read(event: Any) -> list[Entry] | None:
    match event:
        case {"did": str(did), "commit": {"collection": str(collection)} as commit}:
            if collection != _POSTS or commit.get("operation") == "delete":
                return []
            match commit:
                case {"rkey": str(key), "record": {"text": str(text)}}:
                    # The record's own `createdAt` is whatever its author chose.
                    uri = f"at://{did}/{_POSTS}/{key}"
                    return [Entry(event, uri, text, time=event.get("time_us"))]
        case {"did": str(), "kind": str(kind)} if kind != "commit":
            return []
    return None
