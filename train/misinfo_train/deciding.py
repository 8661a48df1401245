"""A fit made ready to decide: its calibration, the shares that it assumes, and its threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from misinfo_model.decision import DIGITS
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train.calibration import Calibration, Shares, with_prevalence
from misinfo_train.recipes.learner import Fit, Learner, Material, Unlabelled
from misinfo_train.splits import folds

_THRESHOLDS = np.arange(1, 100) / 100
_POWERS = np.arange(20) / 40


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """Rows of a material, and what is asked of the model that learns from them."""

    training: Ints
    positive: NDArray[np.bool_]  # [labels]
    few_shot: bool
    folds: int
    validation: Ints | None = None
    unlabelled: Ints | None = None
    prevalence: float | None = None
    cross_validate: bool = False
    """Make out-of-fold predictions even where validation rows could calibrate."""

    @property
    def stream(self) -> Unlabelled | None:
        return None if self.unlabelled is None else Unlabelled(self.unlabelled, self.positive)


@dataclass(frozen=True)
class Decider:
    fit: Fit
    calibration: Calibration
    prevalence: float
    threshold: float
    threshold_reason: str
    cross_validated: Floats | None
    """Each training row's probabilities from a fit without it, where those had to be made."""


def fit_decider(learner: Learner, material: Material, lesson: Lesson) -> Decider:
    labels, positive = material.labels, lesson.positive
    fit = learner.fit(lesson.training, lesson.validation, lesson.stream)
    must_fold = lesson.cross_validate or len(np.unique(material.targets[fit.validation])) < labels
    if must_fold:
        unseen, logits = lesson.training, _out_of_fold(learner, material, lesson)
    else:
        unseen, logits = fit.validation, fit.validation_logits
    as_fitted = Calibration.fit(logits, material.targets[unseen], fit.shares)
    chances = as_fitted.probabilities(logits)

    shares = fit.shares
    if lesson.few_shot:
        shares = np.full(labels, 1 / labels)
    elif labels > 2:
        shares = _shares_for_macro_f1(chances, fit.shares)
    if lesson.prevalence is not None:
        shares = with_prevalence(shares, positive, lesson.prevalence)
    calibration = as_fitted.shifted(fit.shares, shares)
    probabilities = calibration.probabilities(logits)

    prevalence = round(float(shares[positive].sum()), DIGITS)
    threshold, reason = 0.5, "a post is flagged when that is likelier right than wrong"
    if lesson.prevalence is None and not lesson.few_shot:
        threshold = _best_for_macro_f1(*(p[:, positive].sum(1) for p in (probabilities, chances)))
        reason = "the best macro-F1 to expect at the training rows' shares"
    elif lesson.prevalence is None and prevalence != threshold:
        # Among many equal labels, a few shots never lift one of them to a half.
        threshold, reason = prevalence, "a post is flagged when its wording favours the positives"
    folded = probabilities if must_fold else None
    return Decider(fit, calibration, prevalence, threshold, reason, folded)


def _out_of_fold(learner: Learner, material: Material, lesson: Lesson) -> Floats:
    """Each row's logits from a fit that saw neither it nor its group."""
    rng, rows = np.random.default_rng(material.seed), lesson.training
    logits = np.empty((len(rows), material.labels), np.float32)
    for fold in folds(material.targets[rows], material.groups[rows], lesson.folds, rng):
        fit = learner.fit(np.delete(rows, fold), None, lesson.stream)
        logits[fold] = learner.logits(fit, rows[fold])
    return logits


def _shares_for_macro_f1(chances: Floats, own: Shares) -> Shares:
    """The likeliest label is named: at their own shares hardly ever a rare one, and at equal ones
    too often. So this takes the power of their own with the best macro-F1 to expect.
    """

    def expected(power: float) -> float:
        named = np.eye(len(own))[(chances * own ** (power - 1)).argmax(1)]
        return float(np.sum((named * chances).sum(0) / (named + chances).sum(0)))

    shares = own ** max(_POWERS, key=expected)
    return np.asarray(shares / shares.sum())


def _best_for_macro_f1(scores: Floats, chances: Floats) -> float:
    """Each row counts by its calibrated chance of being positive, which is steadier than its label.

    Of thresholds that do all but equally well, the one nearest to a half is taken.
    """
    flagged = scores >= _THRESHOLDS[:, None]  # [thresholds, rows]
    expected = sum(
        side @ chance / (side.sum(1) + chance.sum() + 1e-9)
        for side, chance in ((flagged, chances), (~flagged, 1 - chances))
    )
    return float(_THRESHOLDS[np.argmax(expected - 0.005 * np.abs(_THRESHOLDS - 0.5))])
