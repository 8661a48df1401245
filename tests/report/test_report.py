"""What a report says of a stream whose truth is known."""

import tracemalloc

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from misinfo_model.judgement import Task
from misinfo_report.labels import read_labels
from misinfo_report.page import render
from misinfo_report.survey import Subject, Survey
from misinfo_report.terminal import report_lines
from misinfo_report.timeline import timeline
from tests.report.streams import (
    FIRST_ID,
    START,
    TASK,
    Stream,
    judged,
    report_of,
    scores_for,
    write_csv,
)

STREAM = Stream.of(2000)


@pytest.fixture(scope="module")
def report():
    return report_of(STREAM.survey(labelled=True), prevalence=0.01, volume=100_000)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_curve_and_the_brier_score_equal_scikit_learns(tmp_path, is_weighted):
    stream = Stream(STREAM.is_fake, STREAM.scores.round(2))  # with ties
    weights = 1 + np.arange(2000) % 3 * is_weighted
    rows = [
        {"id": FIRST_ID + n, "label": stream.label(n), "weight": weights[n]} for n in range(2000)
    ]
    write_csv(tmp_path / "labels.csv", rows)
    model = report_of(stream.survey(book=read_labels(tmp_path / "labels.csv"))).models[0]
    given, by = (stream.is_fake, stream.scores), {"sample_weight": weights}
    assert model.curve.average_precision == pytest.approx(
        metrics.average_precision_score(*given, **by)
    )
    assert model.calibration.brier_score == pytest.approx(metrics.brier_score_loss(*given, **by))
    precision, recall, thresholds = metrics.precision_recall_curve(*given, **by)
    places = np.searchsorted(thresholds, model.curve.thresholds)
    assert len(places) > 50
    np.testing.assert_allclose(model.curve.precision, precision[places])
    np.testing.assert_allclose(model.curve.recall, recall[places])


def test_calibration_equals_scikit_learns(report):
    shares, means = calibration_curve(STREAM.is_fake, STREAM.scores, n_bins=10, strategy="uniform")
    bins = report.models[0].calibration.bins
    np.testing.assert_allclose([b.positive_share.value for b in bins], shares)
    np.testing.assert_allclose([b.mean_score for b in bins], means)


def test_each_threshold_is_projected_to_the_stated_prevalence_and_volume(report):
    for row in (report.models[0], *report.models[0].thresholds):
        flagged = STREAM.scores >= row.threshold
        right = 1000 * flagged[STREAM.is_fake].mean()
        wrong = 99_000 * flagged[~STREAM.is_fake].mean()
        assert row.flags == flagged.sum()
        assert row.projected_flags_per_day.value == pytest.approx(right + wrong)
        assert row.figures.projected_precision.value == pytest.approx(right / (right + wrong))


def test_slices_divide_the_posts_and_have_their_own_figures(report):
    slices = {(s.by, s.name): s for s in report.models[0].slices}
    for by in ("characters", "language"):
        assert sum(s.posts for s in slices.values() if s.by == by) == 2000
    assert slices["language", "fr"].figures.recall.value == pytest.approx(
        metrics.recall_score(STREAM.is_fake[::4], STREAM.flagged[::4])
    )


def test_the_errors_shown_are_the_most_confident(report):
    model = report.models[0]
    assert [e.scores[0] for e in model.misses] == sorted(STREAM.scores[STREAM.is_fake])[:10]
    worst = np.argmax(STREAM.scores * ~STREAM.is_fake)
    assert (model.false_flags[0].text, model.false_flags[0].label) == (
        f"Post number {worst}",
        "real",
    )


def test_without_labels_it_shows_flags_over_time_and_a_day():
    report = report_of(STREAM.survey())
    model, times = report.models[0], report.timeline
    assert (model.figures, model.curve, model.calibration) == (None, None, None)
    assert (times.step_name, times.posts[0], sum(times.posts)) == ("hour", 60, 2000)
    assert times.flags[0][1] == STREAM.flagged[60:120].sum()
    assert model.flags_per_day == pytest.approx(1440 * STREAM.flagged.mean(), rel=0.001)
    assert model.top_flags[0].scores == [STREAM.scores.max()]


def test_a_wrong_clock_does_not_flatten_the_timeline_and_an_hour_is_not_taken_for_a_day():
    times = np.array([1, -1, 2**62, *(START + 1000 * np.arange(3600))])
    found = timeline(times, [times > 0])
    assert (found.step_name, found.left_out, found.posts_per_day) == ("minute", 3, None)


