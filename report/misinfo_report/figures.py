"""How well a model's decisions match the labels, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from misinfo_model.judgement import Judgement, Task
from misinfo_report.bootstrap import Array, Estimate, Ints, Mask, tally
from misinfo_report.options import RARE


@dataclass(frozen=True)
class Decisions:
    """One entry a row. Labels are given by their number."""

    labels: tuple[str, ...]
    positive: Mask  # [labels]
    truth: Ints
    predicted: Ints
    flagged: Mask
    skipped: int = 0
    weights: Array | None = None
    """How many posts each row stands for."""

    @classmethod
    def of(cls, task: Task, truth: Ints, judgements: Sequence[Judgement]) -> Self:
        numbers = LabelNumbers(task)
        predicted = [numbers[judgement.labels.get(task.name)] for judgement in judgements]
        flagged = [task.name in judgement.flags for judgement in judgements]
        skipped = sum(task.name not in judgement.scores for judgement in judgements)
        positive = np.isin(task.labels, task.positive)
        return cls(task.labels, positive, truth, np.array(predicted), np.array(flagged), skipped)

    @classmethod
    def of_flags(cls, is_positive: Mask, flagged: Mask, weights: Array | None = None) -> Self:
        truth, predicted = is_positive.astype(np.int64), flagged.astype(np.int64)
        names = ("negative", "positive")
        return cls(names, np.array([False, True]), truth, predicted, flagged, weights=weights)


class LabelNumbers(dict[str | None, int]):
    """A skipped post has no label and goes unflagged in a stream, so it counts as a negative."""

    def __init__(self, task: Task) -> None:
        super().__init__({label: number for number, label in enumerate(task.labels)})
        self[None] = int(np.isin(task.labels, task.positive).argmin())


class Figures(msgspec.Struct, frozen=True, kw_only=True):
    """A figure is None where the rows cannot give it, as recall where none is positive."""

    rows: int
    positives: int
    flagged: int
    skipped: int
    macro_f1: Estimate | None = None
    accuracy: Estimate | None = None
    precision: Estimate | None = None
    recall: Estimate | None = None
    false_positive_rate: Estimate | None = None
    positive_share: Estimate | None = None
    flag_rate: Estimate | None = None
    prevalence: float
    projected_flag_rate: Estimate | None = None
    """In a stream with `prevalence` positives, whose posts are otherwise like these rows."""
    projected_precision: Estimate | None = None
    confusion: list[list[float]] | None = None
    """[true label][predicted label], in posts."""

    def withholding(self, but_precision: bool) -> Self:
        """For labels that stand for the flags at most, and not for all posts."""
        return type(self)(
            rows=self.rows,
            positives=self.positives,
            flagged=self.flagged,
            skipped=self.skipped,
            prevalence=self.prevalence,
            precision=self.precision if but_precision else None,
        )


def label_shares(confusion: Array, seen: Mask) -> dict[str, Array]:
    """confusion: [..., true label, predicted label]. The `seen` labels make up the macro mean."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    with np.errstate(invalid="ignore"):
        f1 = 2 * right / (confusion.sum(-1) + confusion.sum(-2))
        return {
            "macro_f1": f1[..., seen].sum(-1) / seen.sum(),
            "accuracy": right.sum(-1) / confusion.sum((-1, -2)),
        }


def flag_shares(counts: Array, prevalence: float) -> dict[str, Array]:
    """counts: [..., is positive, is flagged]"""
    negatives, positives, total = counts[..., 0, :], counts[..., 1, :], counts.sum((-1, -2))
    with np.errstate(invalid="ignore"):
        recall = positives[..., 1] / positives.sum(-1)
        false_positive_rate = negatives[..., 1] / negatives.sum(-1)
        projected_flag_rate = prevalence * recall + (1 - prevalence) * false_positive_rate
        return {
            "precision": positives[..., 1] / counts[..., 1].sum(-1),
            "recall": recall,
            "false_positive_rate": false_positive_rate,
            "positive_share": positives.sum(-1) / total,
            "flag_rate": counts[..., 1].sum(-1) / total,
            "projected_flag_rate": projected_flag_rate,
            "projected_precision": prevalence * recall / projected_flag_rate,
        }


def measure(decisions: Decisions, prevalence: float = RARE, is_subset: bool = False) -> Figures:
    """`is_subset`: the rows are only some of a weighted sample's, such as one language's."""
    size, weights = len(decisions.labels), decisions.weights
    is_positive = decisions.positive[decisions.truth]
    labels = tally((decisions.truth, decisions.predicted), (size, size), weights, is_subset)
    flags = tally((is_positive, decisions.flagged), (2, 2), weights, is_subset)
    seen = (labels.counts.sum(0) + labels.counts.sum(1)) > 0
    values = label_shares(labels.counts, seen) | flag_shares(flags.counts, prevalence)
    if len(np.unique(decisions.truth)) < 2:
        values["macro_f1"] = np.array(np.nan)  # one label alone says nothing of telling them apart
    draws = label_shares(labels.draws, seen) | flag_shares(flags.draws, prevalence)
    return Figures(
        rows=len(is_positive),
        positives=int(is_positive.sum()),
        flagged=int(decisions.flagged.sum()),
        skipped=decisions.skipped,
        prevalence=prevalence,
        confusion=labels.counts.tolist(),
        **{name: Estimate.of(value, draws[name]) for name, value in values.items()},
    )
