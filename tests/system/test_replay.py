import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from misinfo_stream.archive.file import Archived, write_archive
from misinfo_stream.pipeline.record import KafkaSource
from misinfo_stream.replay import job
from tests.model.records.samples import comment, tweet_v2
from tests.system.commands import on_stand_in
from tests.system.registry import Registry
from tests.system.replay_stand_in import command_line, install, json_lines, model_folder
from tests.system.stand_in import BREAKS_THE_ENGINE, FAILS_TO_RUN, FLAG, TASK

STREAMS = Path(__file__).resolve().parents[3] / "shared" / "data" / "streams"
NOON = 1_798_891_200
FILE = Path("posts.jsonl")


@pytest.fixture
def replay(tmp_path, monkeypatch, capsys):
    install(monkeypatch.setitem)
    model_folder(tmp_path / "model")
    run = command_line(tmp_path, monkeypatch, capsys)
    return lambda file, *options: run("replay", file, "--model", "model", "--json", *options)


def loads(folder="model"):
    return len(Path(folder, "loads").read_text()) if Path(folder, "loads").exists() else 0


def write(records, path=FILE):
    lines = (each if isinstance(each, str) else json.dumps(each) for each in records)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def posts(count=200):
    """A quarter are flagged, and half of those are fake, as are as many of the others."""
    return [{"id": f"p{n}", "text": f"Post {n} {FLAG * (n % 4 == 0)}"} for n in range(count)]


def truth(name):
    return "fake" if int(name.rpartition("p")[2]) % 8 < 2 else "real"


def archive(values, path=Path("a.zst")):
    sources = (KafkaSource("posts", 0, n, 1000 * (NOON + n)) for n in range(len(values)))
    with path.open("wb") as stream:
        records = [Archived(s, None, v, []) for s, v in zip(sources, values, strict=True)]
        write_archive(stream, "posts", records)
    return path


def accounts(run):
    names = ("read", "scored", "skipped", "ignored", "unreadable")
    return tuple(run.report["facts"][f"records {name}"] for name in names)


def test_each_record_is_accounted_for_and_each_bad_one_named_every_time(replay):
    page = {"data": [tweet_v2(FLAG), tweet_v2(FAILS_TO_RUN, id="22"), tweet_v2("c", id="23")]}
    write([tweet_v2("a", id="1"), tweet_v2("", id="2"), {"limit": {}}, page, '{"text": "secr'])

    for _ in range(2):
        run = replay(FILE, "--layout", "twitter", "--verdicts", "v.jsonl", "--overwrite")
        assert (run.status, accounts(run)) == (3, (5, 1, 1, 1, 2))
        assert "line 4: the model fails" in run.err
        assert "line 5: not valid JSON: it is cut off" in run.err
        verdicts = [(each["id"], each["flagged"]) for each in json_lines(Path("v.jsonl"))]
        assert verdicts == [("1", False), ("2", False), ("21", True), ("23", False)]
    assert loads() == 1


def test_labels_from_records_a_table_or_a_second_file_give_the_same_figures(replay):
    labelled = [post | {"label": truth(post["id"]).upper()} for post in posts()]
    rows = ["id,tweet,ruling", *(",".join(post.values()) for post in labelled)]
    write(rows, Path("posts.csv"))
    runs = [
        replay(write(labelled)),
        replay("posts.csv", "--label-field", "ruling"),
        replay(write(posts()), "--labels", "posts.csv", "--label-column", "ruling"),
    ]

    for run in runs:
        figures = run.report["models"][0]["figures"]
        assert (figures["precision"]["value"], figures["recall"]["value"]) == (0.5, 0.5)
    assert replay("posts.csv").report["labelled"] == 0
    assert loads() == 1


