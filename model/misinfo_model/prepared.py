"""A batch of texts after the CPU's work on it, ready for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from misinfo_model.text.windows import Ints, Windows

Floats = NDArray[np.float32]
Probabilities = dict[str, Floats]
"""By task: [texts, labels]."""


@dataclass(frozen=True)
class Prepared:
    """Slice and join these to fill a batch. Only the classifier that made one can run it."""

    languages: NDArray[np.str_]  # [texts]
    empty: NDArray[np.bool_]  # [texts]
    truncated: NDArray[np.bool_]  # [texts]
    applies: NDArray[np.bool_]  # [texts, tasks]: whether the task scores the text
    windows: tuple[Windows, ...]  # one for each network
    features: tuple[Floats, ...]  # one for each network: [texts, its tasks' selected features]

    def __len__(self) -> int:
        return len(self.languages)

    @property
    def tokens(self) -> Ints:
        """The engine's work for each text."""
        tokens: Ints = np.sum([windows.sizes for windows in self.windows], axis=0)
        return tokens

    def __getitem__(self, texts: slice) -> Self:
        return type(self)(
            self.languages[texts],
            self.empty[texts],
            self.truncated[texts],
            self.applies[texts],
            tuple(windows[texts] for windows in self.windows),
            tuple(features[texts] for features in self.features),
        )

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.languages for part in parts]),
            np.concatenate([part.empty for part in parts]),
            np.concatenate([part.truncated for part in parts]),
            np.concatenate([part.applies for part in parts]),
            tuple(map(Windows.concat, zip(*(part.windows for part in parts), strict=True))),
            tuple(map(np.concatenate, zip(*(part.features for part in parts), strict=True))),
        )
