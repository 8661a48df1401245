"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """Unless all is well, `text` says how to fix it. It holds no secret and no post."""

    status: Literal["ok", "warn", "fail", "skip"]
    subject: str
    text: str
