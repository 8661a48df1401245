"""The report's options. `run` shares a program with `replay`, and must not import the report."""

from pathlib import Path
from typing import Annotated, Any

import typer

GATES = ("macro-f1", "accuracy", "precision", "recall", "projected-precision")


def _option(*names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Report")


Page = Annotated[Path | None, _option(metavar="FILE.html", help="Write the report as one page.")]
Json = Annotated[bool, _option("--json", help="Print the report as JSON.")]
Prevalence = Annotated[
    float | None, _option(metavar="SHARE", help="The share of positives in your stream, as 0.02.")
]
Volume = Annotated[int | None, _option(metavar="POSTS", help="Your stream's posts a day.")]
FailUnder = Annotated[
    list[str] | None,
    _option(
        metavar="[FIGURE=]SHARE",
        help=f"Exit 1 if a figure is lower, or withheld. One of {', '.join(GATES)}. Repeatable.",
    ),
]
AuditSample = Annotated[
    tuple[int, Path] | None,
    _option(metavar="N FILE.csv", help="Draw N posts to label, across the range of scores."),
]
