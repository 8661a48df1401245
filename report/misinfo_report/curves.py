"""What the scores say across all thresholds: precision and recall, and calibration."""

import msgspec
import numpy as np

from misinfo_report.bootstrap import Estimate
from misinfo_report.coverage import Reach
from misinfo_report.figures import Decisions, measure
from misinfo_report.scored import Scored

_POINTS = 300
_BINS = 10


class Curve(msgspec.Struct, frozen=True):
    """From the highest threshold down, thinned to a few hundred points."""

    average_precision: float
    thresholds: list[float]
    precision: list[float]
    recall: list[float]


class Bin(msgspec.Struct, frozen=True):
    rows: int
    mean_score: float
    positive_share: Estimate


class Reliability(msgspec.Struct, frozen=True):
    """Of the scored posts, or of the flags alone where only those are labelled."""

    brier_score: float
    calibration_error: float
    """The mean gap between score and share of positives, over the bins' posts."""
    bins: list[Bin]


def precision_recall(scored: Scored) -> Curve | None:
    if scored.reach != Reach.ALL or not scored.is_positive.any():
        return None
    values, places = np.unique(-scored.labelled_scores, return_inverse=True)
    values = -values[values <= 0]  # no threshold reaches a skipped post
    if not len(values):
        return None
    caught = np.bincount(places, scored.weights * scored.is_positive).cumsum()
    precision = (caught / np.bincount(places, scored.weights).cumsum())[: len(values)]
    recall = (caught / caught[-1])[: len(values)]
    # Points evenly spaced along the line keep its shape, wherever the scores crowd.
    along = np.hypot(np.diff(recall, prepend=0), np.diff(precision, prepend=precision[0])).cumsum()
    kept = np.unique([0, *np.searchsorted(along, np.linspace(0, along[-1], _POINTS))])
    return Curve(
        float(np.diff(recall, prepend=0) @ precision),
        *(column[kept].tolist() for column in (values, precision, recall)),
    )


def reliability(scored: Scored) -> Reliability | None:
    rows = scored.labelled_scores >= 0 if scored.reach == Reach.ALL else scored.labelled_flags
    if scored.reach == Reach.NONE or not rows.any():
        return None
    scores, weights = scored.labelled_scores[rows], scored.weights[rows]
    is_positive = scored.is_positive[rows]
    places = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], scores)
    bins, error = [], 0.0
    for place in np.unique(places):
        inside = places == place
        decisions = Decisions.of_flags(is_positive[inside], inside[inside], weights[inside])
        share = measure(decisions, is_subset=True).positive_share
        assert share is not None
        mean = float(np.average(scores[inside], weights=weights[inside]))
        bins.append(Bin(int(inside.sum()), mean, share))
        error += abs(mean - share.value) * weights[inside].sum() / weights.sum()
    brier = np.average((scores - is_positive) ** 2, weights=weights)
    return Reliability(float(brier), float(error), bins)
