import numpy as np
import pytest
from scipy.special import expit

from misinfo_model import MisinfoError
from misinfo_train.calibration import Calibration
from misinfo_train.goal import Goal
from misinfo_train.threshold import choose_threshold
from tests.report.streams import Stream

STREAM = Stream.of(200_000, prevalence=0.3)


def achieved(figure, threshold, prevalence=0.3):
    flagged = STREAM.scores >= threshold
    recall = flagged[STREAM.is_fake].mean()
    rate = prevalence * recall + (1 - prevalence) * flagged[~STREAM.is_fake].mean()
    return {"precision": prevalence * recall / rate, "recall": recall, "flag rate": rate}[figure]


def choice_on(rows, goal, prevalence=None):
    return choose_threshold(goal, STREAM.scores[rows], STREAM.is_fake[rows], None, prevalence)


@pytest.mark.parametrize(
    ("goal", "prevalence"),
    [
        (Goal("precision", 0.9), None),
        (Goal("precision", 0.5), 0.02),
        (Goal("recall", 0.9), None),
        (Goal("flag rate", 0.1), None),
        (Goal("flag rate", 0.03), 0.02),
    ],
    ids=str,
)
def test_a_promise_holds_on_new_posts_and_wastes_little(goal, prevalence):
    choice = choice_on(slice(4000), goal, prevalence)
    ratio = achieved(goal.figure, choice.threshold, prevalence or 0.3) / goal.share
    assert choice.is_promised
    assert 1 <= (1 / ratio if goal.figure == "flag rate" else ratio) < 1.4


def test_thirty_labels_cannot_promise_a_precision_of_95_per_cent():
    choice = choice_on(slice(30), Goal("precision", 0.95))
    assert choice.estimate.value >= 0.95
    assert not choice.is_promised


def test_a_goal_that_no_threshold_meets_is_refused_with_the_nearest_figure():
    scores, is_positive = np.array([0.2, 0.9]), np.array([True, False])
    with pytest.raises(MisinfoError, match=r"nearest is 50\.0%"):
        choose_threshold(Goal("precision", 0.9), scores, is_positive, None, None)


def test_weighted_rows_calibrate_to_the_stream_that_they_stand_for():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-7, 2.5, 300_000)
    targets = (rng.random(len(log_odds)) < expit(log_odds)).astype(int)
    chance = np.where(log_odds > -3, 0.05, 0.002)
    drawn = rng.random(len(log_odds)) < chance
    logits = np.stack([0 * log_odds, 2 * log_odds + 4], 1)
    calibration = Calibration.refit(logits[drawn], targets[drawn], 1 / chance[drawn])
    scores = calibration.probabilities(logits)[:, 1]
    assert scores.mean() == pytest.approx(targets.mean(), rel=0.3)
    assert targets[scores > 0.3].mean() == pytest.approx(scores[scores > 0.3].mean(), abs=0.12)
