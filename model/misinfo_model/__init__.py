"""Texts in, scores out."""

from typing import TYPE_CHECKING

from misinfo_model.errors import InputError, MisinfoError
from misinfo_model.judgement import Judgement

if TYPE_CHECKING:
    from misinfo_model.classifier import Classifier

__all__ = ["Classifier", "InputError", "Judgement", "MisinfoError"]


def __getattr__(name: str) -> object:
    # Importing torch takes seconds, which `--help` and the Kafka tools should not pay.
    if name == "Classifier":
        from misinfo_model.classifier import Classifier

        return Classifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
