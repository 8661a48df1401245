"""`evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.options import (
    Engine,
    IdColumn,
    LabelColumn,
    Precision,
    TextColumn,
    TitleColumn,
)
from misinfo_model.records import Columns
from misinfo_model.terminal import SOME_UNREADABLE, results
from misinfo_train.inputs import Inputs


def evaluate(
    data: Annotated[Path, typer.Argument(help="Labelled posts.")],
    model: Annotated[Path, typer.Option(metavar="DIR", help="The model folder.")],
    split: Annotated[
        Literal["test", "dev", "train", "all"] | None,
        typer.Option(
            help="Which rows of a file with a split column.", show_default="test, else dev"
        ),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
) -> None:
    """Measure a model on labelled posts."""
    inputs = Inputs(Columns(text_column, title_column, label_column, id_column))
    labelled = inputs.labelled(data)

    from misinfo_model.classifier import Classifier
    from misinfo_report.summary import summary
    from misinfo_train import evaluation

    rows, name = evaluation.rows_to_evaluate(labelled, split, data)
    classifier = Classifier.load(model, engine=engine, precision=precision)
    figures = evaluation.evaluate(classifier, rows, data)
    results.print(
        msgspec.json.encode(figures).decode() if json else "\n".join(summary(figures, name))
    )
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
