"""Score a sample of a model's flags again, in each disguise."""

from collections.abc import Sequence
from functools import partial
from random import Random

import numpy as np
from rich.progress import Progress

from misinfo_model.classifier import Classifier
from misinfo_model.judgement import Judgement
from misinfo_model.records import LabelledRow
from misinfo_report.figures import Decisions, measure
from misinfo_report.trials import Robustness, Trial
from misinfo_train.evasion.disguises import CHARACTER_TRICKS, Disguise
from misinfo_train.evasion.filler import padded
from misinfo_train.scoring import score_texts

_DISGUISES: dict[str, Disguise] = {
    **CHARACTER_TRICKS,
    "words in another language": partial(padded, words=1, stock="foreign"),
    **{
        f"{words} words of filler": partial(padded, words=words, stock="measuring")
        for words in (10, 30, 100, 300)
    },
}


def robustness(
    classifier: Classifier,
    rows: Sequence[LabelledRow],
    judgements: Sequence[Judgement],
    size: int,
    progress: Progress,
) -> Robustness:
    """Of up to `size` positives that are flagged, and as many negatives, flagged or not."""
    positive = classifier.tasks[0].positive
    labelled = [pair for pair in zip(rows, judgements, strict=True) if pair[0].label]
    Random(0).shuffle(labelled)
    flags = [(row, j) for row, j in labelled if row.label in positive and j.flagged][:size]
    negatives = [(row, j) for row, j in labelled if row.label not in positive][:size]
    sample = flags + negatives
    is_flag = np.arange(len(sample)) < len(flags)

    def trial(name: str, found: Sequence[Judgement]) -> Trial:
        figures = measure(Decisions.of_flags(is_flag, np.array([j.flagged for j in found], bool)))
        skipped = sum(
            bool(j.skipped and not was.skipped) for j, (_, was) in zip(found, sample, strict=True)
        )
        return Trial(name, figures.recall, figures.false_positive_rate, skipped)

    trials = [trial("unchanged", [judgement for _, judgement in sample])]
    for name, disguise in _DISGUISES.items():
        # Seeded by the line, so that two models meet a post in the same disguise.
        texts = [disguise(row.text, Random(row.line)) for row, _ in sample]
        trials.append(trial(name, score_texts(classifier, texts, f"with {name}", progress)))
    return Robustness(len(flags), len(negatives), trials)
