"""The contract between a recipe and the steps that surround it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress

from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.network.heads import Standardise
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train.calibration import Shares
from misinfo_train.corpus import Corpus

STREAM_ROWS = 600
"""The most unlabelled posts that a fit reads."""


@dataclass(frozen=True)
class Material:
    backbone: Backbone
    corpus: Corpus
    targets: Ints
    """Of the corpus's first rows. Any after them are unlabelled."""
    groups: Ints
    labels: int
    seed: int
    progress: Progress
    keep: Path | None = None
    """A folder for activations and checkpoints, from which the same work is resumed."""


@dataclass(frozen=True)
class Unlabelled:
    """Posts from the stream that the model will serve."""

    rows: Ints
    positive: NDArray[np.bool_]  # [labels]


@dataclass(frozen=True)
class Fit:
    branch: Branch
    columns: Ints
    """The selected features."""
    shares: Shares
    """The labels' shares that the logits assume."""
    fitted: Ints
    """The rows that the weights were fitted to."""
    validation: Ints
    """Rows that only chose when to stop, if any."""
    validation_logits: Floats


class Learner(Protocol):
    """Fits any subset of its material's rows, and looks at no other row's label."""

    def fit(
        self, rows: Ints, validation: Ints | None = None, stream: Unlabelled | None = None
    ) -> Fit: ...

    def logits(self, fit: Fit, rows: Ints) -> Floats: ...


class Recipe(Protocol):
    @property
    def design(self) -> Design: ...

    @property
    def folds(self) -> int:
        """How many fits a cross-validation can afford."""

    @property
    def reads_stream(self) -> bool:
        """Whether unlabelled posts change its fit."""

    def learner(self, material: Material) -> Learner: ...


def fit_scale(scale: Standardise, values: Floats) -> None:
    spread = values.std(0)
    scale.mean.copy_(torch.from_numpy(values.mean(0)))
    scale.spread.copy_(torch.from_numpy(np.where(spread > 1e-6, spread, 1)))
