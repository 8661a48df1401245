"""The threshold that meets a goal, and whether the labels are enough to promise that."""

from dataclasses import dataclass

import numpy as np

from misinfo_model.decision import DIGITS
from misinfo_model.errors import MisinfoError
from misinfo_report.bootstrap import Array, Estimate, Mask
from misinfo_report.figures import Decisions, measure
from misinfo_report.options import RARE
from misinfo_report.summary import percent
from misinfo_train.goal import Goal

_CANDIDATES = 60
"""In each of three spreads: even, and crowding towards either end."""


@dataclass(frozen=True)
class Choice:
    threshold: float
    estimate: Estimate
    is_promised: bool
    """The whole of the estimate's interval meets the goal."""


def choose_threshold(
    goal: Goal,
    scores: Array,
    is_positive: Mask,
    weights: Array | None,
    prevalence: float | None,
    lowest: float = 0.0,
) -> Choice:
    """A threshold tuned to meet its goal exactly on a sample misses it half the time, so this
    takes the boldest one whose interval meets it. Negative scores are skipped posts'.
    """
    name = goal.figure.replace(" ", "_")
    if prevalence is not None and goal.figure != "recall":
        name = f"projected_{name}"
    sign = -1 if goal.figure == "flag rate" else 1
    # Recall turns on the positives alone, so their scores are the ones to cut between.
    marks = scores[is_positive] if goal.figure == "recall" else scores
    candidates = _candidates(scores, marks, lowest)
    unpromised, found = [], []
    for threshold in candidates[::-1] if goal.figure == "recall" else candidates:
        decisions = Decisions.of_flags(is_positive, scores >= threshold, weights)
        estimate: Estimate | None = getattr(measure(decisions, prevalence or RARE), name)
        if estimate is None:
            continue
        if min(sign * estimate.low, sign * estimate.high) >= sign * goal.share:
            return Choice(threshold, estimate, is_promised=True)
        if sign * estimate.value >= sign * goal.share:
            unpromised.append(Choice(threshold, estimate, is_promised=False))
        found.append(estimate.value)
    if unpromised:
        return unpromised[0]
    best = f" (the nearest is {percent(max(found, key=lambda x: sign * x))}%)" if found else ""
    raise MisinfoError(
        f"on these rows no threshold gives {goal}{best}: ease the goal, or label more rows"
    )


def _candidates(scores: Array, marks: Array, lowest: float) -> list[float]:
    marks = np.sort(marks[marks >= lowest])
    if not len(marks):
        return []
    ends = np.geomspace(1, len(marks), _CANDIDATES)
    ranks = np.concatenate([np.linspace(1, len(marks), _CANDIDATES), ends, len(marks) + 1 - ends])
    return cuts_below(scores, marks[ranks.round().astype(int) - 1], lowest)


def cuts_below(scores: Array, marks: Array, lowest: float = 0.0) -> list[float]:
    """Rising, each midway between two scores, so that rounding on other hardware moves no row."""
    values = np.unique(scores[scores >= lowest])
    places = np.unique(np.searchsorted(values, marks))
    below = np.concatenate([[lowest], values])[places]
    midway = ((values[places] + below) / 2).round(DIGITS)
    return [float(x) for x in np.where(midway > below, midway, values[places])]
