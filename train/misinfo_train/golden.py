"""Scores that a model must reproduce before it serves."""

from misinfo_model.classifier import Classifier
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.folder.manifest import Golden
from misinfo_model.folder.model import Model

_TEXTS = (
    "Garlic cures the flu, and THEY don't want you to know! Share before it's deleted!!",
    "The council's budget meeting is on Tuesday at 7 pm. Agenda: https://example.org/agenda",
    "Café olé ☕ with @a_friend #sunday",
    "Is it true that the bridge has closed?",
    "Officials reported 412 new cases, slightly fewer than last week, and urged calm. " * 9,
)


def golden_scores(model: Model) -> tuple[Golden, ...]:
    classifier = Classifier([model], REFERENCE)
    found = classifier.run(classifier.prepare(_TEXTS, skip=False))[model.manifest.task]
    return tuple(Golden(text, tuple(row)) for text, row in zip(_TEXTS, found.tolist(), strict=True))
