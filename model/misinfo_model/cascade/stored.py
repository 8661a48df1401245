"""A cascade as a model folder holds it."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from misinfo_model.cascade.bounds import Bounds
from misinfo_model.decision import scores_of
from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.prepared import Floats, Mask


def blank_stage(buckets: int, features: int, labels: int) -> Branch:
    """A branch with no encoder under it: the wording term, and a linear head on the features."""
    return Branch(Design((), (1,), "linear", 1, wording_buckets=buckets), 0, features, labels)


@dataclass(frozen=True)
class Cascade:
    """It keeps the held-out scores, not the bounds, so that any threshold gets its own bounds."""

    weights: dict[str, Tensor]
    first: Floats  # [held-out posts, labels] the first stage's probabilities
    model: Floats  # [held-out posts, labels] the model's
    teacher: bytes
    """The SHA-256 of the weights that gave those."""

    @classmethod
    def of(cls, stage: Branch, first: Floats, model: Floats, model_weights: bytes) -> Self:
        return cls(stage.state_dict(), first, model, hashlib.sha256(model_weights).digest())

    def is_of(self, model_weights: bytes) -> bool:
        return self.teacher == hashlib.sha256(model_weights).digest()

    def stage(self) -> Branch:
        buckets, labels = self.weights["wording.weights"].shape
        stage = blank_stage(buckets, self.weights["head.out.weight"].shape[1], labels)
        stage.load_state_dict(self.weights)
        return stage.requires_grad_(False).eval()

    def bounds(self, positive: Mask, threshold: float) -> Bounds | None:
        first, model = (scores_of(found, positive) for found in (self.first, self.model))
        return Bounds.of(first, model, threshold)

    def to_bytes(self) -> bytes:
        arrays = {
            "first": self.first,
            "model": self.model,
            "teacher": np.frombuffer(self.teacher, np.uint8),
        }
        return safetensors.torch.save(
            self.weights | {name: torch.tensor(array) for name, array in arrays.items()}
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        tensors = safetensors.torch.load(stored)
        first, model, teacher = (tensors.pop(n).numpy() for n in ("first", "model", "teacher"))
        return cls(tensors, first, model, teacher.tobytes())
