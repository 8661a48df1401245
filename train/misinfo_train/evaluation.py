"""Models against a labelled file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from misinfo_model.classifier import Classifier
from misinfo_model.errors import InputError
from misinfo_model.folder.storage import read_model
from misinfo_model.records import Split
from misinfo_model.terminal import progress_bars
from misinfo_report.survey import Subject, Survey
from misinfo_train.evasion.robustness import robustness
from misinfo_train.evidence import Evidence
from misinfo_train.fairness.swaps import Mentions
from misinfo_train.scoring import score_texts


def rows_to_evaluate(evidence: Evidence, split: str | None) -> Evidence:
    """By default a file's test rows or else its dev rows, so that training rows flatter nothing."""
    present = {row.split for row in evidence.rows if row.label}
    usual = next((s for s in (Split.TEST, Split.DEV) if s in present), "all")
    return evidence.of_split(split or usual)


def evaluate(
    folders: Sequence[Path],
    evidence: Evidence,
    load: Callable[[Path], Classifier],
    disguised: int | None,
) -> Survey:
    """disguised: how many flags and negatives to score again in each disguise, if any."""
    models = [read_model(folder) for folder in folders]
    if len({(model.manifest.labels, model.manifest.positive) for model in models}) > 1:
        raise InputError("the models have different labels, or flag others: evaluate each alone")
    rows, texts = evidence.rows, [row.text for row in evidence.rows]
    mentions = Mentions(texts)
    subjects, judgements = [], []
    # One at a time, since two versions of a model have the same task.
    for folder, model in zip(folders, models, strict=True):
        classifier = load(folder)
        task = classifier.tasks[0]
        evidence.check_labels(task)
        with progress_bars() as progress:
            judgements.append(judged := score_texts(classifier, texts, "rows", progress))
            swaps = mentions.swaps(classifier, progress)
            trials = disguised and robustness(classifier, rows, judged, disguised, progress)
        subjects.append(Subject(task, model.has_seen, str(folder), trials or None, swaps))
    survey = evidence.survey(subjects, judgements)
    survey.mentions = mentions.by_kind()
    return survey
