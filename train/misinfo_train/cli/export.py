"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from misinfo_model.terminal import results
from misinfo_train.cli.fit import Overwrite


def export(
    model: Annotated[Path, typer.Option(metavar="DIR", help="The model folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    bundle: Annotated[
        bool, typer.Option("--bundle", help="Include the backbone, so that no network is needed.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Check a model and copy it, for a machine that will serve it."""
    from misinfo_train.export import export_model

    export_model(model, out, bundle, overwrite)
    results.print(f"Wrote {out}.")