def test_labels_on_flags_alone_give_no_recall_and_an_audit_sample_does(replay):
    write(posts(2000))
    flags = ["id,label", *(f"p{n},{truth(f'p{n}')}" for n in range(0, 400, 4))]
    reviewed = replay(FILE, "--labels", write(flags, Path("reviewed.csv")))
    assert reviewed.report["models"][0]["figures"]["recall"] is None

    replay(FILE, "--audit-sample", 300, "audit.csv")
    rows = list(csv.DictReader(io.StringIO(Path("audit.csv").read_text("utf-8-sig"))))
    with Path("audit.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"label": truth(row["id"])} for row in rows)
    report = replay(FILE, "--labels", "audit.csv").report
    recall = report["models"][0]["figures"]["recall"]
    assert (report["labelled"], report["is_weighted"], loads()) == (300, True, 1)
    assert recall["low"] < 0.5 < recall["high"]

    unweighted = replay("audit.csv")
    assert (unweighted.status, "is an audit sample" in unweighted.err) == (2, True)


def test_a_new_threshold_needs_no_second_run(replay):
    assert replay(write(posts())).report["models"][0]["flags"] == 50

    run = replay(FILE, "--threshold", f"{TASK}=0.1", "--verdicts", "v.jsonl")
    assert (run.report["models"][0]["flags"], loads()) == (200, 1)
    assert {each["labels"][TASK] for each in json_lines(Path("v.jsonl"))} == {"fake"}


def test_saved_verdicts_serve_no_other_posts_model_or_engine(replay):
    both = [post | {"body": FLAG} for post in posts()]
    replay(write(both))
    assert replay(FILE, "--text-field", "body").report["models"][0]["flags"] == 200
    assert replay(write(both[::-1]), "--verdicts", "v.jsonl").status == 0
    assert [each["flagged"] for each in json_lines(Path("v.jsonl"))][:4] == [0, 0, 0, 1]
    replay(FILE, "--precision", "fp32")
    model_folder(Path("model"), model_id="another")
    replay(FILE)
    replay(FILE, "--rescore")
    assert loads() == 6

    for saved in Path("cache/verdicts").iterdir():
        saved.write_bytes(saved.read_bytes()[:-5])
    assert (replay(FILE).status, loads()) == (0, 7)


def test_nothing_is_saved_of_a_run_that_failed_or_whose_file_changed(replay, monkeypatch):
    assert replay(write([*posts(), {"text": BREAKS_THE_ENGINE}])).status == 1

    def change_first(*arguments, score=job.score_and_save):
        write(posts()[::-1])
        score(*arguments)

    monkeypatch.setattr(job, "score_and_save", change_first)
    run = replay(write(posts()))
    assert (run.status, "changed while" in run.err) == (2, True)
    assert list(Path("cache/verdicts").iterdir()) == []


def test_two_models_of_one_task_are_compared(replay):
    replay(write(posts()))
    report = replay(FILE, "--model", model_folder(Path("next"), model_id="next")).report

    assert [model["task"]["model_id"] for model in report["models"]] == ["stand-in", "next"]
    assert (report["comparisons"][0]["both"], loads(), loads("next")) == (50, 1, 1)


def test_time_is_the_named_fields_else_kafkas_else_the_platforms(replay):
    day = 86_400
    records = [comment() | {"created_utc": NOON - day + n, "at": NOON + day + n} for n in range(9)]
    values = [json.dumps(record).encode() for record in records]

    def start(file, *options):
        return replay(file, "--layout", "reddit", *options).report["timeline"]["start"] / 1000

    assert start(write(records)) == NOON - day
    assert start(archive(values)) == NOON
    assert start(archive(values), "--time-field", "at") == NOON + day


def test_an_archive_of_avro_needs_its_registry_and_an_outage_blames_no_record(replay):
    with Registry() as registry:
        archive([registry.avro()(id="a", text=FLAG), registry.json()(text="b"), b"\0\0\0\0\3\0\0"])
        options = ("a.zst", "--schema-registry", registry.url)
        assert "--schema-registry" in replay("a.zst").err
        run = replay(*options)
        assert (run.status, accounts(run)) == (3, (3, 2, 0, 0, 1))
        assert "posts:0:2: schema 3 is not in the registry" in run.err

        registry.add("late", **registry.schemas[0] | {"metadata": {}})
        assert accounts(replay(*options)) == (3, 2, 1, 0, 0)
        registry.trouble = (503, b"")
        run = replay(*options)
        assert (run.status, run.out, "HTTP 503" in run.err) == (1, "", True)


def test_score_gives_an_archives_posts_the_same_verdicts(replay, tmp_path):
    archive([*(json.dumps(post).encode() for post in posts()), b'{"text": "No id"}', b"{"])
    replay("a.zst", "--verdicts", "v.jsonl")
    scored = on_stand_in(tmp_path, "score", "a.zst")

    assert scored.stdout == Path("v.jsonl").read_text()
    assert "posts:0:201: not valid JSON" in scored.stderr


def test_standard_input_is_replayed_too(replay, monkeypatch):
    monkeypatch.setattr(sys, "stdin", write(posts()).open())
    assert accounts(replay("-")) == (200, 200, 0, 0, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.jsonl", "check the path"),
        ("cut.zst", "cut off"),
        ("empty", "no records"),
        ("posts.jsonl --layout reddit", "line 1: .*--layout plain"),
        ("posts.jsonl --label-field ruling", "--label-field"),
        ("posts.jsonl --time-field id", "--time-field"),
        ("posts.jsonl --threshold spam=0.5", "no model has the task"),
        ("posts.jsonl --verdicts posts.jsonl --overwrite", "two purposes"),
        ("posts.jsonl --verdicts empty", "--overwrite"),
        ("posts.jsonl --speed 10", "--brokers"),
        ("posts.jsonl --brokers {closed}", "--topic"),
        ("posts.jsonl --brokers {closed} --topic t --speed nan", "--speed"),
    ],
)
def test_bad_input_is_one_line_before_the_model_runs(replay, closed_address, arguments, message):
    write(posts())
    write([], Path("empty"))
    Path("cut.zst").write_bytes(archive([b'{"text": "a"}'] * 5000).read_bytes()[:-9])
    run = replay(*arguments.format(closed=closed_address).split())

    assert (run.status, run.out, loads()) == (2, "", 0)
    assert re.fullmatch(f"error: .*{message}.*", run.err.strip())


