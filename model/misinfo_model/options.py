"""Options that both command lines offer."""

from typing import Annotated, Any

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice

Engine = Annotated[
    EngineChoice,
    typer.Option(envvar="MISINFO_ENGINE", help="auto: the faster one on this hardware."),
]
Precision = Annotated[
    PrecisionChoice,
    typer.Option(
        envvar="MISINFO_PRECISION",
        help="auto: 16 bits where the hardware has them. int8 and fp8 need `export --precision`.",
    ),
]


def _column(holds: str) -> Any:
    return typer.Option(metavar="NAME|NUMBER", help=holds, rich_help_panel="Columns")


TextColumn = Annotated[str | None, _column("The post's text.")]
TitleColumn = Annotated[str | None, _column("A title, which is read before the text.")]
LabelColumn = Annotated[str | None, _column("The label.")]
IdColumn = Annotated[str | None, _column("The post's id.")]
GroupColumn = Annotated[
    str | None, _column("Rows of one group are held out together; '' for none.")
]
