"""The fields of a JSON value, by dotted path."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

_INDEX = re.compile(r"[0-9]{1,9}")
# A key can be data too, so only those that look like a schema's are ever shown.
_SCHEMA_KEY = re.compile(r"[A-Za-z_$@][A-Za-z0-9_$-]{0,29}")
_LISTED_CHARS = 300


def find(document: Any, path: str) -> Any:
    """The value at `a.b` or `a.0.b`, else None. A key that itself has dots comes first."""
    if isinstance(document, dict) and path in document:
        return document[path]
    for key in path.split("."):
        if isinstance(document, dict):
            document = document.get(key)
        elif isinstance(document, list) and _INDEX.fullmatch(key) and int(key) < len(document):
            document = document[int(key)]
        else:
            return None
    return document


def title_beside(text_path: str) -> str:
    parent, dot, _ = text_path.rpartition(".")
    return f"{parent}{dot}title"


def cut_to_fit(value: Any, size: int) -> Any:
    """The value, or if its JSON is over `size` bytes, its start as a string that ends in "…"."""
    encoded = msgspec.json.encode(value)
    if len(encoded) <= size:
        return value
    text = value if isinstance(value, str) else encoded.decode()
    # JSON spends at most six bytes on a character.
    return text[: max(size // 6 - 1, 0)] + "…"


def field_names(document: dict[str, Any]) -> list[str]:
    return list(filter(_SCHEMA_KEY.fullmatch, islice(document, 200)))


def field_paths(document: dict[str, Any]) -> Iterator[str]:
    """The top two levels, the first first. Never list them: an inner key is often a user's word."""
    keys = field_names(document)
    yield from keys
    for key in keys:
        if isinstance(document[key], dict):
            yield from (f"{key}.{name}" for name in field_names(document[key]))


def listing(names: Iterable[str]) -> str:
    listed = ""
    for name in names:
        if len(listed) + len(name) > _LISTED_CHARS:
            return f"{listed}..."
        listed += f"{name}, "
    return listed.removesuffix(", ") or "none"
