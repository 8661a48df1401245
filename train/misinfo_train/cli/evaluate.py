"""`evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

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
from misinfo_model.report_options import FailUnder, Json, Page, Prevalence, Volume
from misinfo_model.terminal import SOME_UNREADABLE
from misinfo_report.options import ReportOptions
from misinfo_train.inputs import Inputs

SplitName = Literal["test", "dev", "train", "all"]


def evaluate(
    data: Annotated[Path, typer.Argument(help="Labelled posts, or a labelled audit sample.")],
    model: Annotated[
        list[Path],
        typer.Option(metavar="DIR", help="A model folder. A second is compared with the first."),
    ],
    split: Annotated[
        SplitName | None,
        typer.Option(
            help="Which rows of a file with a split column.", show_default="test, else dev"
        ),
    ] = None,
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Also measure flags under disguises and filler.")
    ] = False,
    robustness_sample: Annotated[
        int, typer.Option(metavar="N", min=1, help="Flags to disguise, and as many negatives.")
    ] = 200,
    cascade: Annotated[bool, typer.Option(help="Use a model's first stage, if it has one.")] = True,
    report: Page = None,
    json: Json = False,
    prevalence: Prevalence = None,
    volume: Volume = None,
    fail_under: FailUnder = None,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
) -> None:
    """Measure a model on labelled posts, or compare two."""
    options = ReportOptions.parse(report, json, prevalence, volume, fail_under)

    from misinfo_model.classifier import Classifier
    from misinfo_report.publish import publish
    from misinfo_train import evaluation
    from misinfo_train.evidence import Evidence

    inputs = Inputs(Columns(text_column, title_column, label_column, id_column))
    evidence = evaluation.rows_to_evaluate(Evidence.read(data, inputs), split)
    load = partial(Classifier.load, engine=engine, precision=precision, cascade=cascade)
    survey = evaluation.evaluate(model, evidence, load, robustness_sample if robustness else None)
    publish(survey, options, data.name, evidence.name)
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
