"""`suggest`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from misinfo_model.errors import InputError
from misinfo_model.options import LabelColumn
from misinfo_model.records import Columns, Layout, LayoutName
from misinfo_model.terminal import SOME_UNREADABLE, results
from misinfo_model.whole_file import check_destination
from misinfo_train.cli.fit import BackboneName
from misinfo_train.inputs import Inputs
from misinfo_train.post_file import PostFile
from misinfo_train.request import DEFAULT_BACKBONE

_POOL = 1000
_POOL_A_SHOT = 4
_MOST_SHOTS = 1000
_LARGEST_POOL = 5000
"""Every pair of its posts is compared."""


def _field(role: str, help: str) -> Any:
    """Posts are read as `score` reads them, and labels as training does: both names serve."""
    names = f"--{role}-field", f"--{role}-column"
    return typer.Option(*names, metavar="NAME|NUMBER", help=help, rich_help_panel="Columns")


def suggest(
    posts: Annotated[Path, typer.Argument(help="A file of posts, or - for standard input.")],
    shots: Annotated[int, typer.Option(min=1, max=_MOST_SHOTS, help="Posts to suggest.")] = 25,
    labelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Labels so far, to build on and to skip; repeatable."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Choose by this model's scores, and on its backbone."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The sheet to write.")] = Path(
        "suggested.csv"
    ),
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a file at --out.")
    ] = False,
    backbone: BackboneName = DEFAULT_BACKBONE,
    pool: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=_LARGEST_POOL,
            help="Posts to draw and choose among.",
            show_default=f"{_POOL:,}, or {_POOL_A_SHOT} a shot",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the draw.")] = 0,
    layout: Annotated[LayoutName, typer.Option(help="The shape of a record.")] = LayoutName.PLAIN,
    text_column: Annotated[str | None, _field("text", "The post's text.")] = None,
    label_column: LabelColumn = None,
    id_column: Annotated[str | None, _field("id", "The post's id.")] = None,
) -> None:
    """Write the posts most worth labelling to a sheet, which `fewshot` reads back."""
    labelled = labelled or []
    if pool is not None and pool < shots:
        raise InputError(f"--pool {pool} is too few to choose {shots} among: raise it")
    if out.suffix.lower() != ".csv":
        raise InputError(f"the sheet is a CSV file, and --out is {out}: end it in .csv")
    if out.exists() and any(file.exists() and file.samefile(out) for file in [posts, *labelled]):
        raise InputError(f"{out} is also read, and what it holds would be lost: give another --out")
    check_destination(out, overwrite)

    from misinfo_train.suggestion import job

    file = PostFile(posts, Layout(layout, text_column, id_column))
    inputs = Inputs(Columns(text_column, label=label_column, group=""))
    order = job.Order(
        shots=shots,
        pool=pool or max(_POOL, _POOL_A_SHOT * shots),
        labelled=labelled,
        model=model,
        backbone=backbone,
        seed=seed,
        out=out,
        overwrite=overwrite,
    )
    results.print(job.suggest(file, order, inputs))
    train = ["misinfo-train", "fewshot", *map(str, [*labelled, out])]
    if model:
        train += ["--like", str(model), "--out", "NEW_MODEL"]
    elif backbone != DEFAULT_BACKBONE:
        train += ["--backbone", backbone]
    if posts.is_file():
        train += ["--unlabelled", str(posts)]
        train += ["--layout", layout] if layout != LayoutName.PLAIN else []
        train += ["--text-column", text_column] if text_column else []
    train += ["--label-column", label_column] if label_column else []
    earlier = ", with the model's own label files first" if model and not labelled else ""
    results.print(f"Fill in its label column, then train{earlier}:\n  {shlex.join(train)}")
    if file.first_unreadable or inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
