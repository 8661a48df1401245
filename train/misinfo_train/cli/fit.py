"""`fewshot` and `finetune`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from misinfo_model.example import EXAMPLE_FILE
from misinfo_model.option_groups import with_options
from misinfo_model.options import GroupColumn, IdColumn, LabelColumn, TextColumn, TitleColumn
from misinfo_model.records import Columns, LayoutName
from misinfo_model.terminal import SOME_UNREADABLE, notes, results
from misinfo_train.inputs import Inputs
from misinfo_train.recipes.names import RecipeName
from misinfo_train.request import DEFAULT_BACKBONE, DEFAULT_TASK, Request

_DATA = "Labelled posts. Of several files, a later label overrides an earlier one."


def _option(metavar: str | None, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Training", **more)


def _share_or_none(given: str) -> float | None:
    try:
        return None if given == "none" else float(given)
    except ValueError:
        raise typer.BadParameter("give a share such as 0.02, or none") from None


Task = Annotated[str, _option("NAME", "The model's name in verdicts and metrics.")]
Positive = Annotated[
    list[str] | None,
    _option("LABEL", "A label to flag; repeatable. Needless for fake/real, fake/true and 1/0."),
]
Like = Annotated[
    Path | None,
    _option("DIR", "Keep this model's task, labels, backbone, flag rate and prevalence."),
]
Out = Annotated[
    Path | None, _option("DIR", "The model folder to write.", show_default="models/TASK")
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
    RecipeName, _option(None, "Ours, or the paper's with (f) or without (v) the features.")
]
Seed = Annotated[int, _option(None, "Fixes the draw of rows, and the fit.", min=0, max=2**32)]
Test = Annotated[Path | None, _option("FILE", "Labelled rows to measure on.")]
Unlabelled = Annotated[Path | None, _option("FILE", "Posts from the stream that it will serve.")]
LayoutOption = Annotated[LayoutName, _option(None, "The shape of a record of --unlabelled.")]
FlagRate = Annotated[
    float | None,
    _option(
        "SHARE|none", "Set the threshold to flag this share of --unlabelled.", parser=_share_or_none
    ),
]
Prevalence = Annotated[float | None, _option("SHARE", "The share of positives that scores assume.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model at --out.")]


def _trainer(
    context: typer.Context,
    task: Task = DEFAULT_TASK,
    positive: Positive = None,
    like: Like = None,
    out: Out = None,
    backbone: BackboneName = DEFAULT_BACKBONE,
    recipe: Recipe = RecipeName.BEST,
    seed: Seed = 0,
    test: Test = None,
    unlabelled: Unlabelled = None,
    layout: LayoutOption = LayoutName.PLAIN,
    flag_rate: FlagRate = None,
    prevalence: Prevalence = None,
    overwrite: Overwrite = False,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
    group_column: GroupColumn = None,
) -> Callable[..., None]:
    columns = Columns(text_column, title_column, label_column, id_column, group_column)
    settings: dict[str, Any] = {
        "task": task,
        "positive": tuple(positive or ()),
        "backbone": backbone,
        "recipe": recipe,
        "seed": seed,
        "test": test,
        "unlabelled": unlabelled,
        "flag_rate": flag_rate,
        "prevalence": prevalence,
        "overwrite": overwrite,
    }
    if like:
        from misinfo_train.precedent import settings_like

        # As any option does, --like wins over a variable.
        sources = {name: context.get_parameter_source(name) for name in settings}
        given = [
            name for name, source in sources.items() if source and source.name == "COMMANDLINE"
        ]
        settings |= settings_like(like, given)
    settings["out"] = out or Path("models", settings["task"])

    def train(files: list[Path], **own: Any) -> None:
        _train(
            Request(data=files[0], later=tuple(files[1:]), **own, **settings),
            Inputs(columns, layout),
        )

    return train


@with_options("train", _trainer)
def fewshot(
    *,
    data: Annotated[
        list[Path] | None, typer.Argument(help=_DATA, show_default="the bundled example")
    ] = None,
    shots: Annotated[
        int | None,
        typer.Option(help="Examples to draw, in the labels' own shares.", show_default="every row"),
    ] = None,
    train: Callable[..., None],
) -> None:
    """Fit a model in seconds, from as few as 10 labels."""
    train(data or [EXAMPLE_FILE], few_shot=True, shots=shots)


@with_options("train", _trainer)
def finetune(
    data: Annotated[list[Path], typer.Argument(help=_DATA)], train: Callable[..., None]
) -> None:
    """Fit a model to a few hundred labels or more, by tuning adapters where that pays."""
    train(data, few_shot=False)


def _train(request: Request, inputs: Inputs) -> None:
    if request.is_example:
        notes.print(
            "Training on the bundled example. Its posts are invented and model-labelled, "
            "so its figures are no measure of accuracy."
        )

    from misinfo_train.training import train

    results.print("\n".join(train(request, inputs)))
    serve = ["misinfo-stream", "run", "--brokers", "HOST:PORT", "--model", str(request.out)]
    serve += ["--allow-example"] if request.is_example else []
    results.print(f"\nWrote {request.out}. Serve it with:\n  {shlex.join(serve)}")
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
