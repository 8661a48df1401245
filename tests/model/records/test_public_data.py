"""Extra checks on public data, which the project does not ship."""

from collections import Counter
from pathlib import Path

import pytest

from misinfo_model.records import (
    Columns,
    Layout,
    LayoutName,
    UnreadableRecord,
    read_labelled,
    read_records,
)

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not present")


@pytest.mark.parametrize(
    ("name", "columns", "rows", "task"),
    [
        ("Constraint_Val.csv", Columns(), 2140, "constraint21"),
        ("buzzfeed.csv", Columns(), 170, "buzzfeed"),
        ("covid19_infodemic_english_data.tsv", Columns(label="q1_label"), 504, "covid_q1"),
        ("covid_rumor_news.csv", Columns(text="3", label="2"), 4129, "covid_rumor"),
        ("liar_test.tsv", Columns(text="3", label="2"), 1283, "liar"),
    ],
)
def test_files_read_whole_as_published(name, columns, rows, task):
    file = read_labelled(DATA / "as-published" / name, columns)
    clean = read_labelled(DATA / "tasks" / f"{task}.jsonl.gz")

    assert (len(file.rows), file.left_out, file.unreadable) == (rows, {}, [])
    assert {(row.text, row.label) for row in file.rows} <= {(r.text, r.label) for r in clean.rows}


@pytest.mark.parametrize(
    ("name", "layout", "expected"),
    [
        ("bluesky_jetstream.jsonl", "bluesky", {"posts": 17, "ignored": 135}),
        ("mastodon_statuses.jsonl", "mastodon", {"posts": 39}),
        ("mastodon_timeline.json", "mastodon", {"posts": 20}),
        ("reddit.jsonl.gz", "reddit", {"posts": 200}),
        ("twitter_v1.jsonl", "twitter", {"posts": 25}),
        ("twitter_v2_compliance.jsonl", "twitter", {"ignored": 2}),
        ("twitter_v2_flat.jsonl.gz", "twitter", {"posts": 40}),
        (
            "twitter_v2_stream.jsonl",
            "twitter",
            {"posts": 7, "line 8: not valid JSON: it is cut off": 1},
        ),
    ],
)
def test_every_record_of_a_real_stream_is_accounted_for(name, layout, expected):
    layout = Layout(LayoutName(layout))
    outcomes = Counter()
    for record in read_records(DATA / "streams" / name, layout):
        try:
            outcomes.update(["posts"] * len(layout.decode(record.value)) or ["ignored"])
        except UnreadableRecord as error:
            outcomes[str(error.at(record.line))] += 1

    assert outcomes == expected
