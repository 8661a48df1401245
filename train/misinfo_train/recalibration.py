"""`calibrate`'s whole job: new scores and a new threshold for a trained model, in a new folder."""

from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch

from misinfo_model.classifier import Classifier
from misinfo_model.decision import apply_threshold
from misinfo_model.errors import InputError
from misinfo_model.folder.model import Model
from misinfo_model.folder.storage import write_model
from misinfo_model.judgement import Judgement
from misinfo_model.prepared import Floats
from misinfo_model.records import Split
from misinfo_model.terminal import progress_bars
from misinfo_model.text.copies import copy_keys
from misinfo_report.bootstrap import Ints
from misinfo_report.caveats import caveats, why_withheld
from misinfo_report.coverage import Reach
from misinfo_report.figures import Decisions, LabelNumbers, measure
from misinfo_report.options import RARE
from misinfo_report.report import scored_columns
from misinfo_report.scored import Scored
from misinfo_report.summary import percent, summary
from misinfo_report.survey import SKIPPED, Subject
from misinfo_train.calibration import Calibration
from misinfo_train.cascade.account import standing
from misinfo_train.cascade.rescaling import rescaled
from misinfo_train.description import card, describe
from misinfo_train.evidence import Evidence
from misinfo_train.goal import Goal
from misinfo_train.golden import golden_scores
from misinfo_train.threshold import Choice, choose_threshold

FOR_A_GOAL = "set for"
"""How the reason for a threshold begins, where a goal set it."""
_SLICE = 256
_FEWEST = 5
"""Of positives and of negatives. With fewer, the priors would set the scores."""


@dataclass(frozen=True)
class Order:
    goal: Goal | None
    prevalence: float | None
    volume: int | None
    out: Path
    overwrite: bool


def rows_to_calibrate_on(evidence: Evidence, model: Model, split: str | None) -> Evidence:
    """Never rows that the model has seen, and by default test rows only where nothing else is."""
    evidence = evidence.of_split(split or "all")
    seen = model.has_seen(row.text for row in evidence.rows)
    if not any(row.label for row in compress(evidence.rows, ~seen)):
        raise InputError(
            f"the model was trained or calibrated on all these rows of {evidence.file}: "
            "give it newly labelled posts, or start from the model that was not calibrated"
        )
    evidence = evidence.keeping(~seen, "seen by the model")
    if split:
        return evidence
    if not any(row.label and row.split != Split.TEST for row in evidence.rows):
        return evidence.of_split(Split.TEST)
    return evidence.keeping([row.split != Split.TEST for row in evidence.rows], "test rows")


def calibrate(model: Model, classifier: Classifier, evidence: Evidence, order: Order) -> list[str]:
    """Writes the folder, and returns the lines that describe it."""
    (task,) = classifier.tasks
    positive = np.isin(task.labels, task.positive)
    evidence.check_labels(task)
    probabilities, judgements = _score(classifier, [row.text for row in evidence.rows])
    survey = evidence.survey([Subject(task)], [judgements])
    (scored,) = scored_columns(survey)
    _check_labels_suffice(scored, order)
    labelled, is_skipped = scored.labelling.labelled, scored.scores == SKIPPED
    truth = np.asarray(survey.truth, np.int64)[labelled]

    lines = caveats(survey, scored)
    if scored.reach == Reach.ALL:
        model, probabilities = _with_new_scores(model, probabilities, truth, scored, order)
        if len(task.labels) > 2:
            lines += ["Labels now follow the stream's shares, so a rare one is named less often."]
    else:
        lines += ["The scores stay as they were; only the threshold moves."]
        lines += filter(None, [why_withheld(scored)])
    threshold, reason = 0.5, "a post is flagged when that is likelier right than wrong"
    if order.goal:
        scores = np.where(is_skipped, SKIPPED, apply_threshold(probabilities, positive, 0)[0])
        choice = _choose(order.goal, replace(scored, scores=scores), order, task.threshold)
        threshold, reason = choice.threshold, _reason(order.goal, choice)
        lines.insert(0, _promise(order.goal, choice, scored, order))

    _, flagged, predicted = apply_threshold(probabilities, positive, threshold)
    flagged, predicted[is_skipped] = flagged & ~is_skipped, LabelNumbers(task)[None]
    decisions = Decisions(
        *(task.labels, positive, truth, predicted[labelled], flagged[labelled]),
        skipped=int(is_skipped[labelled].sum()),
        weights=scored.labelling.weights,
    )
    figures = measure(decisions, order.prevalence or RARE)
    figures = scored.allowed(figures, is_within_flags=threshold >= task.threshold)
    lines += ["", *summary(figures, f"{evidence.name} that set it")]
    rate = figures.projected_flag_rate if order.prevalence else figures.flag_rate
    if order.volume and rate:
        day = rate.times(order.volume)
        lines.append(
            f"At {order.volume:,} posts a day with {percent(model.manifest.prevalence)}% "
            f"positives: {day.value:,.0f} flags a day ({day.low:,.0f} to {day.high:,.0f})."
        )

    manifest = msgspec.structs.replace(
        model.manifest,
        threshold=threshold,
        threshold_reason=reason,
        flag_rate=order.goal.share if order.goal and order.goal.figure == "flag rate" else None,
        golden=golden_scores(model),
    )
    seen = np.union1d(model.seen, copy_keys(row.text for row in evidence.rows if row.label))
    model = replace(model, manifest=manifest, seen=seen)
    lines = [f"Calibrated from the model {task.model_id}.", *lines, *standing(model)]
    write_model(model, card(model, lines), order.out, order.overwrite)
    return [*describe(model), "", *lines]


