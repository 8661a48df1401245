"""Archive, replay and the schema registry, beside a running worker."""

import json
import signal
import time
from pathlib import Path
from threading import Timer

import pytest
from kafka import KafkaProducer

from misinfo_stream.archive.file import Archived, write_archive
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.read import read_topic
from misinfo_stream.kafka.topics import ensure_topics
from misinfo_stream.pipeline.record import KafkaSource
from tests.backbones import TEXTS
from tests.model.records.samples import tweet_v2
from tests.system.audit import Audit, post
from tests.system.commands import topic_options
from tests.system.registry import Registry
from tests.system.replay_stand_in import command_line, install, json_lines, model_folder
from tests.system.stand_in import FLAG, TASK
from tests.system.workers import MARKER, Worker


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    return command_line(tmp_path, monkeypatch, capsys)


def test_replay_and_the_live_worker_agree_on_the_same_archive(cli, apache, topic, tiny_model):
    records = [post(f"p-{number}", text) for number, text in enumerate(TEXTS[:150])]
    records += [(b"keyed", b'{"text": "It has no id."}'), (None, b'{"text": " "}')]
    records += [(b"bad", b"\xff{"), (b"gone", None), (None, None), records[0]]
    model = ("--model", tiny_model, "--engine", "torch", "--precision", "fp32")
    with Worker(apache.address, f"{topic}.again", *model[2:], model=tiny_model) as worker:
        with Audit(apache.address, topic) as audit:
            audit.publish(records)
        ensure_topics(Connection(apache.address), [f"{topic}.again"])
        assert cli("archive", "a.zst", "--brokers", apache.address, "--topic", topic).status == 0
        alone = cli("replay", "a.zst", *model, "--json", "--verdicts", "alone.jsonl")
        worker.wait_ready()
        to_worker = ("--brokers", apache.address, "--topic", f"{topic}.again", "--speed", "max")
        live = cli("replay", "a.zst", *model, "--json", "--verdicts", "live.jsonl", *to_worker)

    assert (alone.status, live.status) == (3, 3)
    assert alone.report["facts"].items() < live.report["facts"].items()
    assert alone.report["facts"]["records read"] == len(records)
    assert 0 < live.report["facts"]["posts that the worker flagged"] < 150
    ours, theirs = json_lines(Path("alone.jsonl")), json_lines(Path("live.jsonl"))
    assert len(ours) == 153
    assert theirs == [v | {"scores": pytest.approx(v["scores"], abs=1e-4)} for v in ours]


def test_the_pace_is_kept_and_every_answer_finds_its_post(cli, apache, topic, monkeypatch):
    install(monkeypatch.setitem)
    page = {"data": [tweet_v2(FLAG * (n % 2) or "a", id=None if n < 4 else n) for n in range(8)]}
    values = [json.dumps(each).encode() for each in (page, {"limit": {}}, tweet_v2("a" * 2**21))]
    values.append(json.dumps(tweet_v2("b", pad="a" * 2**21)).encode())
    values.append(json.dumps(tweet_v2(FLAG)).encode())
    with Path("a.zst").open("wb") as stream:
        sources = [KafkaSource("old", 0, n, 10**12 + 20_000 * (n == 4)) for n in range(5)]
        pairs = zip(sources, values, strict=True)
        write_archive(stream, "old", [Archived(s, b"k", v, [("h", b"\xff")]) for s, v in pairs])
    replay = ("replay", "a.zst", "--layout", "twitter", "--json", "--brokers", apache.address)
    replay += ("--topic", topic, "--model", model_folder(Path("model")))

    assert "start `misinfo-stream run" in cli(*replay).err
    ensure_topics(Connection(apache.address), [topic])
    with Worker(apache.address, topic, "--layout", "twitter", seconds_a_post=0.02) as worker:
        worker.wait_ready()
        run = cli(*replay, "--speed", 20, "--verdicts", "v.jsonl")
        published = list(read_topic(Connection(apache.address), topic))
        model_folder(Path("model"), model_id="another")
        assert "the worker serves" in cli(*replay, "--speed", "max").err
    # On a busy machine, a shorter timeout can end before the large records are all published.
    silent = cli(*replay, "--speed", "max", "--timeout", 15)

    assert [(v["id"], v["flagged"]) for v in json_lines(Path("v.jsonl"))] == [
        *((f"k#{n + 1}" if n < 4 else str(n), n % 2 == 1) for n in range(8)),
        ("21", True),
    ]
    assert "old:0:3: the broker refuses" in run.err
    assert run.report["facts"]["latency p50, ms"] >= 20
    assert [(r.key, r.value, r.headers) for r in published] == [
        (b"k", values[n], [("h", b"\xff")]) for n in (0, 1, 4)
    ]
    assert published[-1].timestamp - published[0].timestamp >= 900
    assert published[0].timestamp / 1000 > time.time() - 300
    assert silent.status == 1
    assert "2 of 5 records have no answer" in silent.err


