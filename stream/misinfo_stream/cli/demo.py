"""`misinfo-stream demo`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from misinfo_model.example import EXAMPLE_FILE
from misinfo_model.options import GroupColumn, IdColumn, LabelColumn, TextColumn, TitleColumn
from misinfo_model.records import Columns
from misinfo_model.terminal import notes


def demo(
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Your labelled posts.", show_default="the bundled example"
        ),
    ] = None,
    positive: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="A label to flag; repeatable.")
    ] = None,
    backbone: Annotated[
        str, typer.Option(metavar="ID", help="A BERT or RoBERTa model, or its folder.")
    ] = "distilbert/distilroberta-base",
    seconds: Annotated[float, typer.Option(min=1, max=600, help="How long to publish.")] = 20,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
    group_column: GroupColumn = None,
) -> None:
    """Train a small model, serve it on a local broker, and watch it flag posts."""
    from misinfo_stream.demo.tour import Tour

    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    tour = Tour(
        data=data or EXAMPLE_FILE,
        columns=Columns(text_column, title_column, label_column, id_column, group_column),
        positive=positive or [],
        backbone=backbone,
        seconds=seconds,
    )
    try:
        raise typer.Exit(tour.run())
    finally:
        # A command that was killed while it drew progress bars has left the cursor hidden.
        notes.show_cursor()
