"""`cascade`."""

from pathlib import Path
from typing import Annotated

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.options import Engine, Precision, TextColumn, TitleColumn
from misinfo_model.records import Columns, LayoutName
from misinfo_model.terminal import SOME_UNREADABLE, results
from misinfo_train.cli.fit import Overwrite
from misinfo_train.inputs import Inputs


def cascade(
    posts: Annotated[Path, typer.Argument(help="Unlabelled posts, like those it will meet.")],
    model: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to start from.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new model folder.")],
    limit: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="Use a random sample of this many posts at most."),
    ] = 200_000,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Chooses the held-out posts.")] = 0,
    overwrite: Overwrite = False,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
    layout: Annotated[LayoutName, typer.Option(help="The shape of a record.")] = LayoutName.PLAIN,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
) -> None:
    """Add a cheap first stage that settles the clear posts, and passes the rest to the model."""
    from misinfo_train.cascade.job import Order, add_cascade

    inputs = Inputs(Columns(text_column, title_column), layout)
    order = Order(posts, model, out, overwrite, limit, seed, engine, precision)
    results.print("\n".join(add_cascade(order, inputs)))
    results.print(f"\nWrote {out}.")
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
