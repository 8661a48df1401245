"""What a user asks to have reproduced. Cheap to import."""

from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files
from pathlib import Path

import msgspec

from misinfo_model.errors import InputError, check_reachable


class Experiment(StrEnum):
    TABLE_7 = "table7"
    STREAM = "stream"
    TABLE_6 = "table6"
    CONSTRAINT = "constraint"
    GROUPED = "grouped"

    @property
    def few_shot(self) -> bool:
        return self in (Experiment.TABLE_7, Experiment.STREAM)


class Contender(StrEnum):
    BEST = "best"
    ADAPTER_F = "adapter-f"
    ADAPTER_V = "adapter-v"
    TFIDF = "tfidf"


class Published(msgspec.Struct, frozen=True):
    tasks: dict[Experiment, list[str]]
    positive: dict[str, str]
    figures: dict[Experiment, dict[int, dict[str, dict[str, list[float]]]]]


def published() -> Published:
    return msgspec.toml.decode((files(__package__) / "published.toml").read_bytes(), type=Published)


@dataclass(frozen=True, kw_only=True)
class Plan:
    folder: Path
    experiments: tuple[Experiment, ...]
    contenders: tuple[Contender, ...]
    backbone: str
    work: Path
    tasks: tuple[str, ...] = ()
    shots: tuple[int, ...] = ()
    seeds: int | None = None
    ablation: bool = False
    chatter: Path | None = None

    def __post_init__(self) -> None:
        if not self.folder.is_dir():
            check_reachable(self.folder)
            raise InputError(
                f"{self.folder} is no folder: give the one that holds the tasks' files"
            )
        if Experiment.STREAM in self.experiments and self.chatter is None:
            raise InputError("the stream is made of everyday posts: add --chatter FILE")

    def tasks_of(self, experiment: Experiment) -> list[str]:
        return list(dict.fromkeys(self.tasks)) or published().tasks[experiment]

    def shots_of(self, experiment: Experiment) -> tuple[int, ...]:
        """0 stands for all of the training rows."""
        return self.shots or (10, 25, 50) if experiment.few_shot else (0,)

    def seeds_of(self, experiment: Experiment) -> range:
        return range(self.seeds or (20 if experiment.few_shot else 3))
