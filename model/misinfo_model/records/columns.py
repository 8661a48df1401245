"""Which column of a file holds what."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from misinfo_model.errors import InputError
from misinfo_model.records.fields import listing, title_beside

# A role's first name settles it. Failing that, a file must have just one of the others.
_NAMES = {
    "text": (
        *("text", "tweet", "content", "body", "post", "message", "comment", "statement", "claim"),
        *("sentence", "article", "full text", "tweet text", "post text", "comment text"),
        "selftext",
    ),
    "label": (
        *("label", "labels", "our rating", "rating", "class", "target", "verdict", "veracity"),
        "category",
    ),
    "title": ("title",),
    "id": ("id", "public id", "post id", "tweet id"),
    "group": ("group",),
    "split": ("split",),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}
# A file of headlines has no other text.
HEADLINES = ("title", "headline")
_NUMBER = re.compile(r"[0-9]{1,6}")
# What may be printed as a name. Without a header, the first row is somebody's post.
_NAME_LIKE = re.compile(r"(?=.{1,40}$)[\w.:#?()/-]+( [\w.:#?()/-]+){0,2}")


@dataclass(frozen=True)
class Columns:
    """Each is a name, a path such as a.b, or a number from 1. None takes the obvious column."""

    text: str | None = None
    title: str | None = None
    label: str | None = None
    id: str | None = None
    group: str | None = None


class ColumnError(InputError):
    """The file can be read, but not with these columns."""


def plain_name(name: str) -> str:
    """Names match whatever their case, padding and word separators."""
    return " ".join(re.sub("[_\ufeff-]", " ", unicodedata.normalize("NFKC", name).lower()).split())


def role_of(name: str) -> str | None:
    return _ROLES.get(plain_name(name))


def is_sentence(cell: str) -> bool:
    return len(cell.split(maxsplit=5)) > 5


def is_number(column: str | None) -> bool:
    return column is not None and _NUMBER.fullmatch(column) is not None


@dataclass(frozen=True)
class ColumnFinder:
    """Finds columns among a file's `names`. `option` ends the options' names: column or field."""

    file: str
    names: Sequence[str]
    option: str

    def optional(self, role: str, asked: str | None = None) -> str | None:
        if asked is not None:
            return self._asked(role, asked)
        found = self._obvious(role)
        return found[0] if len(found) == 1 else None

    def required(self, role: str, asked: str | None) -> str:
        if asked is not None:
            return self._asked(role, asked)
        found = self._obvious(role)
        if role == "text" and not found:
            found = [name for name in self.names if plain_name(name) in HEADLINES]
        if len(found) != 1:
            count = "more than one" if found else "no obvious"
            raise self._error(f"has {count} {role} column", role)
        return found[0]

    def named(self, wanted: Collection[str]) -> dict[str, str]:
        """Those of the `wanted` that the file has, each with its name there."""
        return {plain: name for name in self.names if (plain := plain_name(name)) in wanted}

    def title_for(self, text: str) -> str | None:
        """The title that stands beside the text, as it does for a layout."""
        return self.optional("title") if text in self.names else title_beside(text)

    def _obvious(self, role: str) -> list[str]:
        found = [name for name in self.names if role_of(name) == role]
        return [name for name in found if plain_name(name) == role] or found

    def _asked(self, role: str, asked: str) -> str:
        found = [name for name in self.names if name == asked] or [
            name for name in self.names if plain_name(name) == plain_name(asked)
        ]
        if len(found) == 1:
            return found[0]
        if not found and is_number(asked) and 1 <= int(asked) <= len(self.names):
            return self.names[int(asked) - 1]
        if not found and asked.partition(".")[0] in self.names:
            return asked
        raise self._error(f"has {'more than one' if found else 'no'} column {asked!r}", role)

    def _error(self, problem: str, role: str) -> ColumnError:
        return ColumnError(
            f"{self.file} {problem} ({self._found()}): "
            f"give --{role}-{self.option} a name, or a number from 1."
        )

    def _found(self) -> str:
        names = [name.strip() for name in self.names]
        is_shown = [not is_number(name) and _NAME_LIKE.fullmatch(name) for name in names]
        has_a_post = any(map(is_sentence, names))
        if not any(is_shown) or (has_a_post and not any(map(role_of, names))):
            return f"it has {len(names)} columns, and seems to have no header"
        columns = enumerate(zip(names, is_shown, strict=True), 1)
        listed = listing(f"{n} {name}" if shown else str(n) for n, (name, shown) in columns)
        return f"columns found: {listed}"
