"""A batch of texts after the CPU's work on it, and after the engine's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from misinfo_model.text.windows import Ints, Windows

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Keys = NDArray[np.object_]


@dataclass(frozen=True)
class Prepared:
    """Slice and join these to fill a batch. Only the classifier that made one can run it."""

    texts: NDArray[np.object_]  # [texts] as they were given
    fingerprints: Ints  # [texts]
    languages: NDArray[np.str_]  # [texts]
    empty: Mask  # [texts]
    truncated: Mask  # [texts]
    keys: Keys  # [texts] in the cache of repeats; None for a text that bypasses it
    repeated: Mask  # [texts] whether the cache is expected to spare the engine this text
    tokens: Ints  # [texts] the engine's expected work
    applies: Mask  # [texts, tasks] whether the task scores the text
    settled: Mask  # [texts, tasks] whether its first stage has decided
    audited: Mask  # [texts, tasks] whether the model is to check the first stage
    first: tuple[Floats, ...]  # one for each task: its first stage's outputs, or [texts, 0]
    windows: tuple[Windows, ...]  # one for each network; none of a text that it need not read
    features: tuple[Floats, ...]  # one for each network: [texts, its tasks' selected features]

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def repeats(self) -> int:
        return int(self.repeated.sum())

    def __getitem__(self, texts: slice) -> Self:
        def cut(field: Any) -> Any:
            return tuple(map(cut, field)) if isinstance(field, tuple) else field[texts]

        return type(self)(*map(cut, vars(self).values()))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        def join(*fields: Any) -> Any:
            if isinstance(fields[0], tuple):
                return tuple(map(join, *fields, strict=True))
            return (Windows.concat if isinstance(fields[0], Windows) else np.concatenate)(fields)

        return cls(*map(join, *(vars(part).values() for part in parts), strict=True))


@dataclass(frozen=True)
class Outputs:
    """By task, a row for each text, which is NaN where the task does not apply."""

    probabilities: dict[str, Floats]  # [texts, labels] from the stage that decides
    effects: dict[str, Floats]  # [texts, any] that stage's ablation
    modelled: dict[str, Floats]  # [texts, labels] from the model, where it has read the text

    def __getitem__(self, task: str) -> Floats:
        return self.probabilities[task]
