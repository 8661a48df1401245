"""No figure is shown that the choice of labelled posts would bias."""

import numpy as np
import pytest

from misinfo_model import InputError
from misinfo_report.labels import read_labels
from misinfo_report.terminal import report_lines
from tests.report.streams import FIRST_ID, Stream, report_of, scores_for

STREAM = Stream.of(3000, prevalence=0.1)
CHANCE = np.random.default_rng(5).random(3000)
PRECISION = STREAM.is_fake[STREAM.flagged].mean()


def assert_no_recall(model):
    assert model.withheld
    assert model.curve is None
    for figures in (each.figures for each in (model, *model.thresholds, *model.slices)):
        assert figures.recall is figures.macro_f1 is figures.false_positive_rate is None
        assert figures.accuracy is figures.projected_precision is figures.confusion is None


@pytest.mark.parametrize(
    "labelled",
    [STREAM.flagged, STREAM.flagged & (CHANCE < 0.4), STREAM.flagged | (CHANCE < 0.05)],
    ids=["every flag", "some flags", "the flags and a few others"],
)
def test_reviewed_flags_give_precision_and_no_recall(labelled):
    report = report_of(STREAM.survey(labelled), volume=1000)
    model = report.models[0]
    assert_no_recall(model)
    assert model.figures.precision.low < PRECISION < model.figures.precision.high
    assert all((row.figures.precision is None) == (row.threshold < 0.5) for row in model.thresholds)
    assert min(b.mean_score for b in model.calibration.bins) >= 0.5
    assert "  recall               withheld" in report_lines(report)


@pytest.mark.parametrize(
    "labelled",
    [STREAM.scores > 0.9, STREAM.is_fake, abs(STREAM.scores - 0.5) < 0.2],
    ids=["the top of the queue", "known positives", "the doubtful posts"],
)
def test_labels_chosen_by_score_or_by_label_give_no_precision_either(labelled):
    model = report_of(STREAM.survey(labelled)).models[0]
    assert_no_recall(model)
    assert model.figures.precision is model.calibration is None


def test_a_file_of_flags_alone_gives_no_recall_even_if_one_now_scores_under_the_threshold():
    flags = Stream(STREAM.is_fake[STREAM.flagged], STREAM.scores[STREAM.flagged])
    flags.scores[0] = 0.49
    model = report_of(flags.survey(labelled=True)).models[0]
    assert_no_recall(model)
    assert model.figures.precision.value == pytest.approx(PRECISION, abs=0.01)


def test_a_random_draw_gives_every_figure_and_says_what_it_assumes():
    report = report_of(STREAM.survey(CHANCE < 0.2))
    recall = report.models[0].figures.recall
    assert recall.low < STREAM.flagged[STREAM.is_fake].mean() < recall.high
    assert "random draw" in report.caveats[0]


def test_one_models_reviewed_flags_do_not_measure_another_model():
    report = report_of(STREAM.survey(STREAM.flagged, scores_for(STREAM.is_fake, 2.5, 9)))
    assert report.models[0].figures.precision
    assert report.models[1].figures.precision is None
    assert report.comparisons[0].differences == []


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("l.csv", ["Post ID;Verdict", "{0};real", "{1};", "7;fake", ";fake", "{0}; FAKE"]),
        (
            "l.jsonl",
            [
                *(
                    '{{"id": {0}, "label": "real"}}',
                    '{{"id": {1}}}',
                    '{{"id": 7, "label": "fake"}}',
                ),
                *("{{", '{{"id": "{0}", "label": "fake"}}'),
            ],
        ),
    ],
)
def test_labels_join_by_exact_id_and_every_row_is_accounted_for(tmp_path, name, lines):
    (tmp_path / name).write_text("\n".join(lines).format(FIRST_ID, FIRST_ID + 1))
    book = read_labels(tmp_path / name)
    report = report_of(Stream.of(5).survey(book=book))
    assert (report.labelled, report.models[0].figures.positives, len(book.unreadable)) == (1, 1, 1)
    for account in ("1 rows have no label", "1 rows match no post", "1 rows repeat an id"):
        assert account in "".join(report.caveats)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\n1,fake\n2,fkae\n", "line 3: the label 'fkae' is unknown"),
        ("id,label\n1,\n", "no usable label"),
        ("id,label,weight\n1,fake,-1\n", "weight is no number above zero"),
        ("text,label\nsome words,fake\n", "--id-column"),
    ],
)
def test_a_bad_labels_file_is_refused_before_any_scoring(tmp_path, content, message):
    (tmp_path / "l.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        Stream.of(0).survey(book=read_labels(tmp_path / "l.csv"))
