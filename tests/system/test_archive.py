import time
from datetime import UTC, datetime

import pytest
from kafka import TopicPartition

from misinfo_model.errors import InputError
from misinfo_stream.archive import selection
from misinfo_stream.archive.file import read_archive
from misinfo_stream.archive.selection import Selection
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.topics import ensure_topics
from tests.system.audit import producer
from tests.system.commands import stream

START = (int(time.time()) - 3600) * 1000


def at(second):
    return datetime.fromtimestamp(START / 1000 + second, UTC)


def fill(address, topic, seconds):
    """The record at each of those seconds goes to the next of four partitions."""
    ensure_topics(Connection(address), [topic], 4)
    client = producer(address)
    for number, second in enumerate(seconds):
        value, stamp = b"\xff%d" % second, START + 1000 * second
        headers = [("n", b"%d" % number)]
        client.produce(topic, value, b"k%d" % second, number % 4, timestamp=stamp, headers=headers)
    assert client.flush(30) == 0


def save(address, path, warnings=None, **chosen):
    warn = pytest.fail if warnings is None else warnings.append
    Selection(**chosen).save(Connection(address), path, True, warn, lambda *_: None)
    return list(read_archive(path))


def seconds(records):
    return [int(record.value[1:]) for record in records]


def test_a_topic_is_saved_exactly_and_in_order_of_time(broker, topic, tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "_TURN_BYTES", 8000)
    fill(broker.address, topic, range(200))

    records = save(broker.address, tmp_path / "a", topic=topic)
    assert [(*r[1:], r.source.timestamp, r.source.partition, r.source.offset) for r in records] == [
        (b"k%d" % n, b"\xff%d" % n, [("n", b"%d" % n)], START + 1000 * n, n % 4, n // 4)
        for n in range(200)
    ]


def test_a_range_of_time_holds_its_late_arrivals_too(broker, topic, tmp_path):
    fill(broker.address, topic, [*range(40), 12, 3])

    records = save(broker.address, tmp_path / "a", topic=topic, since=at(10), until=at(20))
    assert sorted(seconds(records)) == sorted([*range(10, 20), 12])


def test_a_range_of_offsets_says_what_is_already_deleted(apache, topic, tmp_path):
    fill(apache.address, topic, range(40))
    with clients.admin(Connection(apache.address)) as admin:
        admin.delete_records({TopicPartition(topic, 1): 3})

    warnings, chosen = [], {"partitions": [1, 2], "from_offset": 2, "to_offset": 4}
    records = save(apache.address, tmp_path / "a", warnings, topic=topic, **chosen)
    assert seconds(records) == [10, 13, 14]
    assert [warning.partition(";")[0] for warning in warnings] == [
        f"{topic}[1] now starts at offset 3"
    ]
    for wrong, message in (({"since": at(99)}, "no record"), ({"partitions": [4]}, "0 to 3")):
        with pytest.raises(InputError, match=message):
            save(apache.address, tmp_path / "b", topic=topic, **wrong)
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_the_command_needs_no_group_and_overwrites_only_when_told(secured, topic, tmp_path):
    ensure_topics(secured.owner, [topic])
    with clients.producer(secured.owner) as client:
        client.send(topic, None, b"tombstone").get()
    reader = secured.user_with(f"topic {topic} read")
    path = tmp_path / "week.archive.zst"
    path.write_text("precious")

    refused = stream("archive", path, "--topic", topic, **reader)
    assert (refused.returncode, path.read_text()) == (2, "precious")
    assert len(refused.stderr.strip().splitlines()) == 1
    done = stream("archive", path, "--topic", topic, "--since", "1h", "--overwrite", **reader)
    assert done.returncode == 0, done.stderr
    assert [(record.key, record.value) for record in read_archive(path)] == [(b"tombstone", None)]
