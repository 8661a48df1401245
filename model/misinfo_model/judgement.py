"""What a classifier concludes about one text."""

from typing import Literal

import msgspec

Skip = Literal["empty", "language"]
Stage = Literal["first", "model"]
Audit = Literal["agreed", "lost", "added"]
"""What the first stage did to the flag that the model would have given, or withheld."""
TASK_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z"


class Reason(msgspec.Struct, frozen=True, gc=False):
    """A named feature without which the score would be lower."""

    feature: str
    description: str
    share: float
    spans: list[tuple[int, int]]


class Reasons(msgspec.Struct, frozen=True, gc=False):
    """Shares are of all that raised the score. What they leave is that of uncited features."""

    summary: str
    features: list[Reason]
    feature_share: float
    encoder_share: float
    token_share: float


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
    fingerprint: str = ""
    stages: dict[str, Stage] | None = None
    reasons: dict[str, Reasons] | None = None
    audits: dict[str, Audit] | None = None


class Task(msgspec.Struct, frozen=True):
    """One loaded model, as its callers see it."""

    name: str
    model_id: str
    labels: tuple[str, ...]
    positive: tuple[str, ...]
    threshold: float
    is_example: bool
    cascaded: bool = False
