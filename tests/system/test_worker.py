import json
import os
import pty
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
from aiokafka.partitioner import DefaultPartitioner

from misinfo_model.example import EXAMPLE_FILE
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.read import read_topic
from misinfo_stream.kafka.topics import ensure_topics
from tests.system.audit import Audit, numbered, post, producer, send
from tests.system.workers import REPOSITORY, Worker


def test_every_record_is_accounted_for_in_the_topics_and_the_metrics(broker, topic):
    with Audit(broker.address, topic) as audit, Worker(broker.address, topic) as worker:
        audit.publish(1000)
        audit.publish([(b"gone", None), (b"blank", b'{"id": "blank", "text": ""}')])
        audit.finish(worker)
        assert (audit.records, audit.repeats) == (1001, 0)

        outcomes = {"scored": 990, "skipped": 1, "ignored": 1, "dead": 10}
        assert {o: worker.metric("misinfo_records_total", outcome=o) for o in outcomes} == outcomes
        assert worker.metric("misinfo_flags_total") == len(audit.messages("flagged")) == 100
        assert worker.metric("misinfo_dead_letters_total", kind="not_json") == 10
        assert worker.metric("misinfo_verdict_latency_seconds_count") == 991
        assert worker.metric("misinfo_batch_posts_sum") == 991
        assert worker.metric("misinfo_model_info", task="misinformation", model="stand-in") == 1
        for stage in ("decode", "prepare", "engine", "decide", "write", "commit"):
            assert worker.metric("misinfo_stage_seconds_count", stage=stage)
        worker.wait_for(lambda: worker.metric("misinfo_lag_records") == 0, "no lag")

        sent = dict(numbered(range(1000)))
        assert all(letter.value() == sent[letter.key()] for letter in audit.messages("dead"))
        for verdict in audit.messages("scored"):
            assert verdict.partition() == DefaultPartitioner()(verdict.key(), [0, 1, 2, 3], [])

        assert worker.stop() == 0
        assert {json.loads(line)["level"] for line in worker.log.splitlines()} == {"info"}
        assert len(worker.log.splitlines()) <= 6
        assert {path.name for path in worker.folder.iterdir()} == {"behaviour.json", "log"}


def test_a_real_model_gives_the_verdicts_that_score_gives(broker, topic, tiny_model):
    lines = EXAMPLE_FILE.read_bytes().splitlines()
    command = [sys.executable, "-c", "from misinfo_stream.cli import main; main()", "score"]
    options = ["--precision", "fp32", "--engine", "torch"]
    with (
        Audit(broker.address, topic) as audit,
        Worker(broker.address, topic, *options, model=tiny_model, session_timeout=10) as worker,
    ):
        audit.publish((None, line) for line in lines)
        printed = subprocess.check_output([*command, EXAMPLE_FILE, "--model", tiny_model, *options])
        audit.finish(worker)
        live = {m.key().decode(): json.loads(m.value()) for m in audit.messages("scored")}
        flagged = {message.key().decode() for message in audit.messages("flagged")}
    offline = [json.loads(line) for line in printed.splitlines()]
    assert len(offline) == len(live) == len(lines)
    for verdict in offline:
        assert live[verdict["id"]]["scores"] == pytest.approx(verdict["scores"], abs=1e-4)
    assert flagged == {name for name, verdict in live.items() if verdict["flagged"]}
    assert 0 < len(flagged) < len(lines)


def test_a_worker_killed_in_mid_stream_and_started_again_loses_no_post(broker, topic):
    with Audit(broker.address, topic) as audit:
        audit.publish(3000)
        with Worker(broker.address, topic, seconds_a_post=0.001, token_budget=2000) as worker:
            worker.wait_records(900)
            worker.kill()
        audit.check()
        assert len(audit.answers("scored")) < 2900
        with Worker(broker.address, topic) as worker:
            audit.finish(worker)


@pytest.fixture(params=["embedded", "apache"])
def auto_creating(request):
    """A broker that creates any topic that a client lets it, as Kafka does by default."""
    if request.param == "embedded":
        yield request.getfixturevalue("embedded")
    else:
        new_apache = request.getfixturevalue("new_apache")
        with new_apache(settings={"auto.create.topics.enable": "true"}) as kafka:
            yield kafka