def test_a_skipped_positive_is_a_miss_at_every_threshold():
    survey = Survey([Subject(TASK)])
    for score, label in [(0.9, "fake"), (None, "FAKE "), (0.2, "real")]:
        survey.add("p", "text", [judged(score)], label=label)
    model = report_of(survey).models[0]
    assert (model.skipped, model.figures.recall.value, model.curve.recall[-1]) == (1, 0.5, 0.5)


def test_a_better_model_is_beyond_noise_and_an_equal_one_is_not():
    better = scores_for(STREAM.is_fake, 3.5, 7)
    (found,) = report_of(STREAM.survey(True, better)).comparisons
    f1 = [
        metrics.f1_score(STREAM.is_fake, s >= 0.5, average="macro") for s in (better, STREAM.scores)
    ]
    assert found.differences[0].change.value == pytest.approx(f1[0] - f1[1])
    assert found.differences[0].is_beyond_noise
    assert found.only_second == ((better >= 0.5) & ~STREAM.flagged).sum()
    assert all(e.scores[0] < 0.5 <= e.scores[1] for e in found.flagged_only_by_second)
    (found,) = report_of(STREAM.survey(True, scores_for(STREAM.is_fake, 2.5, 7))).comparisons
    assert not found.differences[0].is_beyond_noise


@pytest.mark.parametrize(("mended", "is_beyond_noise"), [(0, False), (2, False), (12, True)])
def test_the_comparison_is_paired_yet_not_swayed_by_two_posts(mended, is_beyond_noise):
    second = STREAM.scores.copy()
    second[np.flatnonzero(STREAM.is_fake & ~STREAM.flagged)[:mended]] = 0.9
    (found,) = report_of(STREAM.survey(True, second)).comparisons
    assert found.differences[0].is_beyond_noise == is_beyond_noise


def test_a_model_of_another_task_is_not_measured_on_these_labels():
    hate = Task("hate", "id", ("hate", "none"), ("hate",), 0.5, False)
    survey = Survey([Subject(TASK), Subject(hate)])
    survey.add("p", "text", [judged(0.1), judged(0.9, hate)], label="real")
    report = report_of(survey)
    assert (report.models[1].flags, report.models[1].figures, report.comparisons) == (1, None, [])


def test_labels_that_the_model_does_not_know_are_counted_and_named():
    survey = Survey([Subject(TASK)])
    survey.add("p", "text", [judged(0.1)], label="satire")
    assert "('satire'): it knows 'fake', 'real'" in "".join(report_lines(report_of(survey)))


def test_memory_grows_by_a_few_numbers_a_post_and_never_by_its_text():
    survey = Survey([Subject(TASK, lambda texts: np.zeros(len(texts), bool))], audit=30)
    verdicts = [[judged(n / 100)] for n in range(100)]

    def held_after(posts):
        for n in range(posts):
            survey.add(f"post-{n}", f"{n} " * 100, verdicts[n % 100], START + n, "fake")
        survey.catch_up()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = held_after(5000)
        assert held_after(10_000) - before < 60 * 10_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("labelled", "line"),
    [
        (0, "10 of all the posts repeat a training text."),
        (3, "10 of all the posts repeat a training text; the 3 with a label flatter the figures."),
        (40, "10 of these rows repeat a training text, which flatters the figures."),
    ],
)
def test_only_labelled_repeats_of_training_texts_are_said_to_flatter(labelled, line):
    survey = Survey([Subject(TASK, lambda texts: np.array([text == "old" for text in texts]))])
    for n in range(40):
        label = "fake" if n < labelled else None
        survey.add(str(n), "old" if n < 10 else "new", [judged(0.9)], label=label)
    report = report_of(survey)
    assert line in report_lines(report)
    assert line in render(report)


def test_with_more_than_two_labels_the_summary_gives_each_ones_f1():
    task = Task("rumour", "0123456789ab", ("a", "b", "c"), ("a",), 0.5, False)
    survey = Survey([Subject(task)])
    for truth, score in [("a", 0.9), ("a", 0.1), ("a", 0.1), ("b", 0.1)]:
        survey.add("p", "text", [judged(score, task)], label=truth)
    lines = [line.split() for line in report_lines(report_of(survey))]
    first = lines.index(["F1", "a", "b", "c"]) + 1
    assert lines[first : first + 3] == [
        ["a", "50.0", "1", "2", "0"],
        ["b", "50.0", "0", "1", "0"],
        ["c", "-", "0", "0", "0"],
    ]
