import json

import pytest
from kafka import TopicPartition
from kafka.admin import ConfigResource

from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.publish import publish
from misinfo_stream.kafka.read import read_topic
from misinfo_stream.kafka.topics import ensure_topics
from misinfo_stream.pipeline import dead_letters
from misinfo_stream.pipeline.record import DeadLetter, KafkaSource, Message, Record
from tests.system.commands import on_stand_in, topic_options
from tests.system.secured import secrets_in
from tests.system.stand_in import BREAKS_THE_ENGINE, FLAG
from tests.system.workers import MARKER, Worker, wait_for


def body(text, **fields):
    """A record that is dead until --text-field names where its text is."""
    return json.dumps({"body": f"{MARKER} {text}", **fields}).encode()


def letter(topic, offset, value):
    record = Record(value, b"p-%d" % offset, KafkaSource(topic, 0, offset, 1000))
    return dead_letters.message(record, DeadLetter("no_text", "it has no text"))


class Topics:
    def __init__(self, connection, topic, folder, **variables):
        self.connection, self.topic, self.folder = connection, topic, folder
        self.variables = variables or {"MISINFO_BROKERS": connection.brokers}
        ensure_topics(connection, [f"{topic}.dead", f"{topic}.scored"], partitions=1)

    def bury(self, *letters):
        with clients.producer(self.connection) as producer:
            for each in letters:
                producer.send(f"{self.topic}.dead", each.value, each.key, each.headers).get()

    def redrive(self, *options):
        options = (*topic_options(self.topic), *options)
        result = on_stand_in(self.folder, "redrive", *options, **self.variables)
        said = result.stdout + result.stderr
        assert MARKER not in said and "Traceback" not in said and not secrets_in(said)
        return result

    def read(self, suffix):
        return list(read_topic(self.connection, self.topic + suffix))

    def scored(self):
        return sorted(record.key.decode() for record in self.read(".scored"))


@pytest.fixture
def topics(apache, topic, tmp_path):
    return Topics(Connection(apache.address), topic, tmp_path)


def test_a_workers_dead_letters_are_scored_under_their_own_ids_and_sources(broker, topic, tmp_path):
    topics = Topics(Connection(broker.address), topic, tmp_path)
    ensure_topics(topics.connection, [topic])
    records = [(b"key", body("", id="own")), (b"by-key", body(FLAG)), (None, body(""))]
    publish(topics.connection, topic, records)
    with Worker(broker.address, topic) as worker:
        worker.wait_records(3)
    posts = topics.read("")

    result = topics.redrive("--text-field", "body")

    assert result.returncode == 0, result.stderr
    assert "Scored 3 (1 flagged)" in result.stdout
    names = {b"key": "own", b"by-key": "by-key"}
    assert {
        v["id"]: v["source"] for v in (json.loads(r.value) for r in topics.read(".scored"))
    } == {
        names.get(post.key, f"{topic}:{post.partition}:{post.offset}"): {
            field: getattr(post, field) for field in ("topic", "partition", "offset", "timestamp")
        }
        for post in posts
    }
    assert [record.key for record in topics.read(".flagged")] == [b"by-key"]
    assert (len(topics.read("")), len(topics.read(".dead"))) == (3, 3)
    assert "Letters tried: 0." in topics.redrive("--text-field", "body").stdout


def test_later_runs_try_only_new_letters_and_those_still_dead(topics, topic):
    values = [body(""), b'{"other": "text"}', body(""), b"not JSON"]
    topics.bury(*(letter(topic, offset, value) for offset, value in enumerate(values)))

    first = topics.redrive("--text-field", "body")
    assert (first.returncode, topics.scored()) == (3, ["p-0", "p-2"])
    assert f"{topic}.dead:0:1: " in first.stderr and f"{topic}.dead:0:3: " in first.stderr

    topics.bury(letter(topic, 4, b'{"other": "text"}'))
    second = topics.redrive("--text-field", "other")
    assert "Letters tried: 3. Scored 2" in second.stdout
    assert topics.scored() == ["p-0", "p-1", "p-2", "p-4"]
    assert len(topics.read(".dead")) == 5


def test_letters_that_hold_no_whole_record_of_this_topic_are_named_and_left(topics, topic):
    bare = Message(None, body(""))
    topics.bury(
        dead_letters.abridge(letter(topic, 0, body("x" * 2000))), bare, letter("other", 0, body(""))
    )
    result = topics.redrive("--text-field", "body")
    assert (result.returncode, topics.scored()) == (3, [])
    for reason in ("only the start", "no valid misinfo-source", "'other'; give that as --topic"):
        assert reason in result.stderr


def test_a_letter_is_not_passed_until_its_verdict_is_confirmed(topics, topic):
    def limit(size):
        resource = ConfigResource("TOPIC", f"{topic}.scored", {"max.message.bytes": size})
        with clients.admin(topics.connection) as admin:
            admin.alter_configs([resource])
            wait_for(lambda: f"'{size}'" in str(admin.describe_configs([resource])), "the limit")

    topics.bury(letter(topic, 0, body("")))
    limit("71")
    assert topics.redrive("--text-field", "body").returncode == 1
    limit("100000")
    assert topics.redrive("--text-field", "body").returncode == 0
    assert topics.scored() == ["p-0"]


def test_a_broken_engine_fails_the_run_and_passes_no_letter(topics, topic):
    topics.bury(letter(topic, 0, body(BREAKS_THE_ENGINE)))
    assert topics.redrive("--text-field", "body").returncode == 1
    assert "Letters tried: 1." in topics.redrive().stdout


def test_letters_that_retention_removed_while_dead_are_reported_once(topics, topic):
    topics.bury(*(letter(topic, offset, body("")) for offset in range(3)))
    assert topics.redrive().returncode == 3
    with clients.admin(topics.connection) as admin:
        admin.delete_records({TopicPartition(f"{topic}.dead", 0): 2})
    assert "Retention removed 2 offsets" in topics.redrive("--text-field", "body").stderr
    assert topics.redrive("--text-field", "body").stderr == ""
    assert topics.scored() == ["p-2"]


@pytest.mark.parametrize("output", ["--scored-topic", "--flagged-topic"])
def test_the_posts_topic_is_refused_as_an_output(topics, topic, output):
    result = topics.redrive(output, topic)
    assert result.returncode == 2
    assert "two purposes" in result.stderr


def test_it_needs_no_permission_on_the_posts_topic_or_the_workers_group(secured, topic, tmp_path):
    ensure_topics(secured.owner, [f"{topic}.flagged"])
    grants = [
        f"topic {topic}.dead read",
        f"topic {topic}.flagged write",
        f"topic {topic}.scored write",
    ]
    topics = Topics(secured.owner, topic, tmp_path, **secured.user_with(*grants))
    topics.bury(letter(topic, 0, body("")))
    refused = topics.redrive("--text-field", "body")
    assert (refused.returncode, topics.scored()) == (1, [])
    assert f"misinfo-{topic}.flagged.redrive" in refused.stderr

    topics.variables = secured.user_with(*grants, f"group misinfo-{topic}.flagged.redrive read")
    assert topics.redrive("--text-field", "body").returncode == 0
    assert topics.scored() == ["p-0"]
