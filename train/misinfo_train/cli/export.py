"""`export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from misinfo_model.errors import InputError
from misinfo_model.options import TextColumn, TitleColumn
from misinfo_model.records import Columns, LayoutName, Sample
from misinfo_model.terminal import SOME_UNREADABLE, results
from misinfo_train.cli.fit import Overwrite
from misinfo_train.inputs import Inputs


class GatedPrecision(StrEnum):
    INT8 = "int8"
    FP8 = "fp8"


def export(
    model: Annotated[Path, typer.Option(metavar="DIR", help="The model folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    bundle: Annotated[
        bool, typer.Option("--bundle", help="Include the backbone, so that no network is needed.")
    ] = False,
    precision: Annotated[
        list[GatedPrecision] | None,
        typer.Option(help="Let it serve in this, if it then decides as in fp32. Repeatable."),
    ] = None,
    texts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Posts like those it will meet, to check --precision."),
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, metavar="N", help="Use a random sample of this many at most.")
    ] = 5_000,
    overwrite: Overwrite = False,
    layout: Annotated[LayoutName, typer.Option(help="The shape of a record.")] = LayoutName.PLAIN,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
) -> None:
    """Check a model and copy it, for a machine that will serve it."""
    if bool(precision) != bool(texts):
        raise InputError("--precision is checked on the posts in --texts: give both, or neither")
    from misinfo_model.engines.fidelity import GATED
    from misinfo_train.export import export_model

    inputs = Inputs(Columns(text_column, title_column), layout)
    posts = inputs.texts(texts, Sample(limit, 0)) if texts else []
    wanted = [name for name in GATED if name in (precision or ())]
    for line in export_model(model, out, bundle, overwrite, wanted, posts):
        results.print(line)
    results.print(f"Wrote {out}.")
    if wanted:
        results.print(f"Serve it with --precision {' or '.join(wanted)}.")
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
