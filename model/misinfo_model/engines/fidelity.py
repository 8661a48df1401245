"""The gate that an 8-bit precision must have passed before it serves a model."""

import hashlib
from collections.abc import Sequence
from typing import Literal

import msgspec

from misinfo_model.errors import InputError
from misinfo_model.judgement import Task

EightBits = Literal["int8", "fp8"]
GATED: tuple[EightBits, ...] = ("int8", "fp8")


class Fidelity(msgspec.Struct, frozen=True):
    """How a precision's decisions compared with fp32's, on real texts."""

    precision: EightBits
    texts: int
    flags: int
    changed: int
    largest_gap: float
    threshold: float
    weights: str
    """Their SHA-256. The record says nothing of other weights, or of another threshold."""

    @property
    def agreement(self) -> float:
        return (self.texts - self.changed) / self.texts

    @property
    def percentage(self) -> str:
        """The agreement rounded down, or a narrow miss would read as 99.50%."""
        return f"{(self.texts - self.changed) * 10_000 // self.texts / 100:.2f}%"

    def is_of(self, weights: bytes, threshold: float) -> bool:
        return (self.weights, self.threshold) == (hashlib.sha256(weights).hexdigest(), threshold)


def check_passed(precision: str, task: Task, records: Sequence[Fidelity], weights: bytes) -> None:
    own = [record for record in records if record.precision == precision]
    if precision in GATED and not any(record.is_of(weights, task.threshold) for record in own):
        since = " with its present weights and threshold" if own else ""
        raise InputError(
            f"the model {task.name!r} has not passed the fidelity gate in {precision}{since}: "
            f"run `misinfo-train export --precision {precision} --texts FILE` on it, "
            "or leave out --precision"
        )
