"""What a classifier concludes about one text."""

from typing import Literal

import msgspec

Skip = Literal["empty", "language"]
TASK_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z"


class Judgement(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Each mapping is keyed by task. A skipped text has no scores and no labels."""

    flagged: bool
    flags: list[str]
    scores: dict[str, float]
    labels: dict[str, str]
    models: dict[str, str]
    language: str
    truncated: bool
    skipped: Skip | None = None


class Task(msgspec.Struct, frozen=True):
    """One loaded model, as its callers see it."""

    name: str
    model_id: str
    labels: tuple[str, ...]
    positive: tuple[str, ...]
    threshold: float
    is_example: bool
