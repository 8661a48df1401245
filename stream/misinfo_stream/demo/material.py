"""What the demo trains on, and the other posts that it publishes."""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import msgspec

from misinfo_model.errors import InputError
from misinfo_model.records import Columns, LabelledRow, Split, read_labelled
from misinfo_model.terminal import note_unused
from misinfo_model.text.identity import text_hashes

_MAX_POSTS = 150
_HOLD_OUT_ONE_IN = 5
_MAX_GROUPS_OF_A_LABEL = 250
# More than the model reads, and far less than a broker takes.
_MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class Post:
    text: str
    label: str


@dataclass(frozen=True)
class Material:
    """`arguments` tell `misinfo-train finetune` its data. It will not fit on any of `posts`."""

    arguments: list[str | Path]
    posts: list[Post]
    some_unreadable: bool


def divide(data: Path, columns: Columns, folder: Path) -> Material:
    """Takes the file's own test rows. Without any, it sets some aside and writes both parts."""
    file = read_labelled(data, columns)
    held_out = [row for row in file.rows if row.split is Split.TEST]
    if held_out:
        fitted = [row for row in file.rows if row.split is not Split.TEST]
        arguments: list[str | Path] = [data]
        for role, name in vars(columns).items():
            arguments += [f"--{role}-column", name] if name else []
    else:
        note_unused(data, file.left_out, file.unreadable)
        fitted, held_out = _set_aside(file.rows)
        training, test = (folder / f"{data.stem}.{part}.jsonl" for part in ("train", "test"))
        _write(fitted, training)
        _write(held_out, test)
        arguments = [training, "--test", test]
        arguments += ["--group-column", "group"] if file.columns.group else []
    seen = set(_wordings(fitted))
    posts = [
        Post(row.text[:_MAX_CHARACTERS], row.label)
        for row, wording in zip(held_out, _wordings(held_out), strict=True)
        if wording not in seen
    ]
    if not posts:
        raise InputError(
            f"{data} leaves no post to publish that training would not see. "
            f"Give at least {_HOLD_OUT_ONE_IN} different rows of a label, or mark some as test."
        )
    random.Random(0).shuffle(posts)
    return Material(arguments, posts[:_MAX_POSTS], bool(file.unreadable))


def _wordings(rows: list[LabelledRow]) -> list[int]:
    return [int(number) for number in text_hashes(row.text for row in rows)]


def _set_aside(rows: list[LabelledRow]) -> tuple[list[LabelledRow], list[LabelledRow]]:
    """A share of each label's groups. A row that names no group forms one with its repeats."""
    members = [(row.group or w, row) for row, w in zip(rows, _wordings(rows), strict=True)]
    label_of = {group: row.label for group, row in members}
    groups = defaultdict(list)
    for group, label in label_of.items():
        groups[label].append(group)
    aside: set[str | int] = set()
    for names in groups.values():
        count = min(len(names) // _HOLD_OUT_ONE_IN, _MAX_GROUPS_OF_A_LABEL)
        aside.update(random.Random(0).sample(names, count))
    parts: tuple[list[LabelledRow], list[LabelledRow]] = [], []
    for group, row in members:
        parts[group in aside].append(row)
    return parts


def _write(rows: list[LabelledRow], path: Path) -> None:
    """Each row keeps its line number, so what training says of a line holds for the user's file."""
    line = 1
    with path.open("wb") as file:
        for row in rows:
            fields = {"text": row.text, "label": row.label, "group": row.group, "split": row.split}
            file.write(b"\n" * (row.line - line) + msgspec.json.encode(fields) + b"\n")
            line = row.line + 1
