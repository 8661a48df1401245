"""What a user asks training for."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from misinfo_model.errors import InputError
from misinfo_model.example import EXAMPLE_FILE
from misinfo_model.judgement import TASK_NAME
from misinfo_train.recipes.names import RecipeName

if TYPE_CHECKING:
    from misinfo_model.network.backbone import Backbone

DEFAULT_TASK = "misinformation"
DEFAULT_BACKBONE = "FacebookAI/roberta-large"


@dataclass(frozen=True, kw_only=True)
class Request:
    data: Path
    later: tuple[Path, ...] = ()
    """More files, each of whose labels override those before it."""
    few_shot: bool
    out: Path
    shots: int | None = None
    task: str = DEFAULT_TASK
    positive: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """If given, the rows must have exactly these."""
    backbone: str = DEFAULT_BACKBONE
    revision: str | None = None
    """The backbone's commit, where the latest will not do."""
    recipe: RecipeName = RecipeName.BEST
    seed: int = 0
    test: Path | None = None
    unlabelled: Path | None = None
    flag_rate: float | None = None
    prevalence: float | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        if not re.match(TASK_NAME, self.task):
            raise InputError(
                f"--task {self.task!r} is no usable name: "
                "use up to 64 letters, digits, dots, dashes and underscores"
            )
        for option, share in (("--flag-rate", self.flag_rate), ("--prevalence", self.prevalence)):
            if share is not None and not 0 < share < 1:
                raise InputError(f"{option} is {share}: give a share between 0 and 1, such as 0.02")
        if self.flag_rate is not None and self.unlabelled is None:
            raise InputError("--flag-rate needs posts to measure it on: add --unlabelled FILE")

    @property
    def files(self) -> tuple[Path, ...]:
        return self.data, *self.later

    @property
    def is_example(self) -> bool:
        return any(file.is_file() and file.samefile(EXAMPLE_FILE) for file in self.files)

    def resolve_backbone(self) -> Backbone:
        from misinfo_model.network.backbone import Backbone

        if self.revision:
            return Backbone(self.backbone, self.revision)
        return Backbone.resolve(self.backbone)