def _score(classifier: Classifier, texts: list[str]) -> tuple[Floats, list[Judgement]]:
    probabilities, judgements = [], []
    with progress_bars() as progress:
        bar = progress.add_task(f"scoring {len(texts):,} rows", total=len(texts))
        for first in range(0, len(texts), _SLICE):
            prepared = classifier.prepare(texts[first : first + _SLICE])
            found = classifier.run(prepared)
            probabilities.append(np.nan_to_num(found[classifier.tasks[0].name]))
            judgements += classifier.decide(prepared, found)
            progress.update(bar, completed=len(judgements))
    return np.concatenate(probabilities), judgements


def _check_labels_suffice(scored: Scored, order: Order) -> None:
    if scored.reach == Reach.ALL:
        read = scored.is_positive[scored.labelled_scores != SKIPPED]
        if min(read.sum(), (~read).sum()) < _FEWEST:
            raise InputError(
                f"{read.sum():,} positive and {(~read).sum():,} negative rows are too few to "
                f"calibrate on: label at least {_FEWEST} of each, and better some hundreds"
            )
        return
    figure = order.goal.figure if order.goal and order.prevalence is None else None
    # A flag rate needs no labels, only rows that are the stream's and not just its flags.
    has_the_stream = scored.labelling.weights is None and not scored.labelling.labelled.all()
    if not (
        (figure == "precision" and scored.reach == Reach.FLAGS)
        or (figure == "flag rate" and has_the_stream and (~scored.flagged).mean() > 0.5)
    ):
        raise InputError(f"these labels cannot calibrate the model. {why_withheld(scored)}")


def _with_new_scores(
    model: Model, probabilities: Floats, truth: Ints, scored: Scored, order: Order
) -> tuple[Model, Floats]:
    logits = np.log(np.maximum(probabilities, np.finfo(np.float32).tiny))
    read = scored.labelled_scores != SKIPPED
    calibration = Calibration.refit(
        logits[scored.labelling.labelled][read], truth[read], scored.weights[read]
    )
    found = float(np.average(scored.is_positive, weights=scored.weights))
    wanted = order.prevalence or found
    positive = np.isin(model.manifest.labels, model.manifest.positive)
    calibration = calibration.shifted(*(np.where(positive, p, 1 - p) for p in (found, wanted)))
    branch = model.branch(model.backbone.shape().hidden_size)
    calibration.fold_into(branch)
    manifest = msgspec.structs.replace(
        model.manifest, prevalence=round(wanted, 6), prevalence_is_the_streams=True
    )
    weights = safetensors.torch.save(branch.state_dict())
    cascade = model.cascade and rescaled(model.cascade, calibration, weights)
    model = replace(model, manifest=manifest, weights=weights, cascade=cascade)
    return model, calibration.probabilities(logits)


def _choose(goal: Goal, scored: Scored, order: Order, old_threshold: float) -> Choice:
    weights = scored.labelling.weights
    if goal.figure == "flag rate" and order.prevalence is None and weights is None:
        return choose_threshold(goal, scored.scores, np.zeros_like(scored.flagged), None, None)
    # Labelled flags say nothing of the posts under the threshold that raised them.
    lowest = 0 if scored.reach == Reach.ALL else old_threshold
    return choose_threshold(
        goal, scored.labelled_scores, scored.is_positive, weights, order.prevalence, lowest
    )


def _reason(goal: Goal, choice: Choice) -> str:
    doubt = "" if choice.is_promised else ", on too few labels to promise it"
    return f"{FOR_A_GOAL} {goal}{doubt}"


def _promise(goal: Goal, choice: Choice, scored: Scored, order: Order) -> str:
    value, low, high = map(percent, msgspec.structs.astuple(choice.estimate))
    where = ""
    if order.prevalence and goal.figure != "recall":
        where = f" in a stream with {100 * order.prevalence:.3g}% positives"
    elif goal.figure != "recall":
        where = " in a stream like these rows"
        if scored.reach == Reach.ALL:
            share = percent(float(np.average(scored.is_positive, weights=scored.weights)))
            where += f", with {share}% positives (if yours differs, state its --prevalence)"
    expected = f"Expect {value}%, with a 95% interval of {low} to {high}."
    if choice.is_promised:
        return f"The labels support {goal}{where}. {expected}"
    return f"The labels are too few to promise {goal}{where}. {expected} Label more rows."
