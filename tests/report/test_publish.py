"""The options, the outputs and the release gate."""

import json
from pathlib import Path

import pytest

from misinfo_model import InputError, MisinfoError
from misinfo_report.options import ReportOptions
from misinfo_report.publish import publish
from tests.report.streams import Stream, read_csv

STREAM = Stream.of(400)


def options(**given):
    unset = dict.fromkeys(("report", "json", "prevalence", "volume", "fail_under"))
    return ReportOptions.parse(**unset | given)


@pytest.mark.parametrize("posts", [0, 1, 400])
@pytest.mark.parametrize("labelled", [False, True])
def test_any_stream_gives_json_a_page_and_an_audit_sample(tmp_path, capsys, posts, labelled):
    page, audit = tmp_path / "r.html", tmp_path / "a.csv"
    survey = Stream.of(posts).survey(labelled, text="\x1b[2J\x9b {}".format, audit=30)
    chosen = options(report=page, json=True, volume=1000, audit_sample=(30, audit))
    publish(survey, chosen, "posts.jsonl", facts={"dead": 2})
    out = capsys.readouterr().out
    assert out.strip().isprintable()
    report = json.loads(out, parse_constant=pytest.fail)
    assert (report["rows"], report["labelled"]) == (posts, posts * labelled)
    assert report["facts"] == {"dead": 2}
    assert "posts.jsonl" in page.read_text("utf-8")
    assert len(read_csv(audit)) == min(posts, 30)


@pytest.mark.parametrize("gates", [["0.7"], ["recall=80%", "Macro_F1=70", "precision=0.5"]])
def test_a_gate_that_is_met_passes(gates, capsys):
    publish(STREAM.survey(True), options(fail_under=gates), "posts")
    assert "macro-F1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("survey", "gate", "message"),
    [
        (STREAM.survey(True), "99", "macro-f1 of rumour is .*, under 99.00%"),
        (STREAM.survey(True), "projected-precision=0.5", "under 50.00%"),
        (STREAM.survey(STREAM.flagged), "recall=0.1", "do not give the recall"),
        (STREAM.survey(), "precision=0.1", "do not give the precision"),
        (STREAM.survey(True, STREAM.scores[::-1]), "0.7", "of new is"),
    ],
)
def test_a_gate_fails_on_a_low_or_withheld_figure_after_the_page_is_written(
    tmp_path, survey, gate, message
):
    with pytest.raises(MisinfoError, match=message) as failure:
        publish(survey, options(report=tmp_path / "r.html", fail_under=[gate]), "posts")
    assert failure.value.exit_status == 1
    assert (tmp_path / "r.html").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"prevalence": 2}, "between 0 and 1"),
        ({"prevalence": float("nan")}, "between 0 and 1"),
        ({"volume": 0}, "posts a day"),
        ({"fail_under": ["speed=0.5"]}, "recall=0.8"),
        ({"fail_under": ["recall=nan"]}, "recall=0.8"),
        ({"report": Path("labelled.csv")}, "ends in .html"),
        ({"report": Path("nowhere/r.html")}, "cannot write"),
        ({"audit_sample": (5, Path("new.csv"))}, "give 30 to"),
        ({"audit_sample": (300, Path("labelled.csv"))}, "may hold labels"),
    ],
)
def test_bad_options_are_refused_before_any_scoring(tmp_path, monkeypatch, given, message):
    monkeypatch.chdir(tmp_path)
    Path("labelled.csv").touch()
    with pytest.raises(InputError, match=message):
        options(**given)


def test_only_their_owner_may_read_the_files_that_quote_posts(tmp_path):
    page, audit = tmp_path / "r.html", tmp_path / "a.csv"
    page.touch()
    page.chmod(0o644)
    publish(STREAM.survey(audit=30), options(report=page, audit_sample=(30, audit)), "posts")
    assert {path: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {
        page: 0o600,
        audit: 0o600,
    }
