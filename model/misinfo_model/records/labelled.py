"""The rows of a file, for training."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import msgspec

from misinfo_model.errors import InputError
from misinfo_model.records.columns import Columns
from misinfo_model.records.files import read_records
from misinfo_model.records.post import Record, titled
from misinfo_model.records.unreadable import Fault, UnreadableLine

OBVIOUS = Columns()


class Split(StrEnum):
    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


@dataclass(frozen=True, slots=True)
class LabelledRow:
    id: str | None
    text: str
    label: str
    group: str | None
    split: Split | None
    line: int


@dataclass(frozen=True)
class LabelledFile:
    rows: list[LabelledRow]
    left_out: dict[str, int]
    unreadable: list[UnreadableLine]
    columns: Columns


@dataclass(frozen=True)
class UnlabelledFile:
    texts: list[str]
    left_out: dict[str, int]
    unreadable: list[UnreadableLine]


def normalise_label(label: str) -> str:
    return " ".join(label.lower().split())


def _read(path: Path, columns: Columns, labelled: bool) -> LabelledFile:
    rows, unreadable = [], []
    left_out: Counter[str] = Counter()
    for record in read_records(path):
        assert isinstance(record, Record)
        try:
            row = msgspec.json.decode(record.value, type=dict)
        except ValueError:
            unreadable.append(UnreadableLine(record.line, Fault.NOT_JSON, "not valid JSON"))
            continue
        body = row.get(columns.text or "text", row.get("tweet")) or ""
        text = titled(row.get(columns.title or "title"), body)
        label = normalise_label(str(row.get(columns.label or "label", row.get("labels", ""))))
        if not text.strip():
            left_out["blank text"] += 1
        elif labelled and not label:
            left_out["no label"] += 1
        else:
            split = Split(row["split"]) if row.get("split") else None
            post_id, group = row.get(columns.id or "id"), row.get(columns.group or "group")
            rows.append(LabelledRow(post_id, text, label, group, split, record.line))
    if not rows:
        raise InputError(f"{path} has no usable row: give --text-column and --label-column.")
    return LabelledFile(rows, dict(left_out), unreadable, columns)


def read_labelled(path: Path, columns: Columns = OBVIOUS) -> LabelledFile:
    return _read(path, columns, labelled=True)


def read_texts(path: Path, columns: Columns = OBVIOUS) -> UnlabelledFile:
    file = _read(path, columns, labelled=False)
    return UnlabelledFile([row.text for row in file.rows], file.left_out, file.unreadable)
