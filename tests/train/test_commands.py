"""`misinfo-train` as a user types it."""

import csv
import json
import shlex
import shutil
import subprocess
import sys

import pytest

from misinfo_model import Classifier
from misinfo_train.cli import main
from tests.backbones import EXAMPLE, TEXTS

ROWS = [(row["text"], row["label"]) for row in EXAMPLE]


@pytest.fixture
def cli(tiny_backbone, tmp_path, monkeypatch, capsys):
    """Runs a command line in a scratch folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        words = shlex.split(line)
        if words[0] != "evaluate" and "--backbone" not in words:
            words += ["--backbone", str(tiny_backbone)]
        monkeypatch.setattr(sys, "argv", ["misinfo-train", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def table(name, rows, header=("text", "label")):
    with open(name, "w", newline="", encoding="utf-8") as file:  # noqa: PTH123
        csv.writer(file, delimiter="\t" if name.endswith("tsv") else ",").writerows([header, *rows])


def manifest(folder="models/misinformation"):
    with open(f"{folder}/manifest.json") as file:  # noqa: PTH123
        return json.load(file)


def test_fewshot_without_data_trains_on_the_example_and_says_so(cli):
    status, out, err = cli("fewshot --shots 25")
    assert status == 0
    assert "model-labelled" in err
    assert "fake: 13 of 25" in out
    assert "122 test rows" in out
    assert "only 2% positives" in out
    assert "--model models/misinformation --allow-example" in out
    assert manifest()["is_example"]


def test_csv_tsv_and_json_lines_give_the_same_model(cli, tmp_path):
    table("a.csv", ROWS)
    table("a.tsv", ROWS)
    lines = (json.dumps({"text": text, "label": label}) + "\n" for text, label in ROWS)
    (tmp_path / "a.jsonl").write_text("".join(lines))
    for kind in ("csv", "tsv", "jsonl"):
        status, out, _ = cli(f"fewshot a.{kind} --shots 20 --out {kind}")
        assert (status, f"{len(ROWS) - 20} rows left over" in out) == (0, True)
    assert manifest("csv") == manifest("tsv") == manifest("jsonl")
    assert not manifest("csv")["is_example"]


@pytest.mark.parametrize("command", ["fewshot", "finetune"])
def test_with_no_rows_to_spare_the_figures_are_cross_validated(cli, command):
    table("ten.csv", ROWS[:10])
    status, out, _ = cli(f"{command} ten.csv")
    assert status == 0
    assert "On 10 training rows, cross-validated" in out


def test_every_article_is_fitted_and_then_known_under_another_title(cli):
    articles = [(" ".join([text] * (1 + 1100 // len(text))), label) for text, label in ROWS[:220]]
    table("articles.csv", [(f"Old\n\n{body}", label) for body, label in articles])
    status, out, _ = cli("finetune articles.csv --out m")
    assert (status, "On 220 training rows, cross-validated" in out) == (0, True)
    table("again.csv", [(f"New\n\n{body}", label) for body, label in articles[:12]])
    assert "12 of these rows repeat a training text" in cli("evaluate again.csv --model m")[1]


def test_rows_that_a_test_file_displaces_are_counted(cli, labelled_file):
    table("later.csv", ROWS[:12])
    _, _, err = cli(f"fewshot {labelled_file} --shots 10 --test later.csv")
    assert "left out (marked as test)" in err


def test_evaluate_repeats_the_figures_that_finetune_printed(cli, labelled_file):
    _, trained, _ = cli(f"finetune {labelled_file} --out m")
    assert "adapters   in layers" in trained
    assert "gated fusion" in trained
    status, evaluated, _ = cli(f"evaluate {labelled_file} --model m --engine torch")
    assert status == 0
    assert "122 test rows" in evaluated
    figures = evaluated.splitlines()[:9]  # the fairness figures follow
    assert figures[-1].split()[0] == "precision"
    assert "\n".join(figures) in trained
    _, out, _ = cli(f"evaluate {labelled_file} --model m --split all --json")
    assert json.loads(out)["rows"] == len(ROWS)


def test_several_labels_can_be_positive(cli):
    names = ["True", "false", "Partly False", "other"]
    table("four.csv", [(text, names[n % 4]) for n, text in enumerate(TEXTS[:60])])
    assert cli("fewshot four.csv --positive FALSE --positive 'partly false' --task t")[0] == 0
    classifier = Classifier.load("models/t")
    prepared = classifier.prepare(TEXTS[:20])
    probabilities = classifier.run(prepared)
    labels = ["false", "other", "partly false", "true"]
    for row, j in zip(probabilities["t"], classifier.decide(prepared, probabilities), strict=True):
        assert j.scores["t"] == pytest.approx(row[0] + row[2], abs=1e-5)
        assert j.labels["t"] == labels[row.argmax()]


def test_flag_rate_sets_the_threshold_on_the_unlabelled_posts(cli):
    table("shots.csv", ROWS[:40])
    table("stream.csv", [(text,) for text in TEXTS[100:400]], ["text"])
    _, out, _ = cli("fewshot shots.csv --unlabelled stream.csv --flag-rate 0.1")
    assert "It flags 10.0% of 300" in out
    judgements = Classifier.load("models/misinformation").score(TEXTS[100:400])
    assert sum(j.flagged for j in judgements) == pytest.approx(30, abs=3)


def test_prevalence_shifts_the_odds_of_scores_that_assume_equal_shares(cli):
    fakes, reals = ([row for row in ROWS if row[1] == label] for label in ("fake", "real"))
    table("uneven.csv", fakes[:10] + reals[:40])
    cli("fewshot uneven.csv --out equal")
    cli("fewshot uneven.csv --out rare --prevalence 0.1")
    assert (manifest("equal")["prevalence"], manifest("rare")["prevalence"]) == (0.5, 0.1)
    equal, rare = (
        Classifier.load(name).score(TEXTS[:1])[0].scores["misinformation"]
        for name in ("equal", "rare")
    )
    assert rare / (1 - rare) == pytest.approx(equal / (1 - equal) / 9, rel=1e-3)


def test_held_out_rows_that_repeat_a_training_text_are_counted(cli):
    table("train.csv", ROWS[:30])
    table("test.csv", ROWS[25:60])
    assert "5 of these rows repeat" in cli("fewshot train.csv --test test.csv")[1]


def test_a_test_file_may_name_its_columns_otherwise(cli):
    table("train.csv", [(*row, n // 2) for n, row in enumerate(ROWS[:30])], ("a", "b", "story"))
    table("test.csv", ROWS[30:70])
    options = "--text-column a --label-column b --group-column story"
    assert "On 40 rows of test.csv" in cli(f"fewshot train.csv --test test.csv {options}")[1]


def test_shots_leave_whole_groups_to_measure_on(cli):
    table("stories.csv", [(*row, n % 6) for n, row in enumerate(ROWS)], ("text", "label", "group"))
    _, out, err = cli("fewshot stories.csv --shots 60")
    assert "rows left over" in out
    assert "grouped by the column 'group'" in err
    assert (
        f"{len(ROWS) - 60} rows left"
        in cli("fewshot stories.csv --shots 60 --group-column '' --out b")[1]
    )


def test_one_positive_label_among_many_still_gets_flagged(cli):
    table("six.csv", [(text, f"label {n % 6}") for n, text in enumerate(TEXTS[:200])])
    _, out, _ = cli("fewshot six.csv --shots 60 --positive 'label 0'")
    assert manifest()["threshold"] == pytest.approx(1 / 6, abs=1e-5)
    assert "flags none" not in out


def test_a_stray_label_in_a_large_file_is_named_and_left_out(cli):
    table("stray.csv", [*ROWS[:200], ("One more post.", "fkae")])
    status, out, err = cli("fewshot stray.csv")
    assert (status, "of 200" in out) == (0, True)
    assert "line 202: no other training row is labelled 'fkae'" in err


def test_an_unreadable_line_is_named_and_the_rest_trains(cli, tmp_path):
    lines = [json.dumps({"text": text, "label": label}) for text, label in ROWS[:20]]
    (tmp_path / "cut.jsonl").write_text("\n".join([*lines[:6], '{"text": "cut', *lines[6:]]))
    status, out, err = cli("fewshot cut.jsonl")
    assert (status, "line 7" in err, "of 20" in out) == (3, True, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fewshot missing.csv", "missing.csv"),
        ("finetune columns.csv", "-column"),
        ("fewshot one.csv", "add rows of a second label"),
        ("fewshot good.csv --shots 41", "more than the 40 training rows"),
        ("fewshot good.csv --shots 3", "ask for 4 or more"),
        ("fewshot good.csv --positive spam", "give --positive one of 'fake', 'real'"),
        ("fewshot good.csv --positive fake --positive real", "names every label"),
        ("fewshot doubt.csv", "give --positive one of 'false', 'true'"),
        ("fewshot typo.csv", "line 42: no other training row is labelled 'fkae'"),
        ("finetune good.csv --test typo.csv", "line 42: the label 'fkae' is unknown"),
        ("evaluate typo.csv --model {model}", "line 42: the label 'fkae' is unknown"),
        ("evaluate good.csv --model nowhere", "no model at nowhere"),
        ("evaluate good.csv --model {model} --split dev", "--split all"),
        ("fewshot good.csv --out {model}", "--overwrite"),
        ("fewshot good.csv --out good.csv", "choose another --out"),
        ("fewshot good.csv --flag-rate 0.1", "add --unlabelled"),
        ("fewshot good.csv --flag-rate 0.01 --unlabelled good.csv", "at least 100"),
        ("fewshot good.csv --flag-rate 0.1 --unlabelled german.csv", "skip 100% of german.csv"),
        ("fewshot good.csv --backbone bare", "has a tokenizer.json"),
        ("fewshot good.csv --prevalence 2", "between 0 and 1"),
        ("fewshot good.csv --task a=b", "no usable name"),
        ("fewshot good.csv --backbone .", "config.json is missing"),
    ],
)
def test_a_mistake_gets_one_line_that_says_what_to_do(
    cli, tiny_model, tiny_backbone, tmp_path, line, message
):
    table("good.csv", ROWS[:40])
    table("columns.csv", ROWS[:40], ("first", "second"))
    table(
        "german.csv",
        [("Die Regierung hat heute beschlossen, dass die Schulen wieder öffnen.",)] * 20,
        ["text"],
    )
    shutil.copytree(
        tiny_backbone, "bare", ignore=shutil.ignore_patterns("*token*", "vocab*", "*.txt")
    )
    table("one.csv", [(text, "fake") for text in TEXTS[:9]])
    table("doubt.csv", [(text, str(label == "real")) for text, label in ROWS[:40]])
    table("typo.csv", [*ROWS[:40], ("One more post.", "fkae")])
    status, out, err = cli(line.format(model=tiny_model))
    assert (status, out, len(err.strip().splitlines())) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "models" / "misinformation").exists()


@pytest.mark.parametrize("package", ["misinfo_train", "misinfo_stream"])
def test_help_imports_nothing_slow(package):
    slow = {"torch", "numba", "faust", "scipy", "sklearn", "pyarrow", "kafka", "transformers"}
    program = f"import sys, {package}.cli; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
