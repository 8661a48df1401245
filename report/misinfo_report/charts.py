"""The page's charts, as marks in a unit square: x runs right and y up, both from 0 to 1."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from misinfo_report.profile import Part
from misinfo_report.report import ModelReport
from misinfo_report.summary import percent
from misinfo_report.timeline import Timeline

Tick = tuple[float, str]
_QUARTERS = (0, 0.25, 0.5, 0.75, 1)
_SCORES = [(x, f"{x:g}") for x in _QUARTERS]
_PERCENTS = [(x, f"{x:.0%}") for x in _QUARTERS]
_DAY = 86_400_000


class Bar(NamedTuple):
    x: float
    width: float
    height: float
    is_flagged: bool
    title: str


class Dot(NamedTuple):
    x: float
    y: float
    low: float
    high: float
    title: str


@dataclass(frozen=True)
class Chart:
    description: str
    x_name: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    bars: list[Bar] = field(default_factory=list)
    dots: list[Dot] = field(default_factory=list)
    line: list[tuple[float, float]] = field(default_factory=list)
    guide: list[tuple[float, float]] = field(default_factory=list)


def precision_recall(model: ModelReport) -> Chart | None:
    curve, figures = model.curve, model.figures
    if not curve or not figures:
        return None
    dots = []
    if (p := figures.precision) and (r := figures.recall):
        title = f"precision {percent(p.value)}%, recall {percent(r.value)}%"
        dots.append(Dot(r.value, p.value, p.low, p.high, title))
    line = [(0.0, curve.precision[0]), *zip(curve.recall, curve.precision, strict=True)]
    return Chart("Precision against recall", "recall", _PERCENTS, _PERCENTS, dots=dots, line=line)


def calibration(model: ModelReport) -> Chart | None:
    if not model.calibration:
        return None
    dots = [
        Dot(b.mean_score, s.value, s.low, s.high, f"{b.rows:,} rows, {percent(s.value)}% positive")
        for b, s in ((b, b.positive_share) for b in model.calibration.bins)
    ]
    diagonal = [(0.0, 0.0), (1.0, 1.0)]
    return Chart("Positives by score", "score", _SCORES, _PERCENTS, dots=dots, guide=diagonal)


def scores(model: ModelReport) -> Chart:
    """On a logarithmic scale, or the many low scores would hide the flags."""
    counts, width = model.score_counts, 1 / len(model.score_counts)
    decades = max(math.ceil(math.log10(max(counts) or 1)), 1)

    def height(count: float) -> float:
        return (math.log10(count) + 0.3) / (decades + 0.3)

    bars = [
        Bar(n * width, width, height(count), (n + 0.5) * width >= model.threshold, f"{count:,}")
        for n, count in enumerate(counts)
        if count
    ]
    ticks = [(height(10**power), _short(10**power)) for power in range(decades + 1)]
    threshold = [(model.threshold, 0.0), (model.threshold, 1.0)]
    return Chart("Posts by score", "score", _SCORES, ticks, bars=bars, guide=threshold)


def over_time(timeline: Timeline, counts: list[int], is_flags: bool) -> Chart:
    unit = 10 ** math.floor(math.log10(max(max(counts) / 4, 1)))
    step = next(unit * n for n in (1, 2, 5, 10) if 4 * unit * n >= max(counts))
    steps = max(math.ceil(max(counts) / step), 1)
    width, span = 1 / len(counts), timeline.step * len(counts)
    form = "%Y-%m-%d" if span > 4 * _DAY else "%d %b %H:%M" if span > _DAY / 24 else "%H:%M:%S"

    def when(x: float, form: str) -> str:
        return datetime.fromtimestamp((timeline.start + x * span) / 1000, UTC).strftime(form)

    bars = [
        Bar(n * width, width, count / steps / step, is_flags, f"{when(n * width, '%c')}: {count:,}")
        for n, count in enumerate(counts)
        if count
    ]
    return Chart(
        f"{'Flags' if is_flags else 'Posts'} per {timeline.step_name}",
        f"UTC, from {when(0, '%Y-%m-%d')}",
        [(x, when(x, form)) for x in (0, 0.5, 1)],
        [(n / steps, _short(n * step)) for n in range(steps + 1)],
        bars=bars,
    )


def spreads(parts: list[Part], measure: str) -> list[list[float]]:
    """Each part's mean, first quartile and third, on one scale."""
    marks = [(s.mean, s.quartiles[0], s.quartiles[2]) for s in (p.measures[measure] for p in parts)]
    low, high = min(map(min, marks)), max(map(max, marks))
    return [[(x - low) / (high - low or 1) for x in mark] for mark in marks]


def _short(count: float) -> str:
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:g}{letter}"
    return f"{count:g}"
