"""`fewshot` and `finetune`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from misinfo_model.example import EXAMPLE_FILE
from misinfo_model.options import GroupColumn, IdColumn, LabelColumn, TextColumn, TitleColumn
from misinfo_model.records import Columns
from misinfo_model.terminal import SOME_UNREADABLE, notes, results
from misinfo_train.inputs import Inputs
from misinfo_train.recipes.names import RecipeName
from misinfo_train.request import DEFAULT_BACKBONE, DEFAULT_TASK, Request

Task = Annotated[
    str, typer.Option(metavar="NAME", help="The model's name in verdicts and metrics.")
]
Positive = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL", help="A label to flag; repeatable. Needless for fake/real, 1/0."),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The model folder to write.", show_default="models/TASK"),
]
BackboneName = Annotated[
    str,
    typer.Option(
        metavar="ID",
        envvar="MISINFO_BACKBONE",
        help="A BERT or RoBERTa model on Hugging Face, or its folder.",
    ),
]
Recipe = Annotated[
    RecipeName, typer.Option(help="Ours, or the paper's with (f) or without (v) the features.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32, help="Fixes the draw of rows, and the fit.")]
Test = Annotated[Path | None, typer.Option(metavar="FILE", help="Labelled rows to measure on.")]
Unlabelled = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Posts from the stream that it will serve.")
]
FlagRate = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="Set the threshold to flag this share of --unlabelled."),
]
Prevalence = Annotated[
    float | None, typer.Option(metavar="SHARE", help="The share of positives that scores assume.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model at --out.")]


def fewshot(
    data: Annotated[
        Path | None, typer.Argument(help="Labelled posts.", show_default="the bundled example")
    ] = None,
    shots: Annotated[
        int | None, typer.Option(help="Examples to use, in all.", show_default="every row")
    ] = None,
    task: Task = DEFAULT_TASK,
    positive: Positive = None,
    out: Out = None,
    backbone: BackboneName = DEFAULT_BACKBONE,
    recipe: Recipe = RecipeName.BEST,
    seed: Seed = 0,
    test: Test = None,
    unlabelled: Unlabelled = None,
    flag_rate: FlagRate = None,
    prevalence: Prevalence = None,
    overwrite: Overwrite = False,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
    group_column: GroupColumn = None,
) -> None:
    """Fit a model in seconds, from as few as 10 labels."""
    data = data or EXAMPLE_FILE
    _train(**locals(), few_shot=True)


def finetune(
    data: Annotated[Path, typer.Argument(help="Labelled posts.")],
    task: Task = DEFAULT_TASK,
    positive: Positive = None,
    out: Out = None,
    backbone: BackboneName = DEFAULT_BACKBONE,
    recipe: Recipe = RecipeName.BEST,
    seed: Seed = 0,
    test: Test = None,
    unlabelled: Unlabelled = None,
    flag_rate: FlagRate = None,
    prevalence: Prevalence = None,
    overwrite: Overwrite = False,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
    group_column: GroupColumn = None,
) -> None:
    """Tune adapters and the fusion head, from a few hundred labels or more."""
    _train(**locals(), few_shot=False)


def _train(*, out: Path | None, positive: list[str] | None, **options: Any) -> None:
    parts = ("text", "title", "label", "id", "group")
    inputs = Inputs(Columns(**{part: options.pop(f"{part}_column") for part in parts}))
    out = out or Path("models", options["task"])
    request = Request(out=out, positive=tuple(positive or ()), **options)
    if request.is_example:
        notes.print(
            "Training on the bundled example. Its posts are invented and model-labelled, "
            "so its figures are no measure of accuracy."
        )

    from misinfo_train.training import train

    results.print("\n".join(train(request, inputs)))
    serve = ["misinfo-stream", "run", "--brokers", "HOST:PORT", "--model", str(out)]
    serve += ["--allow-example"] if request.is_example else []
    results.print(f"\nWrote {out}. Serve it with:\n  {shlex.join(serve)}")
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
