import numpy as np
import pytest
from sklearn import metrics

from misinfo_model.judgement import Judgement, Task
from misinfo_report.figures import Decisions, measure
from misinfo_report.summary import summary


def binary(truth, flagged):
    truth, flagged = np.array(truth, int), np.array(flagged, bool)
    return Decisions(("no", "yes"), np.array([False, True]), truth, flagged.astype(int), flagged)


@pytest.mark.parametrize("labels", [2, 4])
def test_figures_equal_scikit_learns(labels):
    rng = np.random.default_rng(0)
    truth = rng.integers(labels, size=300)
    predicted = np.where(rng.random(300) < 0.6, truth, rng.integers(labels, size=300))
    positive = np.arange(labels) % 2 == 1
    figures = measure(
        Decisions(tuple("abcd"[:labels]), positive, truth, predicted, positive[predicted])
    )
    flags = positive[truth], positive[predicted]
    assert figures.macro_f1.value == pytest.approx(
        metrics.f1_score(truth, predicted, average="macro")
    )
    assert figures.accuracy.value == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert figures.precision.value == pytest.approx(metrics.precision_score(*flags))
    assert figures.recall.value == pytest.approx(metrics.recall_score(*flags))
    assert figures.confusion == metrics.confusion_matrix(truth, predicted).tolist()


def test_intervals_cover_the_truth_about_nineteen_times_in_twenty():
    rng, truth = np.random.default_rng(0), np.arange(80) % 2
    recalls = [measure(binary(truth, rng.random(80) < 0.8)).recall for _ in range(200)]
    assert 0.9 < np.mean([recall.low <= 0.8 <= recall.high for recall in recalls]) < 0.99


def test_ten_right_answers_leave_doubt():
    assert measure(binary([0, 1] * 5, [0, 1] * 5)).macro_f1.low < 0.8


def test_a_good_model_is_mostly_wrong_where_positives_are_rare():
    figures = measure(binary([1] * 10 + [0] * 10, [1] * 9 + [0] * 10 + [1]))
    assert figures.projected_flag_rate.value == pytest.approx(0.02 * 0.9 + 0.98 * 0.1)
    assert figures.projected_precision.value == pytest.approx(0.018 / 0.116)


def test_recall_is_withheld_where_no_row_is_positive():
    figures = measure(binary([0, 0, 0], [0, 0, 1]))
    assert figures.recall is None
    assert any("recall" in line and "not measurable" in line for line in summary(figures, "rows"))


def test_a_skipped_positive_counts_as_missed():
    task = Task("t", "id", ("fake", "real"), ("fake",), 0.5, False)
    caught = Judgement(True, ["t"], {"t": 0.9}, {"t": "fake"}, {}, "en", False)
    skipped = Judgement(False, [], {}, {}, {}, "de", False, "language")
    figures = measure(Decisions.of(task, np.array([0, 0]), [caught, skipped]))
    assert (figures.recall.value, figures.skipped) == (0.5, 1)
