"""Figures as plain lines, for a terminal or a model card."""

from misinfo_report.figures import RARE, Estimate, Figures


def _row(name: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return f"  {name:<21}not measurable on these rows"
    value, low, high = (100 * share for share in (estimate.value, estimate.low, estimate.high))
    return f"  {name:<21}{value:5.1f}  ({low:.1f} to {high:.1f})"


def summary(figures: Figures, rows: str) -> list[str]:
    """`rows` says which rows were measured, as in "test rows"."""
    lines = [
        f"On {figures.rows:,} {rows} ({figures.positives:,} positive), in % with 95% intervals:",
        _row("macro-F1", figures.macro_f1),
        _row("accuracy", figures.accuracy),
        _row("precision", figures.precision),
        _row("recall", figures.recall),
        _row("false-positive rate", figures.false_positive_rate),
        f"In a stream of such posts with only {RARE:.0%} positives, this threshold would give:",
        _row("posts flagged", figures.rare_flag_rate),
        _row("precision", figures.rare_precision),
    ]
    if figures.skipped:
        lines.append(
            f"{figures.skipped:,} blank or foreign rows were skipped, and count as unflagged."
        )
    return lines
