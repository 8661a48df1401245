"""`calibrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.options import Engine, IdColumn, LabelColumn, Precision, TextColumn, TitleColumn
from misinfo_model.records import Columns
from misinfo_model.report_options import Prevalence, Volume
from misinfo_model.terminal import SOME_UNREADABLE, results
from misinfo_report.options import check_share
from misinfo_train.cli.evaluate import SplitName
from misinfo_train.cli.fit import Overwrite
from misinfo_train.goal import Goal
from misinfo_train.inputs import Inputs


def _goal(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Goal (one at most)")


def calibrate(
    data: Annotated[Path, typer.Argument(help="Labelled posts, or a labelled audit sample.")],
    model: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to start from.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new model folder.")],
    target_precision: Annotated[float | None, _goal("SHARE", "At least this precision.")] = None,
    target_recall: Annotated[float | None, _goal("SHARE", "At least this recall.")] = None,
    budget: Annotated[int | None, _goal("FLAGS", "At most this many a day, at --volume.")] = None,
    flag_rate: Annotated[float | None, _goal("SHARE", "Flag at most this share.")] = None,
    prevalence: Prevalence = None,
    volume: Volume = None,
    split: Annotated[
        SplitName | None,
        typer.Option(
            help="Which rows of a file with a split column.", show_default="all but test, else test"
        ),
    ] = None,
    overwrite: Overwrite = False,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
) -> None:
    """Calibrate a model's scores on new labels, and set its threshold for a goal."""
    goal = Goal.parse(target_precision, target_recall, flag_rate, budget, volume)
    check_share("--prevalence", prevalence)

    from misinfo_model.classifier import Classifier
    from misinfo_model.folder.storage import check_destination, read_model
    from misinfo_train import recalibration
    from misinfo_train.evidence import Evidence

    inputs = Inputs(Columns(text_column, title_column, label_column, id_column))
    old = read_model(model)
    check_destination(out, overwrite)
    evidence = recalibration.rows_to_calibrate_on(Evidence.read(data, inputs), old, split)
    classifier = Classifier.load(
        model, engine=engine, precision=precision, cascade=False, reasons=False
    )
    order = recalibration.Order(goal, prevalence, volume, out, overwrite)
    results.print("\n".join(recalibration.calibrate(old, classifier, evidence, order)))
    results.print(f"\nWrote {out}.")
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
