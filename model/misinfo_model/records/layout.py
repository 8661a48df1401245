"""One record's bytes in, its posts out."""

import copy
from collections.abc import Collection
from enum import StrEnum
from typing import Any, Self

from misinfo_model.errors import InputError
from misinfo_model.records.columns import role_of
from misinfo_model.records.document import parse
from misinfo_model.records.fields import (
    cut_to_fit,
    field_names,
    field_paths,
    find,
    listing,
    title_beside,
)
from misinfo_model.records.limits import MAX_KEPT_BYTES
from misinfo_model.records.platforms import bluesky, mastodon, reddit, twitter
from misinfo_model.records.platforms.entry import Entry, Reader
from misinfo_model.records.post import Post, post_id, post_text
from misinfo_model.records.unreadable import Fault, UnreadableRecord


class LayoutName(StrEnum):
    PLAIN = "plain"
    BLUESKY = "bluesky"
    MASTODON = "mastodon"
    TWITTER = "twitter"
    REDDIT = "reddit"


_READERS: dict[LayoutName, Reader] = {
    LayoutName.BLUESKY: bluesky.read,
    LayoutName.MASTODON: mastodon.read,
    LayoutName.TWITTER: twitter.read,
    LayoutName.REDDIT: reddit.read,
}
_JSON_TYPES = {list: "a list", dict: "an object", str: "a string", bool: "true or false"}


class Layout:
    """Where a record keeps its posts. One may be shared between threads."""

    def __init__(
        self,
        name: LayoutName = LayoutName.PLAIN,
        text_field: str | None = None,
        id_field: str | None = None,
        keep_fields: Collection[str] = (),
    ) -> None:
        if "" in (text_field, id_field, *keep_fields):
            raise InputError("A field option is empty: give a field's name, or a path such as a.b.")
        self.name = name
        self.text_field = text_field
        self.id_field = id_field
        self.text_path = text_field or "text"
        self.title_path = title_beside(self.text_path)
        self.id_path = id_field or "id"
        self._read = _READERS.get(name)
        self._is_flat = "." not in self.text_path + self.id_path
        self.keep_fields = dict.fromkeys(keep_fields, "keep")  # path -> X of its --X-field

    def keeping(self, role: str, path: str) -> Self:
        """The same, but it also keeps the field that the option --`role`-field names."""
        layout = copy.copy(self)
        layout.keep_fields = self.keep_fields | {path: role}
        return layout

    def decode(self, value: bytes) -> list[Post]:
        """[] for a record that is known to be no post. Raises only UnreadableRecord."""
        record = parse(value)
        if self._read:
            return self._platform_posts(record, self._read(record))
        if not isinstance(record, dict):
            raise self._refusal(record)
        get = dict.get if self._is_flat else find
        body = get(record, self.text_path)
        if not isinstance(body, str):
            raise self._refusal(record, body)
        if not self.text_field and twitter.is_shortened(record):
            raise UnreadableRecord(
                Fault.NO_TEXT,
                "the field `text` is not the tweet's whole text: use --layout twitter",
            )
        text = post_text(get(record, self.title_path), body)
        kept = self._kept(record) if self.keep_fields else None
        return [Post(post_id(get(record, self.id_path)), text, kept)]

    def _kept(self, fields: Any) -> dict[str, Any]:
        share = MAX_KEPT_BYTES // len(self.keep_fields)
        return {path: cut_to_fit(find(fields, path), share) for path in self.keep_fields}

    def _platform_posts(self, record: Any, entries: list[Entry] | None) -> list[Post]:
        if entries is None:
            raise self._refusal(record)
        shared = self._kept(record) if entries and self.keep_fields else None
        return [self._platform_post(record, entry, shared) for entry in entries]

    def _platform_post(self, record: Any, entry: Entry, kept: dict[str, Any] | None) -> Post:
        """A field option's path starts at the post, or failing that at the record around it."""
        fields, key, body, title, time = entry
        if self.text_field:
            body, title = _find_in_either(fields, record, self.text_field), None
            if not isinstance(body, str):
                raise self._refusal(fields, body)
        if self.id_field:
            key = _find_in_either(fields, record, self.id_field)
        if kept and fields is not record:
            kept = kept | {path: own for path, own in self._kept(fields).items() if own is not None}
        return Post(post_id(key), post_text(title, body), kept, time)

    def _refusal(self, record: Any, body: object = None) -> UnreadableRecord:
        field = ascii(self.text_path)[1:-1][:60]
        if body is not None:
            problem = f"the field `{field}` is {_json_type(body)}, not a string"
        elif not isinstance(record, dict):
            problem = f"the record is {_json_type(record)}, not a {self.name} post"
        elif self._read and not self.text_field:
            problem = f"the record is not a {self.name} post"
        else:
            problem = f"the field `{field}` is missing or null"
        found = (
            f" (fields found: {listing(field_names(record))})" if isinstance(record, dict) else ""
        )
        return UnreadableRecord(Fault.NO_TEXT, f"{problem}{found}: {self._advice(record)}")

    def _advice(self, record: Any) -> str:
        paths = list(field_paths(record)) if isinstance(record, dict) else []
        if self._read and isinstance(find(record, "text"), str) and not _is_a_platforms(paths):
            return "use --layout plain"
        for name, read in _READERS.items():
            if name != self.name and _is_a_platforms(paths) and _knows(read, record):
                return f"use --layout {name}"
        plain = "--layout plain with " if self._read else ""
        for path in filter(_may_be_shown, paths):
            if role_of(path.rpartition(".")[2]) == "text" and isinstance(find(record, path), str):
                return f"use {plain}--text-field {path}"
        return "name the text's field with --text-field, or the platform with --layout"


def _may_be_shown(path: str) -> bool:
    return "." not in path or all(map(str.isidentifier, path.split(".")))


def _is_a_platforms(paths: list[str]) -> bool:
    """`text`, `content` and `body` alone could be anyone's schema."""
    marks = {"did", "account", "event", "id_str", "author_id", "data.id", "subreddit", "kind"}
    return not paths or not marks.isdisjoint(paths)


def _knows(read: Reader, record: Any) -> bool:
    try:
        return read(record) is not None
    except UnreadableRecord:
        return False


def _find_in_either(fields: Any, record: Any, path: str) -> Any:
    value = find(fields, path)
    return find(record, path) if value is None else value


def _json_type(value: object) -> str:
    return "null" if value is None else _JSON_TYPES.get(type(value), "a number")
