"""Figures as plain lines, for a terminal or a model card."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from misinfo_report.bootstrap import Estimate
from misinfo_report.figures import Figures
from misinfo_report.options import RARE


def percent(share: float) -> str:
    """A flag rate can be a hundredth of a per cent, and must not read as none."""
    return f"{100 * share:.2g}" if 0 < abs(share) < 0.001 else f"{100 * share:.1f}"


def row(name: str, estimate: Estimate | None, absent: str = "not measurable on these rows") -> str:
    if estimate is None:
        return f"  {name:<21}{absent}"
    value, low, high = map(percent, (estimate.value, estimate.low, estimate.high))
    return f"  {name:<21}{value:>5}  ({low} to {high})"


def columns(rows: Sequence[Sequence[str]], numbers: int) -> Iterator[str]:
    """An indented table that is never cut or wrapped. The last `numbers` columns align right."""
    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]
    for cells in rows:
        line = ""
        for n, (cell, width) in enumerate(zip(cells, widths, strict=False)):
            room = " " * (width - cell_len(cell))
            line += f"  {room}{cell}" if n >= len(widths) - numbers else f"  {cell}{room}"
        yield line.rstrip()


def summary(figures: Figures, rows: str) -> list[str]:
    """`rows` says which rows were measured, as in "test rows"."""
    lines = [
        f"On {figures.rows:,} {rows} ({figures.positives:,} positive, {figures.flagged:,} flagged),"
        " in % with 95% intervals:"
    ]
    if figures.confusion is None:
        lines += [row("precision", figures.precision, "withheld"), row("recall", None, "withheld")]
    else:
        only = "only " if figures.prevalence <= RARE else ""
        lines += [
            row("macro-F1", figures.macro_f1),
            row("accuracy", figures.accuracy),
            row("precision", figures.precision),
            row("recall", figures.recall),
            row("false-positive rate", figures.false_positive_rate),
            f"In a stream of such posts with {only}{100 * figures.prevalence:.3g}% positives, "
            "this threshold would give:",
            row("posts flagged", figures.projected_flag_rate),
            row("precision", figures.projected_precision),
        ]
    if figures.skipped:
        named = ", with the first label that is not positive" * (len(figures.confusion or ()) > 2)
        skipped = f"{figures.skipped:,} blank or foreign rows were skipped"
        lines.append(f"{skipped}, and count as unflagged{named}.")
    return lines


def overlap(rows: int) -> str:
    return f"{rows:,} of these rows repeat a training text, which flatters the figures."
