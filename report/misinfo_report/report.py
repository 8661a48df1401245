"""Everything that a report says. Its JSON is this structure."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from misinfo_model.judgement import Task
from misinfo_report.bootstrap import Estimate
from misinfo_report.campaigns import Copies
from misinfo_report.caveats import caveats, why_withheld
from misinfo_report.comparison import Comparison, differences
from misinfo_report.coverage import Labelling, Reach
from misinfo_report.curves import Curve, Reliability, precision_recall, reliability
from misinfo_report.figures import Decisions, Figures, measure
from misinfo_report.options import RARE, ReportOptions
from misinfo_report.scored import Scored
from misinfo_report.slices import Slice, slices
from misinfo_report.survey import UNLABELLED, Column, Example, Survey
from misinfo_report.timeline import Timeline, timeline
from misinfo_report.trials import Robustness, Swaps

Facts = Mapping[str, int | float | str]

_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.99)
_SCORE_BINS = 40
_SCORE_DIGITS = 6
"""A verdict's score has this many, and float32 keeps them all."""


class Operation(msgspec.Struct, frozen=True):
    """What one threshold does."""

    threshold: float
    flags: int
    flag_rate: float | None
    figures: Figures | None
    flags_per_day: float | None
    """At the report's volume, if posts are flagged as often as these were."""
    projected_flags_per_day: Estimate | None
    """At the report's volume and prevalence."""


class ModelReport(Operation, frozen=True):
    name: str
    task: Task
    skipped: int
    settled: int
    """Posts that a cascade's first stage decided alone."""
    seen_in_training: int | None
    labelled_and_seen: int
    """Only these can flatter a figure."""
    labels_stand_for: Reach
    withheld: str | None
    """Why figures are missing that these labels would bias."""
    score_counts: list[int]
    """Scored posts in equal bins from 0 to 1."""
    thresholds: list[Operation]
    curve: Curve | None
    calibration: Reliability | None
    slices: list[Slice]
    robustness: Robustness | None
    swaps: list[Swaps]
    top_flags: list[Example]
    false_flags: list[Example]
    misses: list[Example]


class Report(msgspec.Struct, frozen=True):
    source: str
    rows_name: str
    rows: int
    labelled: int
    is_weighted: bool
    prevalence: float
    is_prevalence_stated: bool
    volume: float | None
    """Posts a day: as stated, or else as the timestamps show."""
    is_volume_stated: bool
    facts: Facts
    caveats: list[str]
    timeline: Timeline | None
    copies: Copies
    models: list[ModelReport]
    comparisons: list[Comparison]


def scored_columns(survey: Survey) -> list[Scored]:
    truth, book = np.asarray(survey.truth), survey.book
    labelled = truth != UNLABELLED
    scores = [np.asarray(c.scores, np.float64).round(_SCORE_DIGITS) for c in survey.columns]
    flags = [np.frombuffer(column.flagged, bool) for column in survey.columns]
    weights = np.array(survey.weights) if survey.weights else None
    labelling = Labelling(labelled, weights, scores, flags)
    if book and survey.join and book.is_audit:
        is_whole = not book.missing_bands and not survey.join.unmatched
        labelling = replace(labelling, is_audit=True, is_whole_audit=is_whole)
    is_positive = np.isin(survey.task.labels, survey.task.positive)[truth[labelled]]
    unlabelled = Labelling(np.zeros_like(labelled), None, scores, flags)
    return [
        Scored(score, flagged, labelling, is_positive, labelling.reach(flagged))
        if column.shares_labels
        else Scored(score, flagged, unlabelled, is_positive[:0], Reach.NONE)
        for column, score, flagged in zip(survey.columns, scores, flags, strict=True)
    ]


def build_report(
    survey: Survey,
    options: ReportOptions,
    source: str,
    rows: str = "posts",
    facts: Facts | None = None,
) -> Report:
    survey.catch_up()
    scored = scored_columns(survey)
    times = timeline(np.asarray(survey.timestamps), [each.flagged for each in scored])
    volume = options.volume or (times.posts_per_day if times else None)
    prevalence = options.prevalence or RARE
    return Report(
        # A file's name need not be valid UTF-8.
        source=source.encode(errors="replace").decode(),
        rows_name=rows,
        rows=len(survey.truth),
        labelled=len(scored[0].is_positive),
        is_weighted=bool(survey.weights),
        prevalence=prevalence,
        is_prevalence_stated=options.prevalence is not None,
        volume=volume,
        is_volume_stated=options.volume is not None,
        facts=dict(facts or {}),
        caveats=caveats(survey, scored[0]),
        timeline=times,
        copies=survey.campaigns.largest(),
        models=[
            _model_report(survey, column, each, prevalence, volume)
            for column, each in zip(survey.columns, scored, strict=True)
        ],
        comparisons=[
            _comparison(place, column, scored[0], scored[place])
            for place, column in enumerate(survey.columns)
            if place and column.shares_labels
        ],
    )


def _model_report(
    survey: Survey, column: Column, scored: Scored, prevalence: float, volume: float | None
) -> ModelReport:
    task, labelled = column.task, scored.labelling.labelled
    has_labels = labelled.any()

    def operation(threshold: float, flags: int, figures: Figures | None) -> Operation:
        rate = scored.flag_rate(flags, len(labelled), figures)
        projected = figures.projected_flag_rate if figures else None
        return Operation(
            threshold,
            flags,
            rate,
            figures,
            rate * volume if volume and rate is not None else None,
            projected.times(volume) if volume and projected else None,
        )

    decisions = Decisions(
        task.labels,
        np.isin(task.labels, task.positive),
        np.asarray(survey.truth)[labelled],
        np.asarray(column.predicted)[labelled],
        scored.labelled_flags,
        int((scored.labelled_scores < 0).sum()),
        scored.labelling.weights,
    )
    figures = scored.allowed(measure(decisions, prevalence)) if has_labels else None
    namesakes = sum(other.task.name == task.name for other in survey.columns)
    return ModelReport(
        **msgspec.structs.asdict(operation(task.threshold, int(scored.flagged.sum()), figures)),
        name=column.own_name if namesakes > 1 else task.name,
        task=task,
        skipped=int((scored.scores < 0).sum()),
        settled=column.settled,
        seen_in_training=column.seen.count(1) if column.has_seen else None,
        labelled_and_seen=int(np.frombuffer(column.seen, bool)[labelled].sum())
        if column.has_seen
        else 0,
        labels_stand_for=scored.reach,
        withheld=why_withheld(scored),
        score_counts=np.histogram(scored.scores, _SCORE_BINS, (0, 1))[0].tolist(),
        thresholds=[
            operation(
                threshold,
                int((scored.scores >= threshold).sum()),
                scored.at(threshold, prevalence) if has_labels else None,
            )
            for threshold in sorted({*_THRESHOLDS, task.threshold})
        ],
        curve=precision_recall(scored),
        calibration=reliability(scored),
        slices=slices(survey, column, scored),
        robustness=column.robustness,
        swaps=column.swaps,
        top_flags=column.top_flags.best_first(),
        false_flags=column.false_flags.best_first(),
        misses=column.misses.best_first(),
    )


def _comparison(place: int, column: Column, first: Scored, second: Scored) -> Comparison:
    return Comparison(
        second=place,
        both=int((first.flagged & second.flagged).sum()),
        only_first=int((first.flagged & ~second.flagged).sum()),
        only_second=int((second.flagged & ~first.flagged).sum()),
        differences=differences(first, second),
        flagged_only_by_first=column.lost.best_first(),
        flagged_only_by_second=column.gained.best_first(),
    )
