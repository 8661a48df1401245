"""Topics with gaps, and records that are unreadable, huge or hostile."""

import hashlib
import itertools
import json
import random

from misinfo_model.records.limits import MAX_RECORD_BYTES
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from tests.system import cluster
from tests.system.audit import Audit, numbered, post, producer, send
from tests.system.workers import MARKER, Worker, wait_for


def test_every_compression_codec_is_read_and_tombstones_are_ignored(apache, topic):
    with Audit(apache.address, topic) as audit, Worker(apache.address, topic) as worker:
        for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
            audit.publish(200, **{"compression.type": codec})
            audit.publish([(b"gone", None)])
        audit.finish(worker)
        assert (audit.records, worker.metric("misinfo_records_total", outcome="ignored")) == (
            1000,
            5,
        )


def test_aborted_posts_get_no_verdict_and_a_last_marker_leaves_no_lag(apache, topic):
    with Audit(apache.address, topic) as audit, Worker(apache.address, topic) as worker:
        client = producer(apache.address, **{"transactional.id": topic})
        client.init_transactions(60)
        for number in range(6):
            client.begin_transaction()
            send(client, topic, numbered(range(100 * number, 100 * number + 100)))
            (client.abort_transaction if number % 2 else client.commit_transaction)(60)
        # The markers, one for each transaction and partition, are written after those calls return.
        wait_for(lambda: sum(audit.ends().values()) == 600 + 6 * 4, "the last markers")
        audit.finish(worker)
        assert audit.records == 300
        worker.wait_for(lambda: worker.metric("misinfo_lag_records") == 0, "no lag")


def test_an_open_transaction_shows_as_lag_and_as_a_wait(apache, topic):
    with (
        Audit(apache.address, topic, partitions=1) as audit,
        Worker(apache.address, topic, "--stall-timeout", 1) as worker,
    ):
        audit.publish(10)
        client = producer(apache.address, **{"transactional.id": topic})
        client.init_transactions(60)
        client.begin_transaction()
        send(client, topic, [post("open")])
        audit.publish(100)
        worker.wait_not_ready(f"an open transaction holds {topic}[0] at offset 10")
        worker.wait_for(lambda: worker.metric("misinfo_lag_records") == 101, "the lag")
        client.commit_transaction(60)
        worker.wait_for(lambda: audit.committed() == {0: 112}, "a commit past the marker")
        audit.finish(worker)
        worker.wait_ready()


def test_the_gaps_of_a_compacted_topic_stall_no_commit(apache, topic):
    compacted = {"cleanup.policy": "compact", "segment.ms": "50", "min.cleanable.dirty.ratio": "0"}
    with Audit(apache.address, topic, 1, compacted) as audit:
        audit.publish(post(f"p-{n if n % 7 == 0 else 1}") for n in range(700))
        later = itertools.count(1000)

        def compacted_already():
            audit.publish([post(f"p-{next(later)}")])  # only a segment that has rolled is compacted
            return sum(record.key() == b"p-1" for record in audit.read(topic, {})) == 1

        wait_for(compacted_already, "compaction")
        with Worker(apache.address, topic) as worker:
            audit.finish(worker)
        assert audit.ends()[0] - audit.records == 599


def test_hostile_records_get_a_verdict_or_a_letter_that_fits(apache, topic):
    noise = random.Random(1).randbytes
    million = 1_000_000
    text = MARKER.encode()
    unreadable = {
        b"bad-utf8": b'{"text": "%b \xff\xfe"}' % text,
        b"bad-empty": b"",
        b"bad-null": b'{"text": null, "%b": 1}' % b"other",
        b"bad-list": b'{"text": ["%b"]}' % text,
        b"bad-deep": b'{"text": "a", "b": %b}' % (b"[" * 100_000 + b"]" * 100_000),
        b"bad-id": b'{"text": "a", "id": "%b"}' % (text * 1000),
        b"bad-under-the-limit": text + noise(900_000),
        b"bad-over-the-limit": text + noise(3 * million),
        b"bad-past-every-limit": b'{"text": "%b"}' % (b"a" * 3 * MAX_RECORD_BYTES),
        b"bad-" + noise(2 * million): b"{",
    }
    readable = [
        post("nul", "a\0b"),
        post("surrogate", "a\ud800b"),
        post("letters", "a" * (million - 10)),
        post("emoji", "😀" * (million // 4)),
        post("marks", "e" + "\u0301" * (million // 2)),
        (b"9007199254740993", b'{"id": 9007199254740993, "text": "a"}'),
    ]
    with Audit(apache.address, topic, configs={"max.message.bytes": "40000000"}) as audit:
        audit.publish([*unreadable.items(), *readable, *numbered(range(50))])
        with Worker(apache.address, topic) as worker:
            audit.finish(worker)
        letters = {letter.key()[:1024]: letter for letter in audit.messages("dead")}
    for key, value in unreadable.items():
        letter = letters[key[:1024]]
        if len(key) + len(value) < cluster.DEFAULT_MESSAGE_LIMIT:
            assert letter.value() == value
        else:
            assert letter.value() == value[:1024]
            digest = dict(letter.headers())["misinfo-sha256"]
            assert digest.decode() == hashlib.sha256(value).hexdigest()


def test_a_header_name_that_is_not_utf8_stops_nothing(apache, topic):
    class Mangled(str):
        def encode(self, *_):
            return b"\xff"

    with Audit(apache.address, topic, partitions=1) as audit:
        audit.publish(300, **{"compression.type": "zstd"})
        with clients.producer(Connection(apache.address)) as client:
            key, value = post("mangled")
            client.send(topic, value, key, [(Mangled("x"), b"")]).get()
        audit.publish(300)
        with Worker(apache.address, topic) as worker:
            audit.finish(worker)
            assert "not UTF-8" in worker.events("kafka_error")[0]["message"]


def test_outputs_fit_topics_with_a_small_limit(apache, topic):
    with Audit(apache.address, topic) as audit:
        for output in ("scored", "dead"):
            cluster.limit_messages(apache.address, f"{topic}.{output}", 10_000)
        audit.publish([(b"bad-large", b"{" * 20_000), (b"bad-small", b"{" * 9000)])
        audit.publish(3000)
        with Worker(apache.address, topic) as worker:
            audit.finish(worker)
        sizes = {letter.key(): len(letter.value()) for letter in audit.messages("dead")}
    assert (sizes[b"bad-large"], sizes[b"bad-small"], audit.repeats) == (1024, 9000, 0)


def test_a_partition_that_turns_unreadable_is_paused_while_the_others_go_on(apache, topic):
    changed = [(b"bad-%d" % n, json.dumps({"body": MARKER}).encode()) for n in range(1000)]
    with Audit(apache.address, topic, partitions=2) as audit:
        audit.publish([*(post(f"p-{n}") for n in range(300)), *changed], partition=0)
        with Worker(apache.address, topic, "--stall-timeout", 1) as worker:
            worker.wait_not_ready(f"paused {topic}[0]")
            assert "--max-dead-share" in worker.log
            assert worker.metric("misinfo_partition_paused", partition="0") == 1
            audit.publish(500, partition=1)
            worker.wait_for(lambda: audit.committed().get(1) == 500, "the other partition")
            worker.wait_for(lambda: worker.metric("misinfo_lag_records") in range(800, 1001), "lag")
            assert worker.stop() == 0
        audit.check()
        assert 300 <= audit.committed()[0] < 500
        with Worker(apache.address, topic, "--max-dead-share", 1) as worker:
            audit.finish(worker)
        assert audit.repeats == 0
