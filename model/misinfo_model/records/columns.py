"""Which column holds what."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Columns:
    text: str | None = None
    title: str | None = None
    label: str | None = None
    id: str | None = None
    group: str | None = None
