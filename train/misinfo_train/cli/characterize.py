"""`characterize`."""

from pathlib import Path
from typing import Annotated

import typer

from misinfo_model.errors import InputError
from misinfo_model.options import IdColumn, LabelColumn, TextColumn, TitleColumn
from misinfo_model.records import Columns
from misinfo_model.report_options import Json, Page
from misinfo_model.terminal import SOME_UNREADABLE, progress_bars
from misinfo_report.options import check_output
from misinfo_train.cli.evaluate import SplitName
from misinfo_train.inputs import Inputs


def characterize(
    data: Annotated[Path, typer.Argument(help="Labelled posts, with any number of labels.")],
    top: Annotated[
        int, typer.Option(metavar="N", min=1, help="Features to list for each family.")
    ] = 3,
    split: Annotated[
        SplitName, typer.Option(help="Which rows of a file with a split column.")
    ] = "all",
    report: Page = None,
    json: Json = False,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
) -> None:
    """Show which features a file's posts have, and which of them tell its labels apart."""
    if report:
        check_output("--report", report, ".html")

    from misinfo_report.publish import publish_profile
    from misinfo_train import characterization
    from misinfo_train.labels import without_strays

    inputs = Inputs(Columns(text_column, title_column, label_column, id_column, group=""))
    rows = [row for row in inputs.labelled(data) if split in ("all", row.split)]
    if not rows:
        raise InputError(f"{data} has no row whose split is {split}: try --split all")
    rows = without_strays(rows, data)
    with progress_bars() as progress:
        profile = characterization.characterize(rows, data.name, top, progress)
    publish_profile(profile, report, json)
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
