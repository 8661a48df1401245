"""A task's labels, and which of them it flags."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from misinfo_model.errors import InputError
from misinfo_model.records import LabelledRow, normalise_label
from misinfo_model.terminal import note_unused
from misinfo_model.text.windows import Ints

MIN_PER_LABEL = 2
"""With fewer, no row of that label can be held out to calibrate the scores."""

_STRAY_SHARE = 0.01

# Not true/false or yes/no: whether to flag those depends on the question that was asked.
_OBVIOUS: dict[tuple[str, ...], str] = {
    ("fake", "real"): "fake",
    ("fake", "true"): "fake",
    ("0", "1"): "1",
}


def _listed(labels: Sequence[str]) -> str:
    shown = ", ".join(repr(label[:40]) for label in labels[:8])
    return shown if len(labels) <= 8 else f"{shown} and {len(labels) - 8} more"


def without_strays(rows: list[LabelledRow], file: Path) -> list[LabelledRow]:
    """A label that one row alone has is a slip. Many of them are the wrong column."""
    counts = Counter(row.label for row in rows)
    kept = [row for row in rows if counts[row.label] >= MIN_PER_LABEL]
    strays: dict[Path, list[str]] = {}
    for row in rows:
        if counts[row.label] < MIN_PER_LABEL:
            stray = f"line {row.line}: no other training row is labelled {_listed([row.label])}"
            strays.setdefault(row.file or file, []).append(stray)
    for source, lines in strays.items():
        if len(rows) - len(kept) > _STRAY_SHARE * len(rows):
            advice = "correct it, add another, or check --label-column"
            if len(counts) == 2:
                advice = "add another, which `misinfo-train suggest --labelled` helps to find"
            raise InputError(f"{source}, {lines[0]}: {advice}")
        note_unused(source, {"a label of its own": len(lines)}, lines)
    return kept


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    positive: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[LabelledRow], positive: Sequence[str], file: Path | str) -> Self:
        names = tuple(sorted({row.label for row in rows}))
        if len(names) < 2:
            raise InputError(
                f"every training row of {file} is labelled {_listed(names)}: "
                "add rows of a second label, so that there is something to tell apart"
            )
        chosen = tuple(sorted({normalise_label(label) for label in positive}))
        if unknown := [label for label in chosen if label not in names]:
            raise InputError(
                f"no training row is labelled {_listed(unknown)}: "
                f"give --positive one of {_listed(names)}"
            )
        if chosen == names:
            raise InputError("--positive names every label: leave out those that are not to flag")
        if not chosen and names not in _OBVIOUS:
            more = ", and again for each other label to flag" * (len(names) > 2)
            raise InputError(
                f"say which label to flag: give --positive one of {_listed(names)}{more}"
            )
        return cls(names, chosen or (_OBVIOUS[names],))

    def check_covered(self, rows: Sequence[LabelledRow], file: Path) -> None:
        """Whether these rows can train a model of exactly these labels."""
        counts = np.bincount(self.numbers(rows, file), minlength=len(self.names))
        if few := [self.names[number] for number in np.flatnonzero(counts < MIN_PER_LABEL)]:
            raise InputError(
                f"the model of --like needs {MIN_PER_LABEL} or more rows labelled {_listed(few)}: "
                "give the earlier label files too, or choose other labels with --positive"
            )

    @property
    def is_positive(self) -> NDArray[np.bool_]:
        return np.isin(self.names, self.positive)

    def numbers(self, rows: Sequence[LabelledRow], file: Path) -> Ints:
        number = {name: index for index, name in enumerate(self.names)}
        for row in rows:
            if row.label not in number:
                raise InputError(
                    f"{row.file or file}, line {row.line}: the label {_listed([row.label])} is "
                    f"unknown to the model: use one of {_listed(self.names)}, or remove the row"
                )
        return np.array([number[row.label] for row in rows], np.int64)
