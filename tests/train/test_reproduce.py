import json
import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from misinfo_model.errors import InputError
from misinfo_model.example import EXAMPLE_FILE
from misinfo_model.records import LabelledRow, Split
from misinfo_train.cli import app
from misinfo_train.reproduce.job import judge
from misinfo_train.reproduce.methods import Bench
from misinfo_train.reproduce.plan import Experiment, published
from misinfo_train.reproduce.protocols import trial
from misinfo_train.reproduce.tasks import Task

TARGETS = (np.arange(1000) % 5 == 0).astype(int)
ROWS = [LabelledRow(None, f"post {i}", "", f"story {i % 9}", None, i) for i in range(1000)]
TASK = Task("made up", ROWS, TARGETS, np.array([False, True]))


@pytest.fixture
def reproduce(tmp_path, tiny_backbone):
    """Runs the command on the bundled example, under the name of one of the paper's tasks."""
    rows = [json.loads(line) for line in EXAMPLE_FILE.read_text("utf-8").splitlines()]
    for name, chosen in (("buzzfeed", rows[:120]), ("chatter", rows[120:])):
        lines = (json.dumps({"text": row["text"], "label": row["label"]}) for row in chosen)
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))

    def run(*options):
        fixed = ["--backbone", str(tiny_backbone), "--work", str(tmp_path / "work")]
        arguments = ["reproduce", str(tmp_path), *fixed, *map(str, options)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


def row(printed, name):
    return re.search(rf"^\| {re.escape(name)} +\| (.+?) +\|", printed, re.MULTILINE)[1]


def test_it_prints_ours_beside_the_papers_and_does_no_run_twice(reproduce, monkeypatch):
    options = [
        "--experiment",
        "table7",
        "--task",
        "buzzfeed",
        "--shots",
        "25",
        "--seeds",
        "2",
        "--ablation",
    ]
    printed = reproduce(*options)
    assert row(printed, "AdapterF (published)") == "74.9"
    for method in (
        "best",
        "best, unlabelled",
        "best, no features",
        "best, sentiment only",
        "tfidf",
    ):
        assert re.fullmatch(r"\d+\.\d ± \d+\.\d", row(printed, method))
    assert row(printed, "best") != row(printed, "best, no features")
    assert "the test rows' own" in printed
    monkeypatch.delattr(Bench, "run")
    assert reproduce(*options) == printed


def test_it_runs_full_training_and_the_stream(reproduce, tmp_path):
    # The tiny backbone knows no language, so the label is planted in the text.
    task = tmp_path / "buzzfeed.jsonl"
    task.write_text(re.sub('(?=", "label": "fake")', " the" * 6, task.read_text()))
    options = "--experiment table6 --experiment stream --task buzzfeed --shots 10 --seeds 1"
    printed = reproduce(*options.split(), "--chatter", tmp_path / "chatter.jsonl")
    titles = re.findall(r": ([\w-]+), one seed", printed)
    assert titles == ["macro-F1", "accuracy", "precision", "recall"]
    assert float(row(printed, "best")) > 90
    assert not list((tmp_path / "work").rglob("*.checkpoint"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--experiment table7", "no files for the task 'propaganda'"),
        ("--experiment stream", "--chatter"),
        ("--experiment grouped --task buzzfeed", "no group column"),
        ("--experiment table7 --task buzzfeed --shots 120", "no row of 'buzzfeed' to test on"),
    ],
)
def test_what_cannot_be_run_is_refused_before_any_work(reproduce, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        reproduce(*options.split())
    assert not (tmp_path / "work").exists()


def test_the_published_figures_have_the_papers_means():
    figures = published().figures
    means = [np.mean(figures["table7"][shots]["macro-F1"]["AdapterF"]) for shots in (10, 25, 50)]
    assert means == pytest.approx([56.0, 67.2, 73.3], abs=0.05)
    assert np.mean(figures["table6"][0]["macro-F1"]["AdapterF"]) == pytest.approx(79.5, abs=0.05)


@pytest.mark.parametrize("experiment", Experiment)
def test_no_trial_tests_on_a_row_that_it_learns_from(experiment):
    split = trial(experiment, TASK, 25, 1, chatter=2000)
    learnt = np.append(split.training, [] if split.validation is None else split.validation)
    assert len(split.test) and not np.isin(split.test, learnt).any()


def test_table_6_keeps_its_test_rows_for_every_seed():
    first, second = (trial(Experiment.TABLE_6, TASK, 0, seed) for seed in (0, 1))
    assert (len(first.training), len(first.validation), len(first.test)) == (750, 100, 150)
    assert first.test.tolist() == second.test.tolist()
    assert first.validation.tolist() != second.validation.tolist()


def test_three_grouped_seeds_test_each_story_once_and_never_learn_it():
    splits = [trial(Experiment.GROUPED, TASK, 0, seed) for seed in range(3)]
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(1000))
    for split in splits:
        assert not set(split.test % 9) & {*split.training % 9, *split.validation % 9}


def test_a_stream_has_even_shots_rare_positives_and_unlabelled_posts_of_its_own():
    split = trial(Experiment.STREAM, TASK, 10, 0, chatter=2000)
    is_positive = np.isin(split.test, np.flatnonzero(TARGETS))
    assert TARGETS[split.training].sum() == 5
    assert is_positive.mean() == pytest.approx(0.02, abs=0.001)
    assert not np.isin(split.unlabelled, split.test).any()
    for scores, expected in ((is_positive, 100), (~is_positive, 0)):
        figures = judge(Experiment.STREAM, TASK, split.test, scores.astype(float), scores)
        assert figures == pytest.approx({"precision": expected, "recall": expected}, abs=4)


def test_a_tasks_own_splits_are_kept():
    rows = [replace(row, split=list(Split)[row.line % 3]) for row in ROWS]
    split = trial(Experiment.CONSTRAINT, replace(TASK, rows=rows), 0, 0)
    assert [set(part % 3) for part in (split.training, split.validation, split.test)] == [
        {0},
        {1},
        {2},
    ]
