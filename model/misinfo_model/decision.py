"""From probabilities to judgements."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from misinfo_model.errors import MisinfoError, whereabouts
from misinfo_model.judgement import Judgement, Task
from misinfo_model.prepared import Floats, Mask, Outputs, Prepared
from misinfo_model.reasons.citing import Citer
from misinfo_model.text.windows import Ints

_log = logging.getLogger(__name__)

DIGITS = 6
"""Scores are rounded before they meet the threshold, so a verdict never contradicts itself."""


def scores_of(probabilities: Floats, positive: Mask) -> NDArray[np.float64]:
    scores: NDArray[np.float64] = probabilities[:, positive].sum(1, np.float64)
    return scores.clip(0, 1).round(DIGITS)


def apply_threshold(
    probabilities: Floats, positive: Mask, threshold: float
) -> tuple[NDArray[np.float64], Mask, Ints]:
    """Each text's score, whether it is flagged, and the number of its label."""
    scores = scores_of(probabilities, positive)
    flagged = scores >= threshold
    if len(positive) == 2:
        return scores, flagged, np.where(flagged, positive.argmax(), positive.argmin())
    return scores, flagged, probabilities.argmax(1)


def _enter(mappings: list[Any], task: str, texts: Ints, values: Sequence[object]) -> None:
    """A text's mapping is None until it has an entry."""
    for text, value in zip(texts.tolist(), values, strict=True):
        if mappings[text]:
            mappings[text][task] = value
        else:
            mappings[text] = {task: value}


def _sound(task: Task, probabilities: Floats) -> Floats:
    if not np.isfinite(probabilities).all():
        raise MisinfoError(f"the model {task.name!r} gave a score that is not a number")
    return probabilities


def judge(
    tasks: Sequence[Task], citers: Mapping[str, Citer], prepared: Prepared, outputs: Outputs
) -> list[Judgement]:
    models = {task.name: task.model_id for task in tasks}
    flags: list[list[str]] = [[] for _ in range(len(prepared))]
    scores, labels, stages, reasons, audits = ([None] * len(flags) for _ in range(5))
    for column, task in enumerate(tasks):
        name, positive = task.name, np.array([label in task.positive for label in task.labels])
        texts = np.flatnonzero(prepared.applies[:, column])
        found = _sound(task, outputs[name][texts])
        scored, flagged, numbers = apply_threshold(found, positive, task.threshold)
        _enter(scores, name, texts, scored.tolist())
        _enter(labels, name, texts, [task.labels[number] for number in numbers.tolist()])
        settled, raised = prepared.settled[:, column], texts[flagged]
        for text in raised.tolist():
            flags[text].append(name)
        if name in citers and len(raised):
            evidence = prepared.texts[raised], outputs.effects[name][raised], settled[raised]
            try:
                _enter(reasons, name, raised, citers[name].cite(*evidence))
            except Exception as error:  # a flag matters more
                _log.error("%d flags go without reasons (%s)", len(raised), whereabouts(error))
        if task.cascaded:
            _enter(
                stages, name, texts, ["first" if s else "model" for s in settled[texts].tolist()]
            )
        if (audited := prepared.audited[texts, column]).any():
            modelled = _sound(task, outputs.modelled[name][texts[audited]])
            agreed = (scores_of(modelled, positive) >= task.threshold) == flagged[audited]
            results = np.where(agreed, "agreed", np.where(flagged[audited], "added", "lost"))
            _enter(audits, name, texts[audited], results.tolist())
    prints = prepared.fingerprints.astype(">i8").tobytes().hex(" ", 8).split()
    given = [array.tolist() for array in (prepared.languages, prepared.truncated, prepared.empty)]
    return [
        Judgement(
            bool(raising),
            raising,
            by_task or {},
            labelled or {},
            models,
            language,
            truncated,
            None if by_task else "empty" if empty else "language",
            "" if empty else mark,
            staged,
            why,
            audit,
        )
        for raising, by_task, labelled, language, truncated, empty, mark, staged, why, audit in zip(
            flags, scores, labels, *given, prints, stages, reasons, audits, strict=True
        )
    ]
