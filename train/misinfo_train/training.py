"""The whole job: fit a model, set its threshold, judge it, and write its folder."""

import math
from dataclasses import replace

import msgspec
import numpy as np
from rich.progress import Progress

from misinfo_model.classifier import Classifier
from misinfo_model.decision import apply_threshold
from misinfo_model.errors import InputError
from misinfo_model.folder.model import Model
from misinfo_model.folder.storage import check_destination, write_model
from misinfo_model.records import Sample
from misinfo_model.terminal import progress_bars
from misinfo_model.text.language import main_languages
from misinfo_model.text.reading import Reading
from misinfo_report.figures import Decisions, measure
from misinfo_report.summary import overlap, summary
from misinfo_train.description import card, describe
from misinfo_train.fitting import Fitted, fit_model
from misinfo_train.frozen import hardware
from misinfo_train.golden import golden_scores
from misinfo_train.inputs import Inputs
from misinfo_train.overriding import latest_labels
from misinfo_train.partition import Partition, partition
from misinfo_train.request import Request
from misinfo_train.scoring import score_texts
from misinfo_train.threshold import cuts_below
from misinfo_train.workspace import workspace

_UNLABELLED_SAMPLE = 2000
_FLAGS_IN_SAMPLE = 40
"""A rarer flag rate gets a larger sample, so that its threshold rests on this many posts."""


def train(request: Request, inputs: Inputs) -> list[str]:
    """Returns the lines that describe the model and its figures."""
    test = inputs.held_out(request.test) if request.test else None
    rows = partition(request, latest_labels(request.files, inputs), test)
    unlabelled = _unlabelled_sample(request, rows, inputs)
    check_destination(request.out, request.overwrite)

    with workspace(str(request.out.resolve())) as keep, progress_bars() as progress:
        fitted = fit_model(request, rows, unlabelled, keep, progress)
        model = _amend(fitted.model, golden=golden_scores(fitted.model))
        results = []
        if unlabelled:
            model, flagged = _meet_unlabelled(model, unlabelled, request.flag_rate, progress)
            results.append(f"It flags {flagged:.1%} of {len(unlabelled):,} unlabelled posts.")
        results += _figures(replace(fitted, model=model), rows, progress)
        write_model(model, card(model, results), request.out, request.overwrite)
    return [*describe(model), "", *results]


def _amend(model: Model, **changes: object) -> Model:
    return replace(model, manifest=msgspec.structs.replace(model.manifest, **changes))


def _unlabelled_sample(request: Request, rows: Partition, inputs: Inputs) -> list[str]:
    if request.unlabelled is None:
        return []
    rate = request.flag_rate or 1
    size = max(_UNLABELLED_SAMPLE, math.ceil(_FLAGS_IN_SAMPLE / rate))
    texts = inputs.texts(request.unlabelled, Sample(size, request.seed))
    if len(texts) < (needed := math.ceil(1 / rate)):
        raise InputError(
            f"{request.unlabelled} has {len(texts):,} posts, too few to measure a flag rate on: "
            f"give at least {needed:,}"
        )
    sample = [texts[i] for i in np.random.default_rng(request.seed).permutation(len(texts))]
    languages = main_languages(Reading.of([row.text for row in rows.training]).languages)
    reading = Reading.of(sample)
    skipped = np.mean(reading.blank | reading.foreign(languages))
    if request.flag_rate and skipped > 1 - request.flag_rate:
        raise InputError(
            f"the model would skip {skipped:.0%} of {request.unlabelled} as foreign, so it cannot "
            "meet --flag-rate: give posts in the training rows' language"
        )
    return sample


def _meet_unlabelled(
    model: Model, texts: list[str], flag_rate: float | None, progress: Progress
) -> tuple[Model, float]:
    """The model with its threshold at `flag_rate`, if given, and the share that it flags."""
    judgements = score_texts(Classifier([model], hardware()), texts, "unlabelled posts", progress)
    scores = np.array([j.scores.get(model.manifest.task, -1.0) for j in judgements])
    if flag_rate is not None:
        lowest_flag = np.sort(scores)[-round(flag_rate * len(scores))]
        model = _amend(
            model,
            threshold=cuts_below(scores, np.array([lowest_flag]))[0],
            flag_rate=flag_rate,
            threshold_reason=f"set to flag {100 * flag_rate:.3g}% of the unlabelled posts",
        )
    return model, float(np.mean(scores >= model.manifest.threshold))


def _figures(fitted: Fitted, rows: Partition, progress: Progress) -> list[str]:
    labels, model = rows.labels, fitted.model
    if not rows.held_out:
        assert fitted.cross_validated is not None
        _, flagged, predicted = apply_threshold(
            fitted.cross_validated, labels.is_positive, model.manifest.threshold
        )
        truth = labels.numbers(rows.training, rows.held_out_file)
        decisions = Decisions(labels.names, labels.is_positive, truth, predicted, flagged)
        name, repeats = "training rows, cross-validated", 0
    else:
        classifier = Classifier([model], hardware())
        texts = [row.text for row in rows.held_out]
        judgements = score_texts(classifier, texts, "held-out rows", progress)
        truth = labels.numbers(rows.held_out, rows.held_out_file)
        decisions = Decisions.of(classifier.tasks[0], truth, judgements)
        name, repeats = rows.held_out_name, int(model.has_seen(texts).sum())
    lines = summary(measure(decisions), name)
    if repeats:
        lines.append(overlap(repeats))
    if not decisions.flagged.any():
        lines.append(
            "It flags none of these rows: set its threshold with --flag-rate or calibrate."
        )
    return lines
