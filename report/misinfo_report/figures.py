"""How well a model's decisions match the labels, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from misinfo_model.judgement import Judgement, Task

RARE = 0.02
"""A share of positives that is more like a real stream's than a labelled file's is."""
_DRAWS = 2000
_PRIOR_ROWS = 2.0
"""Spread over all outcomes, so that ten right answers do not give an interval of no width."""

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Decisions:
    """One entry a row. Labels are given by their number."""

    labels: tuple[str, ...]
    positive: NDArray[np.bool_]  # [labels]
    truth: NDArray[np.int64]
    predicted: NDArray[np.int64]
    flagged: NDArray[np.bool_]
    skipped: int = 0

    @classmethod
    def of(cls, task: Task, truth: NDArray[np.int64], judgements: Sequence[Judgement]) -> Self:
        """A skipped post goes unflagged in a stream, so it counts as a negative here."""
        positive = np.isin(task.labels, task.positive)
        negative = task.labels[positive.argmin()]
        predicted = [task.labels.index(j.labels.get(task.name, negative)) for j in judgements]
        flagged = [task.name in j.flags for j in judgements]
        skipped = sum(task.name not in j.scores for j in judgements)
        return cls(task.labels, positive, truth, np.array(predicted), np.array(flagged), skipped)


class Estimate(msgspec.Struct, frozen=True):
    """A share, and its 95% interval."""

    value: float
    low: float
    high: float


class Figures(msgspec.Struct, frozen=True):
    """A figure is None where the rows cannot give it, as recall where none is positive."""

    rows: int
    positives: int
    skipped: int
    macro_f1: Estimate | None
    accuracy: Estimate | None
    precision: Estimate | None
    recall: Estimate | None
    false_positive_rate: Estimate | None
    rare_flag_rate: Estimate | None
    """The share flagged, in a stream with RARE positives that are otherwise like these rows."""
    rare_precision: Estimate | None
    labels: tuple[str, ...]
    confusion: list[list[int]]
    """[true label][predicted label]"""


def _shares(
    counts: Array, positive: NDArray[np.bool_], seen: NDArray[np.bool_]
) -> dict[str, Array]:
    """counts: [..., true label, predicted label, flagged]. `seen` labels make up the macro mean."""
    confusion, flags = counts.sum(-1), counts.sum(-2)
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    positives, negatives = flags[..., positive, :].sum(-2), flags[..., ~positive, :].sum(-2)
    with np.errstate(invalid="ignore"):
        recall = positives[..., 1] / positives.sum(-1)
        false_positive_rate = negatives[..., 1] / negatives.sum(-1)
        rare_flag_rate = RARE * recall + (1 - RARE) * false_positive_rate
        return {
            "macro_f1": (2 * right / (confusion.sum(-1) + confusion.sum(-2)))[..., seen].mean(-1),
            "accuracy": right.sum(-1) / confusion.sum((-1, -2)),
            "precision": positives[..., 1] / (positives[..., 1] + negatives[..., 1]),
            "recall": recall,
            "false_positive_rate": false_positive_rate,
            "rare_flag_rate": rare_flag_rate,
            "rare_precision": RARE * recall / rare_flag_rate,
        }


def measure(decisions: Decisions) -> Figures:
    """The intervals come from a seeded Bayesian bootstrap over the rows."""
    size = len(decisions.labels)
    counts = np.zeros((size, size, 2))
    np.add.at(counts, (decisions.truth, decisions.predicted, decisions.flagged.astype(int)), 1)
    seen = (counts.sum((0, 2)) + counts.sum((1, 2))) > 0
    prior = _PRIOR_ROWS / counts.size
    draws = np.random.default_rng(0).gamma(counts + prior, size=(_DRAWS, *counts.shape))
    resampled = _shares(draws, decisions.positive, seen)

    def estimate(name: str, value: float) -> Estimate | None:
        if np.isnan(value):
            return None
        low, high = np.nanquantile(resampled[name], [0.025, 0.975]).tolist()
        return Estimate(value, min(low, value), max(high, value))

    return Figures(
        rows=len(decisions.truth),
        positives=int(decisions.positive[decisions.truth].sum()),
        skipped=decisions.skipped,
        labels=decisions.labels,
        confusion=counts.sum(-1).astype(int).tolist(),
        **{
            name: estimate(name, float(value))
            for name, value in _shares(counts, decisions.positive, seen).items()
        },
    )