def test_it_creates_its_output_topics_and_waits_visibly_for_its_input(auto_creating, topic):
    connection = Connection(auto_creating.address)
    with Worker(auto_creating.address, topic) as worker:
        worker.wait_not_ready(f"topic {topic} does not exist")
        ensure_topics(connection, [topic])
        send(producer(auto_creating.address), topic, [post("p", "[flag]")])
        worker.wait_records(1)
    assert [record.key for record in read_topic(connection, f"{topic}.flagged")] == [b"p"]


def test_options_come_from_the_environment_too(apache, topic):
    env = {"MISINFO_TEXT_FIELD": "a.b", "MISINFO_KEEP_FIELD": "x y", "MISINFO_GROUP": topic}
    with Audit(apache.address, topic) as audit, Worker(apache.address, topic, env=env) as worker:
        audit.publish([(b"k", b'{"a": {"b": "hello"}, "x": 1, "y": 2}')])
        worker.wait_records(1)
        assert worker.stop() == 0
        [verdict] = audit.messages("scored")
        assert json.loads(verdict.value())["kept"] == {"x": 1, "y": 2}
        assert audit.committed() == {}  # of the default group


@pytest.mark.parametrize("start", ["latest", "a time"])
def test_a_new_group_keeps_its_start_through_a_crash_before_any_post(apache, topic, start):
    with Audit(apache.address, topic) as audit:
        audit.publish([post("old")])
        time.sleep(0.01)
        expected = {b"while down"}
        if start == "a time":
            start = datetime.now(UTC).isoformat()
            audit.publish([post("recent")])
            expected.add(b"recent")
        with Worker(apache.address, topic, "--start", start) as worker:
            worker.wait_ready().kill()
        audit.publish([post("while down")])
        with Worker(apache.address, topic, "--start", start) as worker:
            worker.wait_for(lambda: audit.committed() == audit.ends(), "its commits")
        assert {message.key() for message in audit.messages("scored")} == expected


def test_on_a_terminal_the_log_is_plain_text():
    code = "from misinfo_stream import logs; logs.start_logging(); import logging\n"
    code += "logging.getLogger('misinfo_stream').warning('a\\x1b[2Jb')"
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", code], stderr=terminal, check=True)
    assert os.read(screen, 1000).decode().split()[1:] == ["warning", "a", "[2Jb"]
    os.close(screen), os.close(terminal)


class TestOneClearLine:
    @pytest.fixture
    def refusal(self, tmp_path):
        def run(*options, behaviour="{}"):
            (tmp_path / "behaviour.json").write_text(behaviour)
            command = [sys.executable, "-m", "tests.system.stand_in", "run", "--model", tmp_path]
            done = subprocess.run(
                [*command, *options], capture_output=True, text=True, cwd=REPOSITORY, timeout=60
            )
            *before, line = done.stderr.splitlines()
            assert {json.loads(earlier)["event"] for earlier in before} <= {
                "topics_created",
                "loading",
            }
            return done.returncode, line

        return run

    def test_for_an_unreachable_broker(self, refusal, closed_address):
        status, line = refusal("--brokers", closed_address)
        assert status == 1
        assert closed_address in line

    @pytest.mark.parametrize(
        ("options", "words"),
        [
            (["--model", "nowhere"], "no model folder at nowhere"),
            (["--threshold", "0.8"], "misinformation=0.8"),
            (["--threshold", "misinformation=nan"], "from 0 to 1"),
            (["--start", "yesterday"], "earliest, latest or a time"),
            (["--scored-topic", "posts"], "two purposes"),
        ],
    )
    def test_for_a_bad_option(self, refusal, closed_address, options, words):
        status, line = refusal("--brokers", closed_address, *options)
        assert status == 2
        assert words in line

    def test_for_an_example_model(self, refusal, embedded):
        options = ["--brokers", embedded.address, "--metrics-port", "0"]
        status, line = refusal(*options, behaviour='{"is_example": true}')
        assert status == 2
        assert "--allow-example" in line

    def test_for_a_metrics_port_that_is_taken(self, refusal, embedded):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            status, line = refusal("--brokers", embedded.address, "--metrics-port", port)
        assert status == 2
        assert "--metrics-port" in line
