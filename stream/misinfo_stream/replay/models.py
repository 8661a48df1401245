"""The models of a replay, as their folders describe them. No engine is started for that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from misinfo_model.errors import InputError
from misinfo_model.judgement import Judgement, Task
from misinfo_report.survey import Subject


def describe(
    folders: Sequence[Path], thresholds: Mapping[str, float], cascade: bool
) -> list[Subject]:
    """Two may have the same task, and a threshold then holds for both."""
    subjects = [read_subject(folder) for folder in folders]
    names = sorted({subject.task.name for subject in subjects})
    if unknown := set(thresholds) - set(names):
        raise InputError(
            f"no model has the task {min(unknown)!r}: set a threshold for one of {names}"
        )
    for number, subject in enumerate(subjects):
        threshold = thresholds.get(subject.task.name, subject.task.threshold)
        cascaded = cascade and subject.task.cascaded
        task = msgspec.structs.replace(subject.task, threshold=threshold, cascaded=cascaded)
        subjects[number] = replace(subject, task=task)
    return subjects


def read_subject(folder: Path) -> Subject:
    from misinfo_model.folder.storage import read_model  # imports torch

    model = read_model(folder)
    task = msgspec.structs.replace(model.task, cascaded=model.cascade is not None)
    return Subject(task, model.has_seen, str(folder))


def scoring_thresholds(task: Task) -> dict[str, float]:
    """A first stage settles posts by the threshold. No other model's scores depend on it."""
    return {task.name: task.threshold} if task.cascaded else {}


def at_threshold(judgement: Judgement, task: Task) -> Judgement:
    """What the model would have concluded from the same score at the task's threshold."""
    score = judgement.scores.get(task.name)
    if score is None or (flagged := score >= task.threshold) == judgement.flagged:
        return judgement
    labels = judgement.labels
    if len(task.labels) == 2:
        labels = {task.name: next(x for x in task.labels if (x in task.positive) == flagged)}
    flags = [task.name] if flagged else []
    # Reasons are only worked out for the model's own flags.
    return msgspec.structs.replace(
        judgement, flagged=flagged, flags=flags, labels=labels, reasons=None
    )


def _only[T](task: str, by_task: dict[str, T] | None) -> dict[str, T] | None:
    return {task: by_task[task]} if by_task and task in by_task else None


def one_task(judgement: Judgement, task: Task) -> Judgement:
    """That task's part of a worker's judgement."""
    name = task.name
    is_scored = name in judgement.scores
    return msgspec.structs.replace(
        judgement,
        flagged=name in judgement.flags,
        flags=[name] if name in judgement.flags else [],
        scores={name: judgement.scores[name]} if is_scored else {},
        labels={name: judgement.labels[name]} if is_scored else {},
        models={name: task.model_id},
        stages=_only(name, judgement.stages),
        reasons=_only(name, judgement.reasons),
        skipped=judgement.skipped or (None if is_scored else "language"),
    )
