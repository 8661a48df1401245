"""What a feature is called, and where it belongs."""

from dataclasses import dataclass
from enum import StrEnum


class Family(StrEnum):
    WRITEPRINT = "writeprint"
    SENTIMENT = "sentiment"
    EMOTION = "emotion"
    BEHAVIOUR = "behaviour"
    HATE = "hate"
    NARRATIVE = "narrative"


@dataclass(frozen=True)
class Feature:
    name: str  # unique within a table
    family: Family
