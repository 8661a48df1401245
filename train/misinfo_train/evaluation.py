"""A saved model, measured on a labelled file."""

from pathlib import Path

from misinfo_model.classifier import Classifier
from misinfo_model.errors import InputError
from misinfo_model.records import LabelledRow, Split
from misinfo_model.terminal import progress_bars
from misinfo_report.figures import Decisions, Figures, measure
from misinfo_train.labels import Labels
from misinfo_train.scoring import score_texts


def rows_to_evaluate(
    rows: list[LabelledRow], split: str | None, file: Path
) -> tuple[list[LabelledRow], str]:
    """By default a file's test rows or else its dev rows, so that training rows flatter nothing."""
    present = {row.split for row in rows}
    split = split or next((s for s in (Split.TEST, Split.DEV) if s in present), "all")
    if split == "all":
        return rows, "rows"
    if split not in present:
        raise InputError(f"{file} has no row whose split is {split}: try --split all")
    return [row for row in rows if row.split == split], f"{split} rows"


def evaluate(classifier: Classifier, rows: list[LabelledRow], file: Path) -> Figures:
    (task,) = classifier.tasks
    truth = Labels(task.labels, task.positive).numbers(rows, file)
    with progress_bars() as progress:
        judgements = score_texts(classifier, [row.text for row in rows], "rows", progress)
    return measure(Decisions.of(task, truth, judgements))
