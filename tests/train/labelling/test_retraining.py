"""Several label files, and `--like`."""

import json
import shutil
from pathlib import Path

import pytest

from misinfo_model.records import Columns, Post
from misinfo_train.inputs import Inputs
from misinfo_train.overriding import latest_labels
from misinfo_train.sheet import write_sheet
from tests.train.labelling.files import ROWS, fill_in, manifest, posts, table

SPAM = [(text, {"fake": "spam", "real": "fine"}[label]) for text, label in ROWS]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def merged(*files, columns=()):
    rows = latest_labels(files, Inputs(Columns(*columns)))
    return [(row.text[:9], row.label, row.split, row.group) for row in rows]


def test_a_later_label_overrides_every_earlier_copy_and_adds_no_row(capsys):
    first = table("a.csv", [("Buy it", "real"), ("BUY IT @you", "real"), ("Rain", "real")])
    second = table("b.csv", [("buy it", "fake"), ("Rain", "real"), ("Sun", "real"), ("Rain", "")])
    labels = [("Buy it", "fake"), ("BUY IT @y", "fake"), ("Rain", "real"), ("Sun", "real")]
    assert [row[:2] for row in merged(first, second)] == labels
    notes = capsys.readouterr().err
    assert "b.csv: 1 with a label that overrides" in notes
    assert "b.csv: 1 left out (labelled the same" in notes
    assert merged(second, first)[0][:2] == ("buy it", "real")


def test_a_correction_at_the_end_of_the_same_file_wins():
    assert {row[1] for row in merged(table("a.csv", [("Rain", "real"), ("Rain", "fake")]))} == {
        "fake"
    }


def test_a_corrected_test_row_stays_held_out_and_a_test_label_changes_no_training_row():
    rows = [
        ("Rain", "real", "test", "g"),
        ("Sun", "real", "train", ""),
        ("Sun", "fake", "test", ""),
    ]
    first = table("a.csv", rows, ("text", "label", "split", "group"))
    assert merged(first, table("b.csv", [("Rain", "fake")])) == [
        ("Rain", "fake", "test", "g"),
        ("Sun", "real", "train", None),
        ("Sun", "fake", "test", None),
    ]


@pytest.mark.parametrize(
    "columns", [("claim", None, "b", None, "story"), ("1", None, "2", None, "3")]
)
def test_a_sheet_with_the_start_of_a_post_corrects_a_file_of_other_columns(columns):
    text = "=A long one. " * 2000
    first = table("a.csv", [(text, "real", "s")], ("claim", "b", "story"))
    write_sheet([Post("1", text)], Path("b.csv"), overwrite=False)
    fill_in("b.csv", lambda _: "fake")
    assert merged(first, Path("b.csv"), columns=columns) == [(text[:9], "fake", None, "s")]


def test_two_files_train_the_model_that_one_corrected_file_does(cli):
    flipped = [(text, {"fake": "real", "real": "fake"}[label]) for text, label in ROWS[:5]]
    table("old.csv", flipped + ROWS[5:20])
    table("new.csv", ROWS[:5] + ROWS[20:30])
    table("one.csv", ROWS[:30])
    assert cli("fewshot old.csv new.csv --out two")[0] == cli("fewshot one.csv --out one")[0] == 0
    assert manifest("two") == manifest("one")


@pytest.fixture(scope="module")
def old(train_tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    posts(folder / "posts.jsonl")
    return train_tiny(
        data=table(folder / "spam.csv", SPAM[:30]),
        task="spam",
        positive=("spam",),
        prevalence=0.2,
        unlabelled=folder / "posts.jsonl",
        flag_rate=0.1,
    )


def test_like_keeps_a_models_settings_even_against_a_variable(cli, old, monkeypatch):
    monkeypatch.setenv("MISINFO_BACKBONE", "not-this-one")
    table("a.csv", SPAM[:50])
    posts("posts.jsonl")
    status, out, _ = cli(f"fewshot a.csv --like {old} --unlabelled posts.jsonl")
    assert (status, "It flags 10." in out) == (0, True)
    before, after = manifest(old), manifest("models/spam")
    for field in ("task", "labels", "positive", "backbone", "flag_rate", "prevalence"):
        assert after[field] == before[field]
    assert (after["flag_rate"], sum(after["rows"].values())) == (0.1, 50)


def test_each_setting_of_like_can_be_overridden(cli, old, tiny_backbone):
    table("a.csv", ROWS[:30])
    other = shutil.copytree(tiny_backbone, "other")
    options = f"--task misinformation --positive real --flag-rate none --backbone {other}"
    assert cli(f"fewshot a.csv --like {old} {options}")[0] == 0
    new = manifest("models/misinformation")
    assert (new["positive"], new["flag_rate"], new["prevalence"]) == (["real"], None, 0.5)
    assert new["backbone"]["id"] == str(Path(other).resolve())


def test_calibrate_records_a_flag_rate_and_forgets_it_for_another_goal(cli, old):
    table("a.csv", SPAM[30:200])
    for out, goal in (("rate", "--budget 300 --volume 1000"), ("recall", "--target-recall 0.5")):
        assert cli(f"calibrate a.csv --model {old} --out {out} --engine torch {goal}")[0] == 0
    assert (manifest("rate")["flag_rate"], manifest("recall")["flag_rate"]) == (0.3, None)
    status, _, err = cli("fewshot a.csv --like recall --shots 20")
    assert (status, "`misinfo-train calibrate` sets it again" in err) == (0, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fewshot a.csv --like {old}", "flags 10% of its stream: to do the same, add --unlabelled"),
        ("finetune a.csv typo.csv {like}", "typo.csv, line 3: the label 'spma' is unknown"),
        ("fewshot fine.csv {like}", "needs 2 or more rows labelled 'spam'"),
        ("fewshot a.csv typo.csv --positive spam", "typo.csv, line 3: no other training row"),
        ("fewshot fine.csv fine.jsonl", "every training row of fine.csv and fine.jsonl"),
        ("fewshot a.csv --like nowhere", "no model at nowhere"),
        ("fewshot a.csv missing.csv", "missing.csv cannot be read"),
    ],
)
def test_a_mistake_gets_one_line_that_names_its_file(cli, old, line, message):
    table("a.csv", SPAM[:20])
    table("typo.csv", [SPAM[20], (SPAM[21][0], "spma")])
    table("fine.csv", [(text, "fine") for text, _ in SPAM[:9]])
    Path("fine.jsonl").write_text(json.dumps({"text": "Rain", "label": "fine"}))
    status, out, err = cli(line.format(old=old, like=f"--like {old} --flag-rate none"))
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_in_one_file_another_link_or_mention_keeps_its_own_label():
    rows = [("@agency says so", "real"), ("@quack says so", "fake")]
    rows += [("Read https://example.org/a", "real"), ("Read https://example.com/b", "fake")]
    assert [row[1] for row in merged(table("a.csv", rows))] == [label for _, label in rows]
