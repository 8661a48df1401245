"""The rows of a file, for training."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from misinfo_model.errors import InputError
from misinfo_model.records.columns import ColumnError, ColumnFinder, Columns, is_number
from misinfo_model.records.document import parse
from misinfo_model.records.fields import find
from misinfo_model.records.formats.opening import name_of, opened
from misinfo_model.records.formats.table import Row, Table
from misinfo_model.records.post import Record, as_text, post_id, post_text
from misinfo_model.records.sample import Sample
from misinfo_model.records.unreadable import Fault, UnreadableLine, UnreadableRecord

_Need = Literal["labels", "every row", "texts"]
_OBVIOUS = Columns()
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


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
    extras: dict[str, Any] | None = None
    """Its cells in those of the extra columns that were asked for and found."""
    file: Path | None = None
    """Set where the rows of several files are mixed."""


@dataclass(frozen=True)
class LabelledFile:
    """Each row is in `rows`, counted by its reason in `left_out`, or named in `unreadable`."""

    rows: list[LabelledRow]
    left_out: dict[str, int]
    unreadable: list[UnreadableLine]
    columns: Columns
    unlabelled: list[LabelledRow]
    """The rows that are counted under "no label"."""


@dataclass(frozen=True)
class UnlabelledFile:
    texts: list[str]
    left_out: dict[str, int]
    unreadable: list[UnreadableLine]


_SPLITS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), Split.DEV),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


def normalise_label(label: str) -> str:
    """Equal for labels that differ in case, spacing or invisible characters, or as 1 and 1.0."""
    spaced = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    label = "".join(filter(str.isprintable, spaced)).strip()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(label)) else label


def read_labelled(
    path: Path, columns: Columns = _OBVIOUS, extras: Collection[str] = ()
) -> LabelledFile:
    return _read(path, columns, "labels", extras)


def read_held_out(path: Path, columns: Columns = _OBVIOUS) -> LabelledFile:
    """`columns` are another file's. Where this file lacks them, its obvious ones are read."""
    return _read_like(path, columns, "labels")


def read_to_predict(path: Path, columns: Columns = _OBVIOUS) -> LabelledFile:
    """The same, but no row is left out: its text or its label may be blank."""
    return _read_like(path, columns, "every row")


def read_texts(
    path: Path, columns: Columns = _OBVIOUS, sample: Sample | None = None
) -> UnlabelledFile:
    """The same, for a file without labels. Of a `sample`, the other records are not looked at."""
    file = _read_like(path, Columns(columns.text, columns.title), "texts", sample)
    return UnlabelledFile([row.text for row in file.rows], file.left_out, file.unreadable)


def _read_like(
    path: Path, asked: Columns, need: _Need, sample: Sample | None = None
) -> LabelledFile:
    obvious = Columns(group="" if asked.group == "" else None)
    kept = ["text title label id group", "text title label group", "text title label id"]
    kept += ["text title label", "text label", "label", "text id", "text"]
    if not path.is_file():
        kept = ["text label"]  # a pipe can be read only once
    choices = [replace(obvious, **{r: getattr(asked, r) for r in roles.split()}) for roles in kept]
    if path.is_file():
        # A number fits any table, so a header of this file's own comes before it.
        choices.insert(0 if is_number(asked.text) else len(choices), obvious)
    errors = []
    for choice in dict.fromkeys(choices):
        try:
            return _read(path, choice, need, sample=sample)
        except ColumnError as error:
            errors.append(error)
    raise errors[-1]


def _read(
    path: Path,
    asked: Columns,
    need: _Need,
    extras: Collection[str] = (),
    sample: Sample | None = None,
) -> LabelledFile:
    file = name_of(path)
    take: Callable[[Iterable[Any]], list[Any]] = sample.of if sample else list
    with opened(path, asked.text) as contents:
        table = contents if isinstance(contents, Table) else _json_table(file, take(contents))
        finder = ColumnFinder(file, table.names, "column")
        columns = _find_columns(finder, asked, need)
        split = finder.optional("split") if need == "labels" else None
        more = finder.named(extras)
        names = (*vars(columns).values(), split, *more.values())
        read = take(table.read([name for name in names if name]))
    # A `split` column of other things, such as fold numbers, is not ours.
    if split and not any(
        _split_name(row, split) in _SPLITS for row in read if isinstance(row, Row)
    ):
        split = None

    rows: list[LabelledRow] = []
    unlabelled: list[LabelledRow] = []
    left_out: Counter[str] = Counter()
    unreadable: list[UnreadableLine] = []
    for item in read:
        row = _labelled_row(item, columns, split, more) if isinstance(item, Row) else item
        if isinstance(row, UnreadableLine):
            unreadable.append(row)
        elif need != "every row" and not row.text.strip():
            left_out["blank text"] += 1
        elif need == "labels" and not row.label:
            left_out["no label"] += 1
            unlabelled.append(row)
        else:
            rows.append(row)
    if table.is_headerless and _starts_with_a_header(rows):
        left_out["taken for a header"] += 1
        del rows[0]
    if not rows:
        raise _no_rows(file, left_out, unreadable)
    trimmed = {role: name.strip() for role, name in vars(columns).items() if name}
    return LabelledFile(rows, dict(left_out), unreadable, Columns(**trimmed), unlabelled)


