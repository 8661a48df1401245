"""An audit sample: drawn, put through a spreadsheet, labelled and read back."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from misinfo_report.cells import id_cell, id_of, text_cell, text_of
from misinfo_report.figures import Decisions, measure
from misinfo_report.labels import read_labels
from misinfo_report.survey import Subject, Survey
from tests.report.streams import TASK, Stream, judged, read_csv, report_of, write_csv

STREAM = Stream.of(5000, prevalence=0.05)
AWKWARD = ["=1+1", "+1", "-1", "@SUM(1)", " =1", "007", "1/2", "TRUE", "'quoted'", "é ☕"]
AWKWARD += ['Words, "quotes" and more words before it;=1+1\n=2+2']


@pytest.fixture(scope="module")
def drawn():
    return STREAM.survey(audit=300).audit


@pytest.fixture
def audit(drawn, tmp_path):
    drawn.write(tmp_path / "audit.csv")
    return tmp_path / "audit.csv"


def model_from(audit):
    return report_of(STREAM.survey(book=read_labels(audit))).models[0]


def test_the_sample_spans_the_scores_and_its_weights_add_up_to_the_stream(audit):
    rows = read_csv(audit)
    scores, weights = (np.array([float(row[name]) for row in rows]) for name in ("score", "weight"))
    assert len({row["id"] for row in rows}) == 300
    assert 140 <= (scores >= 0.5).sum() <= 160
    assert np.histogram(scores, 5, (0, 1))[0].min() >= 15
    assert weights.sum() == pytest.approx(5000)
    assert weights[scores >= 0.5].sum() == pytest.approx(STREAM.flagged.sum())


def test_its_figures_equal_scikit_learns_weighted_ones_and_cover_the_streams(audit):
    rows = STREAM.fill_in(audit)
    weights = [float(row["weight"]) for row in read_csv(audit)]
    figures = model_from(audit).figures
    for found, score in [
        (figures.precision, metrics.precision_score),
        (figures.recall, metrics.recall_score),
    ]:
        sample = STREAM.is_fake[rows], STREAM.flagged[rows]
        assert found.value == pytest.approx(score(*sample, sample_weight=weights))
        assert found.low < score(STREAM.is_fake, STREAM.flagged) < found.high


def test_intervals_cover_the_truth_even_where_misses_are_too_rare_for_the_sample():
    stream, rng = Stream.of(50_000, prevalence=0.02), np.random.default_rng(0)
    truth = measure(Decisions.of_flags(stream.is_fake, stream.flagged))
    bands = np.digitize(stream.scores, [0.007, 0.05, 0.18, 0.35, 0.5, 0.65, 0.82, 0.95])
    weights = np.repeat(np.bincount(bands) / 33, 33)
    members = [np.flatnonzero(bands == band) for band in range(9)]
    covered = []
    for _ in range(150):
        rows = np.concatenate([rng.choice(posts, 33, replace=False) for posts in members])
        found = measure(Decisions.of_flags(stream.is_fake[rows], stream.flagged[rows], weights))
        pairs = (found.recall, truth.recall), (found.precision, truth.precision)
        covered.append([estimate.low <= true.value <= estimate.high for estimate, true in pairs])
    assert np.mean(covered, 0).min() > 0.9


@pytest.mark.parametrize("deletes_the_rest", [False, True])
def test_a_reviewer_who_stops_early_still_covers_the_whole_stream(audit, deletes_the_rest):
    STREAM.fill_in(audit, lambda number, _: number < 40)
    if deletes_the_rest:
        write_csv(audit, read_csv(audit)[:40])
    model = model_from(audit)
    assert model.withheld is None
    assert np.sum(model.figures.confusion) == pytest.approx(5000)


@pytest.mark.parametrize(("lowest", "has_precision"), [(0.047, True), (0.5, True), (0.9, False)])
def test_a_reviewer_who_passes_over_low_scores_gets_no_recall(audit, lowest, has_precision):
    STREAM.fill_in(audit, lambda _, row: float(row["score"]) >= lowest)
    figures = model_from(audit).figures
    assert figures.recall is None
    assert (figures.precision is not None) == has_precision


def test_a_label_goes_to_the_edit_that_was_drawn_and_skipped_posts_are_drawn_too(tmp_path):
    def survey(**options):
        survey = Survey([Subject(TASK)], **options)
        for text, score in [("first", 0.1), ("", None), ("edited", 0.9), ("fremd", None)]:
            survey.add("same", text, [judged(score)])
        return survey

    survey(audit=30).audit.write(path := tmp_path / "audit.csv")
    labels = {"first": "real", "edited": "fake", "fremd": "fake"}
    write_csv(path, [row | {"label": labels[text_of(row["text"])]} for row in read_csv(path)], ";")
    figures = report_of(survey(book=read_labels(path))).models[0].figures
    assert figures.confusion == [[1, 1], [0, 1]]


@settings(derandomize=True, max_examples=200)
@given(st.text("=+-@'\" ;\t\r\n,a1"))
def test_no_cell_can_start_a_formula_whatever_the_separator_and_each_reads_back_exactly(text):
    assert (text_of(text_cell(text)), id_of(id_cell(text))) == (text, text)
    for cell in (text_cell(text), id_cell(text)):
        assert not any(re.match(r'[ "]*[=+\-@]', part) for part in re.split("[;\t\r\n]", cell))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_the_file_goes_through_a_real_spreadsheet_and_straight_back_in(tmp_path):
    stream = Stream.of(len(AWKWARD))
    stream.survey(text=AWKWARD.__getitem__, audit=30).audit.write(path := tmp_path / "audit.csv")
    stream.fill_in(path)
    # Commas and UTF-8, with dates detected and formulas evaluated.
    subprocess.run(
        [
            *("soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"),
            "--infilter=CSV:44,34,76,1,,1033,false,true,false,false,false,0,true",
            *("--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76"),
            *("--outdir", tmp_path / "saved", path),
        ],
        check=True,
        capture_output=True,
    )
    saved = tmp_path / "saved" / "audit.csv"
    assert sorted(text_of(row["text"]) for row in read_csv(saved)) == sorted(AWKWARD)
    assert report_of(stream.survey(book=read_labels(saved))).labelled == len(AWKWARD)