def test_a_workers_variables_never_make_it_publish(replay, monkeypatch, closed_address):
    monkeypatch.setenv("MISINFO_BROKERS", closed_address)
    monkeypatch.setenv("MISINFO_TOPIC", "posts")

    assert replay(write(posts())).status == 0
    assert "name a --topic" in replay(FILE, "--brokers", closed_address).err


@pytest.mark.skipif(not STREAMS.is_dir(), reason="the public data sets are not present")
def test_every_real_sample_replays_with_each_record_accounted_for(replay):
    runs = {p.name: replay(p, "--layout", re.split("[_.]", p.name)[0]) for p in STREAMS.iterdir()}

    assert {name: (accounts(run)[0], run.report["rows"]) for name, run in runs.items()} == {
        "bluesky_jetstream.jsonl": (152, 17),
        "mastodon_statuses.jsonl": (39, 39),
        "mastodon_timeline.json": (20, 20),
        "reddit.jsonl.gz": (200, 200),
        "twitter_v1.jsonl": (25, 25),
        "twitter_v2_compliance.jsonl": (2, 0),
        "twitter_v2_flat.jsonl.gz": (40, 40),
        "twitter_v2_stream.jsonl": (8, 7),
    }
    assert all(accounts(run)[0] == sum(accounts(run)[1:]) for run in runs.values())
    assert [name for name, run in runs.items() if run.status] == ["twitter_v2_stream.jsonl"]
    assert "line 8: not valid JSON: it is cut off" in runs["twitter_v2_stream.jsonl"].err


def test_a_worker_loads_nothing_of_the_report_though_replay_is_in_its_program():
    program = (
        "import sys, misinfo_stream.cli, misinfo_stream.worker.process; "
        "print([name for name in sys.modules if name.startswith('misinfo_report')])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
