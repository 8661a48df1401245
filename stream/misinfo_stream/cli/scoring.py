"""The options of every command that scores: which models, and how records are laid out."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.errors import InputError
from misinfo_model.records import LayoutName

if TYPE_CHECKING:
    from misinfo_stream.pipeline.model import Model


def option(name: str, panel: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    """`--flagged-topic` is also the variable MISINFO_FLAGGED_TOPIC."""
    variable = "MISINFO_" + name.upper().replace("-", "_")
    return typer.Option(
        f"--{name}", envvar=variable, help=help, metavar=metavar, rich_help_panel=panel, **more
    )


Models = Annotated[
    list[Path], option("model", "Models", "A model folder; repeat it for several tasks.", "DIR")
]
Thresholds = Annotated[
    list[str] | None,
    option("threshold", "Models", "Flag at this score instead; repeatable.", "TASK=X"),
]
AllowExample = Annotated[
    bool, option("allow-example", "Models", "Serve a model trained on the bundled example.")
]

LayoutOption = Annotated[LayoutName, option("layout", "Records", "The shape of a record.")]
TextField = Annotated[str | None, option("text-field", "Records", "Where the text is.", "a.b")]
IdField = Annotated[str | None, option("id-field", "Records", "Where the id is.", "a.b")]
KeepFields = Annotated[
    list[str] | None,
    option("keep-field", "Records", "Copy this field into the verdict; repeatable.", "a.b"),
]


def model_loader(
    folders: list[Path],
    engine: EngineChoice,
    precision: PrecisionChoice,
    thresholds: list[str] | None,
    allow_example: bool = True,
) -> "Callable[[], Model]":
    """Checks what it can now: the loader imports torch, which takes seconds."""
    by_task = dict(map(parse_threshold, thresholds or []))
    for folder in folders:
        if not folder.is_dir():
            raise InputError(
                f"there is no model folder at {folder}; make one with `misinfo-train fewshot`"
            )

    def load() -> "Model":
        from misinfo_model import Classifier

        model = Classifier.load(*folders, engine=engine, precision=precision, thresholds=by_task)
        for task in model.tasks:
            if task.is_example and not allow_example:
                raise InputError(
                    f"the {task.name} model was trained on the bundled example, so its flags mean "
                    "nothing on real posts; train on your own labels, or pass --allow-example"
                )
        return model

    return load


def parse_threshold(given: str) -> tuple[str, float]:
    task, _, value = given.rpartition("=")
    try:
        if task and 0 <= float(value) <= 1:
            return task, float(value)
    except ValueError:
        pass
    raise InputError(
        f"--threshold {given} is not a task and a score from 0 to 1; write it as misinformation=0.8"
    )
