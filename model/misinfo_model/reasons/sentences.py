"""What each sentence does to a post's score: the model reads the post again without it."""

import math
import re
from dataclasses import dataclass

import numpy as np

from misinfo_model.classifier import Classifier
from misinfo_model.features.spans import Span

MOST_PASSAGES = 24
"""Each costs a reading of the post, so a longer one has several sentences to a passage."""
_END = re.compile(r"""[.!?…]['"’”)\]]?(?=\s)|[。！？]|\n""")
_ABBREVIATION = re.compile(r"\b(?:[A-Za-z]|Mr|Mrs|Ms|Dr|Prof|St|Gov|Sen|Rep|vs)\.\Z")
_WORDS = re.compile(r"\S(?:.*\S)?", re.DOTALL)


@dataclass(frozen=True)
class Effect:
    span: Span
    change: float
    """The score with it, less the score without."""
    odds: float
    """What it multiplies the odds by, which still tells where a score is all but 0 or 1."""


def passages(text: str) -> list[Span]:
    ends = [
        end.end()
        for end in _END.finditer(text)
        if not _ABBREVIATION.search(text, max(0, end.end() - 5), end.end())
    ]
    found = (_WORDS.search(text, *s) for s in zip([0, *ends], [*ends, len(text)], strict=True))
    spans = [words.span() for words in found if words]
    size = math.ceil(len(spans) / MOST_PASSAGES) or 1
    return [(spans[n][0], spans[n : n + size][-1][1]) for n in range(0, len(spans), size)]


def sentence_effects(classifier: Classifier, text: str) -> dict[str, list[Effect]]:
    """By task, and from the model even where a first stage decides. One sentence has none."""
    if len(spans := passages(text)) < 2:
        return {task.name: [] for task in classifier.tasks}
    texts = [text, *(text[:start].rstrip(" ") + text[end:] for start, end in spans)]
    outputs = classifier.run(classifier.prepare(texts, skip=False))
    effects = {}
    for task in classifier.tasks:
        found = outputs[task.name].astype(np.float64).clip(1e-30)
        positive = np.isin(task.labels, task.positive)
        scores = found[:, positive].sum(1)
        odds = scores / found[:, ~positive].sum(1)
        changes, factors = (scores[0] - scores[1:]).tolist(), (odds[0] / odds[1:]).tolist()
        effects[task.name] = list(map(Effect, spans, changes, factors, strict=True))
    return effects
