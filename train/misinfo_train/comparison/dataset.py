"""The rows that a comparison runs on, and their folds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from misinfo_model.errors import InputError
from misinfo_model.records import LabelledFile, LabelledRow, Split, read_to_predict
from misinfo_model.terminal import note_unused, notes
from misinfo_model.text.copies import copy_keys, have_copies
from misinfo_model.text.windows import Ints
from misinfo_train.comparison.preparation import distinct
from misinfo_train.comparison.settings import Settings
from misinfo_train.inputs import Inputs
from misinfo_train.labels import Labels, without_strays
from misinfo_train.splits import folds, group_numbers


@dataclass(frozen=True)
class Dataset:
    rows: list[LabelledRow]
    labels: tuple[str, ...]
    targets: Ints
    groups: Ints
    folds: list[Ints]
    test: LabelledFile | None
    test_targets: Ints
    """-1 for a row without a label."""

    @classmethod
    def read(cls, settings: Settings, inputs: Inputs) -> Self:
        rows = _usable_rows(settings, inputs)
        labels = Labels(tuple(sorted({row.label for row in rows})), ())
        if len(labels.names) < 2:
            raise InputError(
                f"the usable rows of {settings.data} have fewer than two labels: add rows of "
                "another, or check --label-column"
            )
        targets, groups = labels.numbers(rows, settings.data), group_numbers(rows)
        rng, count = np.random.default_rng(settings.seed), min(settings.folds, len(rows))
        held_out = folds(targets, groups, count, rng, labels.names) if count else []
        test, test_targets = None, targets[:0]
        if settings.test:
            test = read_to_predict(settings.test, inputs.columns)
            inputs.account(settings.test, test.left_out, test.unreadable)
            test_targets = _test_targets(settings, test.rows, labels.names)
            known = copy_keys(row.text for row in rows)
            if (seen := have_copies((row.text for row in test.rows), known)).any():
                notes.print(f"{settings.test}: {seen.sum():,} rows repeat a training text")
        return cls(rows, labels.names, targets, groups, held_out, test, test_targets)

    @property
    def texts(self) -> list[str]:
        """The rows', and then the test rows'."""
        return [row.text for row in self.rows + (self.test.rows if self.test else [])]


def _usable_rows(settings: Settings, inputs: Inputs) -> list[LabelledRow]:
    every = inputs.labelled(settings.data)
    # Choosing a model on a file's test rows would spoil them for measuring it.
    rows = [row for row in every if settings.test or row.split != Split.TEST] or every
    if len(rows) < len(every):
        note_unused(settings.data, {"marked as test": len(every) - len(rows)})
    if not settings.raw:
        rows, left_out = distinct(rows)
        note_unused(settings.data, left_out)
    return without_strays(rows, settings.data)


def _test_targets(settings: Settings, rows: list[LabelledRow], names: tuple[str, ...]) -> Ints:
    """A label that training lacks gets a number of its own, which no prediction can match."""
    unknown = sorted({row.label for row in rows} - {"", *names})
    numbers = {name: number for number, name in enumerate(["", *names, *unknown], -1)}
    targets = np.array([numbers[row.label] for row in rows], np.int64)
    if unknown:
        notes.print(
            f"{settings.test}: {np.sum(targets >= len(names)):,} rows count as wrong, since no "
            f"training row has their label, such as {unknown[0][:40]!r}",
            style="yellow",
        )
    return targets
