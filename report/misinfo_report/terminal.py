"""A report in a few lines."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from misinfo_report.campaigns import Campaign
from misinfo_report.comparison import Comparison, Difference
from misinfo_report.report import ModelReport, Report
from misinfo_report.slices import IDENTITY
from misinfo_report.summary import columns, overlap, percent, row, summary
from misinfo_report.trials import interval, robustness_lines, swap_lines

_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60}


def report_lines(report: Report) -> Iterator[str]:
    if report.facts:
        yield "; ".join(f"{name}: {fact(value)}" for name, value in report.facts.items())
    for model in report.models:
        if len(report.models) > 1:
            yield f"\n{model.name}"
        yield from _model_lines(report, model)
    for comparison in report.comparisons:
        yield from _comparison_lines(report, comparison)
    if campaigns := report.copies.campaigns:
        yield f"\n{report.copies.posts:,} {report.rows_name} are near-copies. Largest campaigns:"
        yield from columns(
            [
                [c.fingerprint, f"{c.posts:,} posts", f"{c.flags:,} flagged", time_span(c)]
                for c in campaigns[:3]
            ],
            numbers=3,
        )
    if report.caveats:
        yield ""
    yield from report.caveats


def fact(value: float | str) -> str:
    return value if isinstance(value, str) else f"{round(value, 3):,}"


def moment(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds // 1000, UTC).strftime("%Y-%m-%d %H:%M:%S")


def time_span(campaign: Campaign) -> str:
    if campaign.first is None or campaign.last is None:
        return ""
    seconds = (campaign.last - campaign.first) / 1000
    unit = next((unit for unit, size in _UNITS.items() if seconds >= 2 * size), "seconds")
    return f"{seconds / _UNITS.get(unit, 1):,.1f} {unit}"


def figure_name(name: str) -> str:
    return name.replace("macro_f1", "macro-F1")


def finding(difference: Difference) -> str:
    if not difference.is_beyond_noise:
        return "within noise"
    return f"{'better' if difference.change.value > 0 else 'worse'}, beyond noise"


def repeats(model: ModelReport) -> str:
    seen, labelled = model.seen_in_training or 0, model.labelled_and_seen
    if seen == labelled:
        return overlap(seen)
    effect = f"; the {labelled:,} with a label flatter the figures" if labelled else ""
    return f"{seen:,} of all the posts repeat a training text{effect}."


def _model_lines(report: Report, model: ModelReport) -> Iterator[str]:
    figures, rows = model.figures, report.rows_name
    if not figures or figures.rows < report.rows:
        yield (
            f"At {model.threshold:g} it flags {model.flags:,} of {report.rows:,} {rows} "
            f"({percent(model.flag_rate or 0)}%), and skips {model.skipped:,}."
        )
        rows = f"labelled {rows}"
    if figures:
        yield from summary(figures, rows)
        if figures.confusion and len(model.task.labels) > 2:
            yield from _label_lines(model.task.labels, figures.confusion)
    elif not report.labelled:
        yield "No post has a usable label, so precision and recall are unknown."
    if model.withheld:
        yield model.withheld
    if report.volume:
        whence = "" if report.is_volume_stated else ", as the timestamps show"
        yield f"Flags a day, at {report.volume:,.0f} posts a day{whence}:"
        if model.flags_per_day is not None:
            yield f"  {'in posts like these':<21}{model.flags_per_day:,.0f}"
        if day := model.projected_flags_per_day:
            name = f"with {100 * report.prevalence:.3g}% positives"
            yield f"  {name:<20} {day.value:,.0f}  ({day.low:,.0f} to {day.high:,.0f})"
    if model.seen_in_training:
        yield repeats(model)
    if model.settled:
        yield f"The first stage settled {percent(model.settled / report.rows)}% of them alone."
    yield from _identity_lines(model)
    if model.swaps:
        yield from swap_lines(model.swaps)
    if model.robustness:
        yield from robustness_lines(model.robustness)


def _label_lines(labels: Sequence[str], confusion: list[list[float]]) -> Iterator[str]:
    yield "Each label's F1, and what its posts were called:"
    rows = [["", "F1", *labels]]
    for n, (label, called) in enumerate(zip(labels, confusion, strict=True)):
        either = sum(called) + sum(other[n] for other in confusion)
        f1 = percent(2 * called[n] / either) if either else "-"
        rows.append([label, f1, *(f"{count:,.0f}" for count in called)])
    yield from columns(rows, numbers=1 + len(labels))


def _identity_lines(model: ModelReport) -> Iterator[str]:
    # Each kind of term has its row on the page.
    parts = [part for part in model.slices if part.by == IDENTITY and part.name in ("none", "any")]
    if [part.name for part in parts] == ["none"]:
        yield "No post has one of the listed identity terms."
    elif rows := [
        [part.name, f"{figures.rows - figures.positives:,}", interval(figures.false_positive_rate)]
        for part in parts
        if (figures := part.figures) and figures.false_positive_rate
    ]:
        yield "By the identity terms that a post has, in %:"
        yield from columns([["", "negatives", "false-positive rate"], *rows], numbers=2)


def _comparison_lines(report: Report, comparison: Comparison) -> Iterator[str]:
    first, second = report.models[0].name, report.models[comparison.second].name
    yield f"\n{second} against {first}"
    yield (
        f"Both flag {comparison.both:,}; only {second} flags {comparison.only_second:,}, "
        f"and only {first} flags {comparison.only_first:,}."
    )
    if not comparison.differences:
        yield "Without labels that stand for both models' flags, neither can be called better."
        return
    yield f"The lead of {second}, in points with 95% intervals:"
    for difference in comparison.differences:
        yield f"{row(figure_name(difference.figure), difference.change)}  {finding(difference)}"
