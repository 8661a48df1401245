from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import f1_score

from misinfo_model.decision import apply_threshold
from misinfo_train.deciding import Lesson, fit_decider
from misinfo_train.recipes.learner import Fit


def decide(shares, signal=1.0, **asked):
    """A learner whose logits are exactly right for rows with these shares, and weak evidence.

    With less `signal` it is as sure of itself, and wrongly so.
    """
    rng, shares = np.random.default_rng(0), np.array(shares)
    targets = rng.choice(len(shares), 6000, p=shares)
    logits = signal * np.eye(len(shares))[targets] + rng.normal(size=(6000, len(shares)))
    logits += np.log(shares)
    training, validation, test = np.split(np.arange(6000), 3)
    fit = Fit(None, training[:0], shares, training, validation, logits[validation])
    positive = np.arange(len(shares)) == len(shares) - 1
    decider = fit_decider(
        SimpleNamespace(fit=lambda *_: fit),
        SimpleNamespace(labels=len(shares), targets=targets),
        Lesson(training=training, positive=positive, few_shot=False, folds=5, **asked),
    )
    probabilities = decider.calibration.probabilities(logits[test])
    labels = apply_threshold(probabilities, positive, decider.threshold)[2]
    gain = f1_score(targets[test], labels, average="macro") - f1_score(
        targets[test], logits[test].argmax(1), average="macro"
    )
    return decider, labels, gain


def test_a_rare_positive_gets_a_lower_threshold_but_honest_scores():
    decider, _, gain = decide([0.9, 0.1])
    assert decider.prevalence == pytest.approx(0.1)
    assert 0.2 < decider.threshold < 0.4
    assert gain > 0.01


def test_even_labels_keep_a_threshold_of_a_half():
    assert decide([0.5, 0.5])[0].threshold == pytest.approx(0.5, abs=0.03)


def test_a_stated_prevalence_keeps_a_threshold_of_a_half():
    decider, _, _ = decide([0.9, 0.1], prevalence=0.02)
    assert (decider.prevalence, decider.threshold) == (0.02, 0.5)


@pytest.mark.parametrize("signal", [1.0, 0.3])
def test_the_rarest_of_four_labels_is_named_about_as_often_as_it_occurs(signal):
    _, labels, _ = decide([0.6, 0.25, 0.1, 0.05], signal)
    assert 0.025 < np.mean(labels == 3) < 0.1
