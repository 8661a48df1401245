"""How a reason is put. It says what wording occurs, and nothing of the post's truth or author."""

from collections.abc import Sequence

from misinfo_model.features import Feature
from misinfo_model.features.descriptions import describe
from misinfo_model.features.layout import Scale

ENCODER = "the encoder"
TOKENS = "the choice of words"
UNCITED = "features that are not cited"
NOTHING = "Nothing in the post raised its score: the usual post scores as high."

_ABOVE_USUAL = {Scale.SHARE: "more {} than usual", Scale.MEASURE: "above-average {}"}


def description(feature: Feature, scale: Scale) -> str:
    return _ABOVE_USUAL.get(scale, "{}").format(describe(feature))


def summary(cited: Sequence[str], others: Sequence[str]) -> str:
    """`cited` are descriptions, and `others` the other parts that raised the score."""
    if cited:
        return f"Raised by {_listed(cited)}." + (f" Also by {_listed(others)}." if others else "")
    if not others:
        return NOTHING
    if list(others) == [ENCODER]:
        return "The encoder alone decided."
    return f"No named feature stands out. Raised by {_listed(others)}."


def _listed(phrases: Sequence[str]) -> str:
    return " and by ".join(filter(None, [", by ".join(phrases[:-1]), phrases[-1]]))
