"""From probabilities to judgements."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from misinfo_model.errors import MisinfoError
from misinfo_model.judgement import Judgement, Task
from misinfo_model.prepared import Floats, Prepared, Probabilities
from misinfo_model.text.windows import Ints

DIGITS = 6
"""Scores are rounded before they meet the threshold, so a verdict never contradicts itself."""


def apply_threshold(
    probabilities: Floats, positive: NDArray[np.bool_], threshold: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_], Ints]:
    """Each text's score, whether it is flagged, and the number of its label."""
    scores = probabilities[:, positive].sum(1, np.float64).clip(0, 1).round(DIGITS)
    flagged = scores >= threshold
    if len(positive) == 2:
        return scores, flagged, np.where(flagged, positive.argmax(), positive.argmin())
    return scores, flagged, probabilities.argmax(1)


def judge(
    tasks: Sequence[Task], prepared: Prepared, probabilities: Probabilities
) -> list[Judgement]:
    models = {task.name: task.model_id for task in tasks}
    flags: list[list[str]] = [[] for _ in range(len(prepared))]
    scores: list[dict[str, float]] = [{} for _ in flags]
    labels: list[dict[str, str]] = [{} for _ in flags]
    for task, applies in zip(tasks, prepared.applies.T, strict=True):
        name, found = task.name, probabilities[task.name][applies]
        if not np.isfinite(found).all():
            raise MisinfoError(f"the model {name!r} gave a score that is not a number")
        decided = apply_threshold(found, np.isin(task.labels, task.positive), task.threshold)
        columns = (column.tolist() for column in (np.flatnonzero(applies), *decided))
        for text, score, flagged, label in zip(*columns, strict=True):
            scores[text][name] = score
            labels[text][name] = task.labels[label]
            if flagged:
                flags[text].append(name)
    rest = (prepared.languages.tolist(), prepared.truncated.tolist(), prepared.empty.tolist())
    return [
        Judgement(
            bool(raised),
            raised,
            scored,
            labelled,
            models,
            language,
            truncated,
            None if scored else "empty" if empty else "language",
        )
        for raised, scored, labelled, language, truncated, empty in zip(
            flags, scores, labels, *rest, strict=True
        )
    ]
