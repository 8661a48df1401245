"""Posts and flags over time."""

from collections.abc import Sequence

import msgspec
import numpy as np

from misinfo_report.bootstrap import Ints, Mask

_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000
_STEPS = {
    **{"second": 1000, "10 seconds": 10_000, "minute": _MINUTE, "10 minutes": 10 * _MINUTE},
    **{"hour": _HOUR, "6 hours": 6 * _HOUR, "day": _DAY, "week": 7 * _DAY, "30 days": 30 * _DAY},
    **{"365 days": 365 * _DAY, "3,650 days": 3650 * _DAY},
}
_MOST_STEPS = 170
"""So that a week is shown by the hour."""
YEAR_2200 = 7_258_118_400_000


class Timeline(msgspec.Struct, frozen=True):
    start: int
    """In milliseconds since the epoch, as `step` is in milliseconds."""
    step: int
    step_name: str
    posts: list[int]
    flags: list[list[int]]
    """[model][step]"""
    left_out: int
    """Posts with no time, or one far from the rest."""
    posts_per_day: float | None
    """Given only where the posts span a day, since traffic changes by the hour."""


def timeline(timestamps: Ints, flags: Sequence[Mask]) -> Timeline | None:
    timed = (timestamps >= 0) & (timestamps < YEAR_2200)
    if not timed.any():
        return None
    # A post's time can be its author's claim, and one wrong clock must not flatten the chart.
    low, high = np.quantile(timestamps[timed], [0.05, 0.95])
    margin = max(high - low, _HOUR)
    timed &= (low - margin <= timestamps) & (timestamps <= high + margin)
    times = timestamps[timed]
    span = int(times.max() - times.min())
    if not span:
        return None
    name, step = next(item for item in _STEPS.items() if span < item[1] * _MOST_STEPS)
    start = int(times.min()) // step * step
    places = (times - start) // step
    posts = np.bincount(places)
    return Timeline(
        start,
        step,
        name,
        posts.tolist(),
        [np.bincount(places[flagged[timed]], minlength=len(posts)).tolist() for flagged in flags],
        len(timestamps) - len(times),
        len(times) * _DAY / span if span >= 0.95 * _DAY else None,
    )
