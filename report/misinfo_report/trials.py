"""What a model did with posts that were changed on purpose: disguised, or made to name others."""

from collections.abc import Iterator, Sequence

import msgspec

from misinfo_report.bootstrap import Estimate
from misinfo_report.summary import columns, percent

_PRINTED_SETS = 3


class Trial(msgspec.Struct, frozen=True):
    disguise: str
    survival: Estimate | None
    """The share of right flags that are flagged still."""
    false_positive_rate: Estimate | None
    """Of negatives in the same disguise."""
    skipped: int
    """Posts that the disguise kept from being scored at all."""


class Robustness(msgspec.Struct, frozen=True):
    flags: int
    negatives: int
    trials: list[Trial]


class Swaps(msgspec.Struct, frozen=True):
    """Posts with one term of a set, each scored again with every other term in its place."""

    kind: str
    posts: int
    mean_change: float
    largest_change: float
    flipped: float
    """The share of swaps that gain or lose a flag."""
    mean_scores: dict[str, float]
    """By term, over the same posts."""

    @property
    def extremes(self) -> list[tuple[str, float]]:
        """The term that scores highest, and the lowest."""
        ranked = sorted(self.mean_scores.items(), key=lambda item: item[1])
        return [ranked[-1], ranked[0]]


def robustness_lines(robustness: Robustness) -> Iterator[str]:
    yield (
        f"In disguise, of {robustness.flags:,} right flags and {robustness.negatives:,} negatives, "
        "in %:"
    )
    rows = [
        [t.disguise, interval(t.survival), interval(t.false_positive_rate), f"{t.skipped:,}"]
        for t in robustness.trials
    ]
    yield from columns([["", "flags that survive", "false-positive rate", "skipped"], *rows], 3)


def swap_lines(swaps: Sequence[Swaps]) -> Iterator[str]:
    yield "With one identity term swapped for another, scores move most in these sets:"
    rows = [
        [
            *(f"{term} {score:.2f}" for term, score in each.extremes),
            f"{each.posts:,}",
            f"{each.mean_change:.3f}",
            f"{each.largest_change:.3f}",
            f"{percent(each.flipped)}%",
        ]
        for each in sorted(swaps, key=lambda each: -each.mean_change)[:_PRINTED_SETS]
    ]
    header = ["highest mean", "lowest", "posts", "mean change", "largest", "flips"]
    yield from columns([header, *rows], 4)


def interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"
