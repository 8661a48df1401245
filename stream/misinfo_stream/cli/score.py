"""`misinfo-stream score`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.errors import InputError, check_reachable
from misinfo_model.options import Engine, Precision
from misinfo_model.records import Layout
from misinfo_model.terminal import SOME_UNREADABLE, notes
from misinfo_stream.cli import scoring
from misinfo_stream.cli.layout import with_layout


@with_layout
@scoring.with_shortcuts
def score(
    file: Annotated[Path, typer.Argument(help="A file of posts, or - for standard input.")],
    models: scoring.Models,
    layout: Layout,
    shortcuts: scoring.Shortcuts,
    thresholds: scoring.Thresholds = None,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
) -> None:
    """Print a verdict for every post of a file, as JSON Lines, in input order."""
    from misinfo_stream.pipeline.files import complaint, score_file

    if str(file) != "-" and not file.exists():
        check_reachable(file)
        raise InputError(
            f"there is no file at {file}; give a file of posts, or - for standard input"
        )
    model = scoring.model_loader(models, engine, precision, thresholds, shortcuts=shortcuts)()
    counts: Counter[str] = Counter()
    for outcome in score_file(file, model, layout, sys.stdout.buffer):
        counts[outcome.name] += 1
        if outcome.letter:
            notes.print(complaint(outcome), style="yellow")
    notes.print(
        f"{counts.total():,} records: {counts['scored']:,} scored, {counts['skipped']:,} skipped, "
        f"{counts['ignored']:,} ignored, {counts['dead']:,} unreadable"
    )
    if counts["dead"]:
        raise typer.Exit(SOME_UNREADABLE)
