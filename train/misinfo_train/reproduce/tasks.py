"""A task's file, read for an experiment."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from misinfo_model.errors import InputError
from misinfo_model.records import LabelledRow
from misinfo_model.text.windows import Ints
from misinfo_train.inputs import Inputs
from misinfo_train.labels import Labels, without_strays
from misinfo_train.reproduce.plan import published


def find_task(folder: Path, name: str) -> Path:
    found = sorted(path for path in folder.iterdir() if path.name.partition(".")[0] == name)
    if len(found) != 1:
        raise InputError(
            f"{folder} has {len(found) or 'no'} files for the task {name!r}: it needs one, "
            f"such as {name}.jsonl, or else name the tasks that you have with --task"
        )
    return found[0]


@dataclass(frozen=True)
class Task:
    name: str
    rows: list[LabelledRow]
    targets: Ints
    positive: NDArray[np.bool_]  # [labels]

    @classmethod
    def read(cls, folder: Path, name: str, inputs: Inputs) -> Self:
        """A task that the paper does not have flags its rarest label."""
        path = find_task(folder, name)
        rows = without_strays(inputs.labelled(path), path)
        names, counts = np.unique([row.label for row in rows], return_counts=True)
        labels = Labels.of(rows, [published().positive.get(name, names[counts.argmin()])], path)
        return cls(name, rows, labels.numbers(rows, path), labels.is_positive)

    @property
    def texts(self) -> list[str]:
        return [row.text for row in self.rows]
