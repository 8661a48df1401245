import numpy as np
import pytest
from sklearn import metrics

from misinfo_model.judgement import Judgement, Task
from misinfo_report.figures import Decisions, measure
from misinfo_report.summary import summary


def binary(truth, flagged):
    truth, flagged = np.array(truth, int), np.array(flagged, bool)
    return Decisions(("no", "yes"), np.array([False, True]), truth, flagged.astype(int), flagged)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("labels", [2, 4])
def test_figures_equal_scikit_learns(labels, is_weighted):
    rng = np.random.default_rng(0)
    truth = rng.integers(labels, size=300)
    predicted = np.where(rng.random(300) < 0.6, truth, rng.integers(labels, size=300))
    positive = np.arange(labels) % 2 == 1
    weights = rng.uniform(1, 9, 300) if is_weighted else None
    names = tuple("abcd"[:labels])
    figures = measure(Decisions(names, positive, truth, predicted, positive[predicted], 0, weights))
    flags, by = (positive[truth], positive[predicted]), {"sample_weight": weights}
    assert figures.macro_f1.value == pytest.approx(
        metrics.f1_score(truth, predicted, average="macro", **by)
    )
    assert figures.accuracy.value == pytest.approx(metrics.accuracy_score(truth, predicted, **by))
    assert figures.precision.value == pytest.approx(metrics.precision_score(*flags, **by))
    assert figures.recall.value == pytest.approx(metrics.recall_score(*flags, **by))
    np.testing.assert_allclose(figures.confusion, metrics.confusion_matrix(truth, predicted, **by))


def test_weights_do_not_pass_for_rows():
    few = Decisions.of_flags(np.ones(10, bool), np.arange(10) < 8, np.full(10, 1000.0))
    assert measure(few).recall.low < 0.55


def test_a_heavy_stratum_with_no_positive_found_leaves_doubt_about_recall_but_not_precision():
    flagged = np.arange(150) < 100
    figures = measure(Decisions.of_flags(flagged, flagged, np.where(flagged, 1.0, 200)))
    assert figures.recall.value == 1
    assert figures.recall.low < 0.4
    assert figures.precision.low > 0.95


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


def test_rows_of_one_label_give_no_macro_f1():
    assert measure(binary([0, 0], [0, 0])).macro_f1 is None
