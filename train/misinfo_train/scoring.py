"""Scoring a file's texts through the serving path, with a progress bar."""

from collections.abc import Sequence

from rich.progress import Progress

from misinfo_model.classifier import Classifier
from misinfo_model.judgement import Judgement

_SLICE = 256


def score_texts(
    classifier: Classifier, texts: Sequence[str], what: str, progress: Progress
) -> list[Judgement]:
    if not texts:
        return []
    bar = progress.add_task(f"scoring {len(texts):,} {what}", total=len(texts))
    judgements: list[Judgement] = []
    for first in range(0, len(texts), _SLICE):
        judgements += classifier.score(texts[first : first + _SLICE])
        progress.update(bar, completed=len(judgements))
    return judgements
