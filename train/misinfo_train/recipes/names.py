"""The recipes that a user can ask for."""

from enum import StrEnum


class RecipeName(StrEnum):
    BEST = "best"
    ADAPTER_F = "adapter-f"
    ADAPTER_V = "adapter-v"
