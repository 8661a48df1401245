"""Models against a labelled file."""

from collections.abc import Sequence
from pathlib import Path

from misinfo_model.classifier import Classifier
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.errors import InputError
from misinfo_model.folder.storage import read_model
from misinfo_model.records import Split
from misinfo_model.terminal import progress_bars
from misinfo_report.survey import Subject, Survey
from misinfo_train.evidence import Evidence
from misinfo_train.scoring import score_texts


def rows_to_evaluate(evidence: Evidence, split: str | None) -> Evidence:
    """By default a file's test rows or else its dev rows, so that training rows flatter nothing."""
    present = {row.split for row in evidence.rows if row.label}
    usual = next((s for s in (Split.TEST, Split.DEV) if s in present), "all")
    return evidence.of_split(split or usual)


def evaluate(
    folders: Sequence[Path], evidence: Evidence, engine: EngineChoice, precision: PrecisionChoice
) -> Survey:
    models = [read_model(folder) for folder in folders]
    if len({(model.manifest.labels, model.manifest.positive) for model in models}) > 1:
        raise InputError("the models have different labels, or flag others: evaluate each alone")
    texts = [row.text for row in evidence.rows]
    subjects, judgements = [], []
    # One at a time, since two versions of a model have the same task.
    for folder, model in zip(folders, models, strict=True):
        classifier = Classifier.load(folder, engine=engine, precision=precision)
        evidence.check_labels(classifier.tasks[0])
        subjects.append(Subject(classifier.tasks[0], model.has_seen, str(folder)))
        with progress_bars() as progress:
            judgements.append(score_texts(classifier, texts, "rows", progress))
    return evidence.survey(subjects, judgements)
