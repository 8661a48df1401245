"""What a classifier concludes about one text."""

from typing import Literal

import msgspec

Skip = Literal["empty", "language"]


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
