"""How a reason is put. It says what wording occurs, and nothing of the post's truth or author."""

from collections.abc import Sequence

from misinfo_model.features import Family, Feature
from misinfo_model.features.layout import Scale

ENCODER = "the encoder"
TOKENS = "the choice of words"
UNCITED = "features that are not cited"

_MATCHES = {
    Family.WRITEPRINT: "{}",
    Family.SENTIMENT: "words listed under {}",
    Family.EMOTION: "words listed under {}",
    Family.BEHAVIOUR: "words listed under {}",
    Family.HATE: "wording that matches the rule '{}'",
    Family.NARRATIVE: "wording that matches the rule '{}'",
}
_MEASURES = {Scale.SHARE: "more {} than usual", Scale.MEASURE: "'{}' higher than usual"}


def description(feature: Feature, scale: Scale) -> str:
    return _MEASURES.get(scale, _MATCHES[feature.family]).format(feature.name.replace("_", " "))


def summary(cited: Sequence[str], others: Sequence[str]) -> str:
    """`cited` are descriptions, and `others` the other parts that raised the score."""
    if cited:
        return f"Raised by {_listed(cited)}" + (f", beside {_listed(others)}." if others else ".")
    if not others:
        return "Nothing in the post raised its score: the usual post scores as high."
    if list(others) == [ENCODER]:
        return "The encoder alone decided."
    return f"No named feature stands out. Raised by {_listed(others)}."


def _listed(phrases: Sequence[str]) -> str:
    return f"{', '.join(phrases[:-1])} and {phrases[-1]}" if len(phrases) > 1 else phrases[0]
