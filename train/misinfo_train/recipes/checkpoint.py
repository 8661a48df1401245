"""A tuning run's state on disk, from which it goes on exactly as it would have."""

import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

_EVERY_SECONDS = 20.0


@dataclass
class Standing:
    step: int = 0
    """Steps taken."""
    best_step: int = 0
    best_quality: tuple[float, float] = (-math.inf, -math.inf)
    best_weights: dict[str, Any] | None = None
    best_logits: torch.Tensor | None = None
    """On the validation rows."""


class Checkpoint:
    """With no path, nothing is kept."""

    def __init__(self, path: Path | None, model: nn.Module, optimiser: torch.optim.Optimizer):
        self._path, self._model, self._optimiser = path, model, optimiser
        self._saved_at = time.monotonic()

    def restore(self) -> Standing:
        if self._path is None or not self._path.exists():
            return Standing()
        stored = torch.load(self._path, weights_only=True)
        self._model.load_state_dict(stored["model"])
        self._optimiser.load_state_dict(stored["optimiser"])
        return Standing(**stored["standing"])

    def save_if_due(self, standing: Standing, now: bool = False) -> None:
        if self._path is None or not (now or time.monotonic() - self._saved_at > _EVERY_SECONDS):
            return
        state = {"model": self._model.state_dict(), "optimiser": self._optimiser.state_dict()}
        draft = self._path.with_suffix(".draft")
        torch.save(state | {"standing": asdict(standing)}, draft)
        draft.replace(self._path)
        self._saved_at = time.monotonic()