def _json_table(file: str, records: Iterable[Record | UnreadableLine]) -> Table:
    rows = list(_objects(records))
    names = {name: None for row in rows if isinstance(row, Row) for name in row.fields}
    if not names:
        raise _no_rows(file, {}, [row for row in rows if isinstance(row, UnreadableLine)])
    return Table(list(names), lambda _: iter(rows))


def _objects(records: Iterable[Record | UnreadableLine]) -> Iterator[Row | UnreadableLine]:
    for record in records:
        if isinstance(record, UnreadableLine):
            yield record
            continue
        try:
            fields = parse(record.value)
        except UnreadableRecord as error:
            yield error.at(record.line)
            continue
        if isinstance(fields, dict):
            yield Row(record.line, fields)
        else:
            yield UnreadableLine(record.line, Fault.NO_TEXT, "the record is no JSON object")


def _find_columns(finder: ColumnFinder, asked: Columns, need: _Need) -> Columns:
    text = finder.required("text", asked.text)
    title = finder.optional("title", asked.title) if asked.title else finder.title_for(text)
    columns = Columns(text, None if title == text else title)
    if need == "texts":
        return columns
    label = (finder.required if need == "labels" else finder.optional)("label", asked.label)
    if label and label in (text, title):
        raise ColumnError(f"{finder.file}: the label is in the text's column: give --label-column.")
    group = None if asked.group == "" else finder.optional("group", asked.group)
    return replace(columns, label=label, id=finder.optional("id", asked.id), group=group)


def _labelled_row(
    row: Row, columns: Columns, split: str | None, extras: dict[str, str]
) -> LabelledRow | UnreadableLine:
    try:
        split_name = _split_name(row, split) if split else ""
        if split_name and split_name not in _SPLITS:
            raise UnreadableRecord(Fault.BAD_ROW, "the split is not train, dev or test")
        title = find(row.fields, columns.title) if columns.title else None
        return LabelledRow(
            id=post_id(find(row.fields, columns.id)) if columns.id else None,
            text=post_text(title, _cell(row, columns.text, "text")),
            label=normalise_label(_cell(row, columns.label, "label")),
            group=_cell(row, columns.group, "group").strip() or None,
            split=_SPLITS.get(split_name),
            line=row.line,
            extras={name: find(row.fields, column) for name, column in extras.items()} or None,
        )
    except UnreadableRecord as error:
        return error.at(row.line)


def _cell(row: Row, column: str | None, role: str) -> str:
    value = find(row.fields, column) if column else None
    if isinstance(value, list | dict):
        raise UnreadableRecord(Fault.BAD_ROW, f"the {role} is a list or an object, not one value")
    return as_text(value)


def _split_name(row: Row, column: str) -> str:
    return normalise_label(as_text(row.fields.get(column)))


def _starts_with_a_header(rows: list[LabelledRow]) -> bool:
    """With columns given by number, a header of unknown names shows as a class of one row."""
    counts = Counter(row.label for row in rows)
    return len(counts) > 2 and counts[rows[0].label] == 1 and len(rows[0].text.split()) <= 3


def _no_rows(file: str, left_out: dict[str, int], unreadable: list[UnreadableLine]) -> InputError:
    causes = [f"{reason}: {count:,}" for reason, count in left_out.items()]
    if unreadable:
        causes.append(f"unreadable: {len(unreadable):,}, first at {unreadable[0]}")
    if not causes:
        return InputError(f"{file} has no rows: export it again.")
    advice = "fill in its label column" if "no label" in left_out else "check it and its columns"
    return InputError(f"{file} has no usable row ({'; '.join(causes)}): {advice}.")
