"""The options of every command that scores: which models, and how records are laid out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.errors import InputError, check_reachable
from misinfo_model.option_groups import with_options
from misinfo_model.records import LayoutName

if TYPE_CHECKING:
    from misinfo_stream.pipeline.model import Model


def option(name: str, panel: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    """`--flagged-topic` is also the variable MISINFO_FLAGGED_TOPIC."""
    variable = "MISINFO_" + name.partition("/")[0].upper().replace("-", "_")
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


@dataclass(frozen=True)
class Shortcuts:
    """The work that a classifier may spare itself."""

    repeat_cache: Annotated[
        int,
        option("repeat-cache", "Models", "Texts whose scores are kept; 0 keeps none.", "N", min=0),
    ] = 50_000
    cascade: Annotated[
        bool, option("cascade/--no-cascade", "Models", "Use a model's first stage, if it has one.")
    ] = True
    reasons: Annotated[
        bool, option("reasons/--no-reasons", "Models", "Say in a verdict why a post is flagged.")
    ] = True


with_shortcuts = with_options("shortcuts", Shortcuts)


@dataclass(frozen=True)
class Loader:
    """Call it to load the models, which imports torch and takes seconds. It can be pickled."""

    folders: list[Path]
    engine: EngineChoice
    precision: PrecisionChoice
    thresholds: dict[str, float] = field(default_factory=dict)
    allow_example: bool = True
    shortcuts: Shortcuts = Shortcuts()
    audit_share: float = 0.0

    def check_folders(self) -> None:
        for folder in self.folders:
            if not folder.is_dir():
                check_reachable(folder)
                raise InputError(
                    f"there is no model folder at {folder}; make one with `misinfo-train fewshot`"
                )

    def __call__(self) -> "Model":
        self.check_folders()

        from misinfo_model import Classifier

        model = Classifier.load(
            *self.folders,
            engine=self.engine,
            precision=self.precision,
            thresholds=self.thresholds,
            cache=self.shortcuts.repeat_cache,
            cascade=self.shortcuts.cascade,
            reasons=self.shortcuts.reasons,
            audit=self.audit_share,
        )
        for task in model.tasks:
            if task.is_example and not self.allow_example:
                raise InputError(
                    f"the {task.name} model was trained on the bundled example, so its flags mean "
                    "nothing on real posts; train on your own labels, or pass --allow-example"
                )
        return model


def model_loader(
    folders: list[Path],
    engine: EngineChoice,
    precision: PrecisionChoice,
    thresholds: list[str] | None,
    allow_example: bool = True,
    shortcuts: Shortcuts = Loader.shortcuts,
) -> Loader:
    """Checks what it can now."""
    by_task = dict(map(parse_threshold, thresholds or []))
    loader = Loader(folders, engine, precision, by_task, allow_example, shortcuts)
    loader.check_folders()
    return loader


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