def test_a_stalled_broker_is_waited_for_before_the_worker_is_blamed(cli, new_apache, monkeypatch):
    install(monkeypatch.setitem)
    posts = [{"id": "refused", "text": "a", "pad": "a" * 2**21}, {"id": "taken", "text": "b"}]
    Path("posts.jsonl").write_text("\n".join(map(json.dumps, posts)))
    with new_apache() as kafka:
        ensure_topics(Connection(kafka.address), ["posts", "posts.scored", "posts.dead"])
        broker, send = kafka.nodes[0]._process, KafkaProducer.send

        def stall_and_send(*record):
            monkeypatch.setattr(KafkaProducer, "send", send)
            broker.send_signal(signal.SIGSTOP)
            Timer(3, broker.send_signal, [signal.SIGCONT]).start()
            return send(*record)

        monkeypatch.setattr(KafkaProducer, "send", stall_and_send)
        options = ("--brokers", kafka.address, "--topic", "posts", "--speed", "max", "--timeout", 1)
        run = cli("replay", "posts.jsonl", "--model", model_folder(Path("model")), *options)

    assert run.status == 1
    assert "1 of 2 records have no answer" in run.err


def test_the_worker_waits_out_its_registry_and_redrive_takes_a_late_schema(
    cli, apache, topic, monkeypatch
):
    install(monkeypatch.setitem)
    with Registry() as registry, Audit(apache.address, topic) as audit:
        writers, text = (registry.avro(), registry.json()), f"{MARKER} {FLAG}"
        records = [(b"p%d" % n, writers[n % 2](id=f"p{n}", text=text)) for n in range(40)]
        records += [(b"bad%d" % n, b"\0\0\0\0\3\0\2a") for n in range(20)]
        registry.authorization, registry.trouble = f"Bearer {MARKER}", (503, b"")
        monkeypatch.setenv("MISINFO_SCHEMA_REGISTRY", registry.url)
        monkeypatch.setenv("MISINFO_SCHEMA_REGISTRY_TOKEN", MARKER)
        options = ("--brokers", apache.address, *topic_options(topic))
        audit.publish(records)

        with Worker(apache.address, topic) as worker:
            worker.wait_not_ready(f"the schema registry at {registry.url} answered with HTTP 503")
            assert (audit.messages("dead"), any(audit.committed().values())) == ([], False)
            doctor = cli("doctor", *options)
            assert (doctor.status, "fail  records: the schema registry" in doctor.out) == (1, True)
            registry.requests.clear()
            registry.trouble = None
            audit.finish(worker)
            worker.wait_ready()
            assert worker.metric("misinfo_dead_letters_total", kind="unknown_schema") == 20
        assert registry.requests.count("/schemas/ids/3") == 1

        registry.add("late", **registry.schemas[0] | {"metadata": {}})
        redriven = cli("redrive", *options, "--model", model_folder(Path("model")))
        assert (redriven.status, "Scored 20" in redriven.out) == (0, True)
        assert "60 of the latest 60 hold a post" in cli("doctor", *options).out
        assert all(TASK in json.loads(m.value())["scores"] for m in audit.messages("scored"))
