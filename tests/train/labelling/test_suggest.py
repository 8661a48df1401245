"""`suggest` as a user types it."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from misinfo_model import Classifier
from misinfo_model.folder.storage import read_model
from misinfo_model.terminal import progress_bars
from misinfo_train.suggestion.encoding import Encoding
from misinfo_train.suggestion.scores import pool_scores
from tests.backbones import EXAMPLE
from tests.deploy.command_line import commands_in
from tests.train.labelling.files import ROWS, TRUTH, fill_in, ids_in, manifest, posts, sheet, table

MANUAL = Path(__file__).parents[3] / "docs/labelling.md"
GERMAN = "Die Regierung hat heute beschlossen, dass die Schulen wieder öffnen sollen."


def printed_command(out):
    return out.splitlines()[-1].replace("misinfo-train", "")


def test_the_manuals_loop_runs_and_never_suggests_a_post_twice(cli):
    posts("posts.jsonl")
    suggested = []
    for _, *words in commands_in(MANUAL.read_text()):
        assert cli(shlex.join(words))[0] == 0, words
        out = words[words.index("--out") + 1]
        if words[0] == "suggest":
            suggested += ids_in(out)
            fill_in(out)
    assert len(set(suggested)) == len(suggested) == sum(manifest(out)["rows"].values()) > 25


def test_a_sheet_with_blank_rows_trains_by_the_printed_command(cli):
    guarded = [row | {"text": f"= {row['text']}"} for row in EXAMPLE]
    posts("posts.jsonl", guarded)
    status, out, _ = cli("suggest posts.jsonl")
    first = ids_in("suggested.csv")
    assert (status, len(first), "the most typical" in out) == (0, 25, True)
    fill_in("suggested.csv", lambda id: TRUTH[id] if id in first[:20] else "")
    status, _, err = cli(printed_command(out))
    assert (status, "5 left out (no label)" in err) == (0, True)
    seen = read_model(Path("models/misinformation")).has_seen(row["text"] for row in guarded)
    assert {guarded[n]["id"] for n in np.flatnonzero(seen)} == set(first[:20])

    _, _, err = cli("suggest posts.jsonl --labelled suggested.csv --shots 1000 --out rest.csv")
    assert set(ids_in("rest.csv")) == set(TRUTH) - set(first)
    assert "encoding" not in err


def test_a_models_doubts_are_suggested_and_not_its_training_rows(cli, train_tiny):
    model = train_tiny(data=table("a.csv", ROWS[:40]))
    posts("posts.jsonl")
    assert "most doubt" in cli(f"suggest posts.jsonl --model {model} --shots 5")[1]
    judgements = Classifier.load(model, engine="torch").score([text for text, _ in ROWS])
    doubts = np.abs([j.scores["misinformation"] - 0.5 for j in judgements])
    chosen = [list(TRUTH).index(id) for id in ids_in("suggested.csv")]
    assert min(chosen) >= 40
    assert doubts[chosen].max() < np.quantile(doubts, 0.3)


@pytest.mark.parametrize("few_shot", [True, False])
def test_the_pool_has_the_scores_that_the_worker_gives(train_tiny, tmp_path, few_shot):
    folder = train_tiny(data=table(tmp_path / "a.csv", ROWS[:20]), few_shot=few_shot)
    model, texts = read_model(folder), [text for text, _ in ROWS[20:60]]
    with progress_bars() as progress:
        scores = pool_scores(
            model, texts, Encoding.of_model(model).embed(texts, progress), progress
        )
    served = Classifier.load(folder, engine="torch").score(texts)
    assert scores == pytest.approx([j.scores["misinformation"] for j in served], abs=0.02)
    assert np.ptp(scores) > 0.1


def test_copies_blanks_and_stray_languages_are_left_out_and_a_bad_line_is_named(cli):
    texts = [text for text, _ in ROWS[:30]]
    more = [f"RT @a: {texts[0].upper()} https://t.co/1", " ", "\u200b", GERMAN]
    lines = [json.dumps({"post": {"body": text}}) for text in texts + more]
    Path("posts.jsonl").write_text("\n".join([*lines, '{"post": "cut']))
    status, out, err = cli("suggest posts.jsonl --text-field post.body --shots 50")
    assert (status, len(sheet("suggested.csv")), "all that are new" in out) == (3, 30, True)
    assert "line 35: not valid JSON" in err
    assert "line 2" in ids_in("suggested.csv")


@pytest.mark.parametrize("options", ["--layout mastodon", "--text-column content"])
def test_posts_of_another_shape_are_read_alike_by_suggest_and_by_training(cli, options):
    statuses = [
        {"id": row["id"], "account": {}, "content": f"<p>{row['text']}</p>"} for row in EXAMPLE[:40]
    ]
    Path("posts.json").write_text(json.dumps(statuses))
    status, out, _ = cli(f"suggest posts.json {options}")
    assert (status, "<p>" in sheet("suggested.csv")[0][2]) == (0, "mastodon" not in options)
    fill_in("suggested.csv")
    status, out, _ = cli(printed_command(out))
    assert (status, "of 40 unlabelled posts" in out) == (0, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("missing.jsonl", "missing.jsonl cannot be read"),
        ("empty.jsonl", "has no post with any text"),
        ("nested.jsonl", "use --text-field post.body"),
        ("a.csv --labelled a.csv", "give newer posts"),
        ("a.csv --model nowhere", "no model at nowhere"),
        ("a.csv --out b.csv", "--overwrite"),
        ("a.csv --labelled b.csv --out b.csv --overwrite", "would be lost"),
        ("a.csv --out b.xlsx", "end it in .csv"),
        ("a.csv --pool 10", "too few to choose 25"),
        ("a.csv --labelled b.csv", "30 labels: check --label-column"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(cli, options, message):
    table("a.csv", ROWS[:30])
    before = table("b.csv", [(text, n) for n, (text, _) in enumerate(ROWS[30:60])]).read_bytes()
    Path("empty.jsonl").touch()
    Path("nested.jsonl").write_text('{"post": {"body": "Rain"}}\n' * 300)
    status, out, err = cli(f"suggest {options}")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert (Path("b.csv").read_bytes(), Path("suggested.csv").exists()) == (before, False)
