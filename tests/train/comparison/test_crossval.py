"""`crossval` as a user types it."""

import csv
import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from misinfo_train.cli import main
from misinfo_train.comparison.ngram import NgramModel
from tests.backbones import EXAMPLE

TOPICS = {"True": "rain cloud storm", "FALSE": "goal match team", "=Other()": "vote law senate"}
QUICK = "--model majority --model logistic --features word"


@pytest.fixture
def crossval(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [
        (n, f"Number {n} of the\nnews.", title, label.swapcase() if n % 2 else label)
        for n, (label, title) in enumerate([*TOPICS.items()] * 10)
    ]
    write("articles.csv", [("public_id", "text", "title", "our rating"), *rows])

    def run(line):
        monkeypatch.setattr(sys, "argv", ["misinfo-train", "crossval", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def write(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def predictions():
    with Path("predictions.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def f1_by_model(out):
    return {name: float(f1) for name, f1 in re.findall(r"^(\S+(?: \S+)?)  +([\d.]+) ±", out, re.M)}


def test_with_no_options_it_ranks_the_quick_models_and_names_the_others(crossval):
    status, out, err = crossval("articles.csv")
    assert status == 0
    assert "30 rows: =other() 10, false 10, true 10" in out
    assert "5 stratified folds" in out
    figures = f1_by_model(out)
    assert figures["tfidf"] == figures["logistic word+char+style"] == 100
    assert figures["majority"] == 16.7
    assert list(figures.values()) == sorted(figures.values(), reverse=True)
    assert "--model finetune" in err
    assert [path.name for path in Path().iterdir()] == ["articles.csv"]


def test_every_test_row_gets_the_best_models_prediction_and_no_formula(crossval):
    rows = [("007", "rain", ""), ("007", "rain", ""), ("=1+1", "", "vote"), ("d", "", "")]
    write("new.csv", [("ID", "text", "title"), *rows])
    status, out, _ = crossval(f"articles.csv {QUICK} --test new.csv")
    assert status == 0
    assert "4 predictions by logistic word" in out
    assert "test F1" not in out
    found = [(row["id"], row["prediction"]) for row in predictions()]
    assert found[:3] == [("007", "true"), ("007", "true"), ("'=1+1", "'=other()")]
    assert found[3][1]


def test_test_figures_count_labelled_rows_and_an_unknown_label_as_wrong(crossval):
    write("new.csv", [("text", "label"), ("rain", "TRUE"), ("goal", ""), ("goal", "satire")])
    _, out, err = crossval("articles.csv --model tfidf --folds 0 --test new.csv")
    assert re.search(r"^tfidf +33\.3 +50\.0 ", out, re.M)
    assert "'satire'" in err
    assert len(predictions()) == 3


def test_an_unreadable_test_line_keeps_its_place(crossval):
    Path("new.jsonl").write_text('{"text": "rain"}\n{"text": \n{"text": "goal"}\n')
    assert crossval(f"articles.csv {QUICK} --test new.jsonl")[0] == 3
    assert [row["prediction"] for row in predictions()] == ["true", "", "false"]


def test_a_label_that_only_its_group_gives_away_is_not_learnt(crossval):
    rows = [(f"topic{n % 20} item{n}", n % 2, n % 20) for n in range(100)]
    write("stories.csv", [("text", "label", "group"), *rows])
    assert f1_by_model(crossval(f"stories.csv {QUICK}")[1])["logistic word"] <= 50
    ungrouped = crossval(f"stories.csv {QUICK} --group-column ''")[1]
    assert f1_by_model(ungrouped)["logistic word"] == 100


def test_kept_repeats_never_vouch_for_each_other(crossval):
    labels = np.random.default_rng(0).integers(2, size=40)
    write("copies.csv", [("text", "label"), *[(f"w{n}", y) for n, y in enumerate(labels)] * 3])
    _, out, _ = crossval(f"copies.csv {QUICK} --raw")
    assert "120 rows" in out
    assert f1_by_model(out)["logistic word"] < 50
    assert "80 left out (repeats an earlier row)" in crossval(f"copies.csv {QUICK}")[2]


def test_rows_marked_as_test_choose_no_model(crossval):
    rows = [(f"w{n}", n % 2, "test" if n < 6 else "train") for n in range(26)]
    write("split.csv", [("text", "label", "split"), *rows])
    _, out, err = crossval("split.csv --model majority")
    assert "20 rows" in out
    assert "6 left out (marked as test)" in err


def test_networks_and_recipes_run_on_a_backbone_and_repeat_from_the_seed(crossval, tiny_backbone):
    Path("posts.jsonl").write_text("\n".join(map(json.dumps, EXAMPLE[:40])))
    models = "--model cnn --model lstm --model fewshot --model finetune --features style"
    line = f"posts.jsonl {models} --folds 2 --backbone {tiny_backbone} --test posts.jsonl"
    _, out, err = crossval(line)
    assert {*f1_by_model(out)} == {"cnn style", "lstm style", "fewshot", "finetune"}
    assert "40 rows repeat a training text" in err
    first = predictions()
    assert sum(row["fewshot"] == row["label"] for row in first) > 25
    assert crossval(f"{line} --overwrite")[0] == 0
    assert predictions() == first


def test_a_label_too_rare_for_our_recipes_is_named_as_the_cause(crossval, tiny_backbone):
    rare = [{"text": text, "label": "odd"} for text in ("Purple moons.", "Seven geese.")]
    Path("posts.jsonl").write_text("\n".join(map(json.dumps, [*EXAMPLE[:40], *rare])))
    status, _, err = crossval(f"posts.jsonl --model fewshot --folds 2 --backbone {tiny_backbone}")
    assert status == 2
    assert "rarest label" in err


def test_an_interrupt_keeps_the_figures_of_the_models_that_finished(crossval, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(NgramModel, "predict", interrupt)
    status, out, _ = crossval(f"articles.csv {QUICK}")
    assert (status, f1_by_model(out)) == (130, {"majority": 16.7})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model forest", "--model 'forest' is unknown"),
        ("--features word+rhyme", "is unknown"),
        ("--features none", "logistic needs something to read"),
        ("--model tfidf --features word", "--features is for"),
        ("--folds 1", "holds nothing out"),
        ("--folds 0 --test articles.csv", "cannot tell which model is best"),
        ("--out a.csv", "add --test"),
        ("--vectors glove.txt", "add --model cnn"),
        ("--vectors glove.txt --model cnn", "glove.txt cannot be read"),
        ("--test articles.csv --out articles.csv --overwrite", "one of the files to read"),
        ("--test articles.csv --out nowhere/a.csv", "cannot write"),
        ("--label-column public_id", "check --label-column"),
    ],
)
def test_a_mistake_gets_one_line(crossval, options, cause):
    status, out, err = crossval(f"articles.csv {options}")
    assert (status, out) == (2, "")
    assert cause in err.strip().splitlines()[-1]
