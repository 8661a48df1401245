"""Numbered posts, and the audit of what became of them.

The audit reads the topics with librdkafka, so it shares no client with the worker.
"""

import json
import re
import time
from array import array
from collections import Counter, defaultdict
from contextlib import suppress
from hashlib import sha256

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition

from misinfo_stream.cli.topics import default_group
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.topics import ensure_topics
from tests.system.stand_in import FLAG
from tests.system.workers import MARKER, wait_for

_CLIENT = {"log_level": 0, "reconnect.backoff.max.ms": 200, "retry.backoff.max.ms": 200}


def post(name, text=""):
    """A key and a value. The audit expects a dead letter for a name that starts with "bad"."""
    return name.encode(), json.dumps({"id": name, "text": f"{MARKER} {text}"}).encode()


def numbered(numbers):
    """One in ten is flagged, and one in a hundred is not JSON."""
    for number in numbers:
        if number % 100 == 57:
            yield f"bad-{number}".encode(), f"{{{MARKER}".encode()
        else:
            text = f"Post {number} is as long as most, and says as little. " * 4
            yield post(f"p-{number}", text + FLAG * (number % 10 == 3))


def producer(address, **options):
    limits = {"message.max.bytes": 50_000_000, "enable.idempotence": True}
    return Producer({"bootstrap.servers": address, **_CLIENT, **limits, **options})


def send(client, topic, records, partition=-1):
    errors = []

    def report(error, _):
        if error:
            errors.append(error)

    for count, (key, value) in enumerate(records, 1):
        client.produce(topic, value, key, partition, on_delivery=report)
        if count % 50_000 == 0:
            client.flush(120)
    assert (client.flush(120), errors[:1]) == (0, [])


class Audit:
    """Creates a test's topics, publishes to them, and holds the worker to its guarantee."""

    def __init__(self, address, topic, partitions=4, configs=None):
        self.address, self.topic = address, topic
        self.group = default_group(f"{topic}.flagged")
        self._outputs = [f"{topic}.{output}" for output in ("scored", "flagged", "dead")]
        ensure_topics(Connection(address), [topic], partitions, configs)
        ensure_topics(Connection(address), self._outputs)
        self._client = Consumer(
            {
                "bootstrap.servers": address,
                "group.id": self.group,  # only to read its offsets: it never joins or commits
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 10,
                "fetch.error.backoff.ms": 50,
                **_CLIENT,
            }
        )
        self._read_to = {}
        self._owed = {}  # (partition, offset) -> the output topics that must answer it
        self._answers = defaultdict(Counter)  # output topic -> (partition, offset) -> times
        self._truths = defaultdict(lambda: array("q"))  # partition -> offset -> what is due, hashed
        self.records = 0
        self.published = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.close()

    def publish(self, records, partition=-1, **options):
        """`records` may be a count of further numbered posts."""
        if isinstance(records, int):
            self.published += records
            records = numbered(range(self.published - records, self.published))
        send(producer(self.address, **options), self.topic, records, partition)

    def committed(self):
        offsets = _patiently(
            lambda: self._client.committed(self._partitions(self.topic), timeout=5)
        )
        return {p.partition: p.offset for p in offsets if p.offset >= 0}

    def ends(self, topic=None):
        return {p.partition: self._range(p)[1] for p in self._partitions(topic or self.topic)}

    def check(self):
        """Fails if an output is wrong, or a commit is ahead of one. True at any moment, if ever."""
        committed = self.committed()  # first: an output read later can only be in its favour
        claims = [self._take_answer(t, message) for t in self._outputs for message in self.read(t)]
        for message in self.read(self.topic):
            self._take_record(message)
        wrong = [place for place, *claim in claims if self._truth(*place) not in (0, *claim)]
        assert not wrong, f"{len(wrong)} outputs do not match their records, such as {wrong[0]}"
        self._owed = {
            place: topics
            for place, topics in self._owed.items()
            if not all(place in self._answers[topic] for topic in topics)
        }
        early = [(p, offset) for p, offset in self._owed if offset < committed.get(p, 0)]
        assert not early, f"{len(early)} offsets were committed with no output, such as {early[0]}"

    def finish(self, worker, timeout=60):
        """Waits until everything is committed, then fails unless each record has its outputs."""
        ends = {partition: end for partition, end in self.ends().items() if end}
        worker.wait_for(
            lambda: ends.items() <= self.committed().items(), f"commits {ends}", timeout
        )
        self.check()
        assert not self._owed, f"{len(self._owed)} records have no output"
        answered = self.answers("scored").keys() | self.answers("dead").keys()
        assert len(answered) == self.records, "there are outputs for records that need none"
        assert not self.answers("scored").keys() & self.answers("dead").keys()
        assert self.answers("flagged").keys() <= self.answers("scored").keys()

    def answers(self, output):
        return self._answers[f"{self.topic}.{output}"]

    @property
    def repeats(self):
        return sum(self.answers(o).total() - len(self.answers(o)) for o in ("scored", "dead"))

    def messages(self, output):
        """All that an output topic holds."""
        return list(self.read(f"{self.topic}.{output}", {}))

    def read(self, topic, read_to=None):
        """The messages that have arrived since the last call."""
        read_to = self._read_to if read_to is None else read_to
        ends = {}
        for place in self._partitions(topic):
            first, end = self._range(place)
            if end > max(first, read_to.get((topic, place.partition), 0)):
                ends[place.partition] = end
        starts = [TopicPartition(topic, p, read_to.get((topic, p), OFFSET_BEGINNING)) for p in ends]
        self._client.assign(starts)
        deadline = time.monotonic() + 120
        while any(p.offset < ends[p.partition] for p in self._client.position(starts)):
            assert time.monotonic() < deadline, f"could not read {topic} to its end"
            for message in self._client.consume(10_000, 0.02):
                if not message.error() and message.offset() < ends[message.partition()]:
                    yield message
        self._client.unassign()
        read_to |= {(topic, partition): end for partition, end in ends.items()}

    def _take_record(self, message):
        if (value := message.value()) is None:
            return
        scored, flagged, dead = self._outputs
        topics = (scored, flagged) if FLAG.encode() in value else (scored,)
        is_bad = (message.key() or b"").startswith(b"bad")
        self._owed[message.partition(), message.offset()] = (dead,) if is_bad else topics
        self.records += 1
        if is_bad:
            truth = _letter_hash(message.key(), sha256(value).hexdigest())
        else:
            truth = hash((message.key() or _id_without_key(message), FLAG.encode() in value))
        truths = self._truths[message.partition()]
        truths.extend([0] * (message.offset() - len(truths)) + [truth])

    def _truth(self, partition, offset):
        """0 where the audit saw no record. `finish` fails if such a place has an output."""
        truths = self._truths[partition]
        return truths[offset] if offset < len(truths) else 0

    def _take_answer(self, topic, message):
        """Its record's place, followed by the truths with which it agrees."""
        headers = dict(message.headers() or ())
        assert not any(MARKER.encode() in value for value in headers.values())
        if topic.endswith(".dead"):
            source = json.loads(headers["misinfo-source"])
            digest = headers.get("misinfo-sha256", b"").decode()
            claim = [_letter_hash(message.key(), digest or sha256(message.value()).hexdigest())]
        else:
            assert MARKER.encode() not in message.value()
            verdict = json.loads(message.value())
            assert verdict["id"].encode() == message.key()
            assert verdict.get("scores") or verdict.get("skipped"), "a verdict has no scores"
            assert verdict["flagged"] or topic.endswith(".scored"), "a flag is not flagged"
            source = verdict["source"]
            # A real model's id is a hash, and only the stand-in's flags can be foretold.
            is_real = any(re.fullmatch("[0-9a-f]{12}", name) for name in verdict["models"].values())
            flags = (True, False) if is_real else (verdict["flagged"],)
            claim = [hash((message.key(), flagged)) for flagged in flags]
        assert source["topic"] == self.topic
        place = source["partition"], source["offset"]
        self._answers[topic][place] += 1
        return place, *claim

    def _partitions(self, topic):
        def ask():
            return self._client.list_topics(topic, timeout=5).topics[topic].partitions

        return [TopicPartition(topic, number) for number in _patiently(ask)]

    def _range(self, place):
        return _patiently(lambda: self._client.get_watermark_offsets(place, timeout=5))


def _letter_hash(key, digest):
    return hash((key and key[:1024], digest))  # all of a key that an abridged letter keeps


def _id_without_key(message):
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(message.value())["id"]).encode()
    return f"{message.topic()}:{message.partition()}:{message.offset()}".encode()


def _patiently(ask):
    """Leaders and coordinators move while the audit runs."""

    def answer():
        with suppress(KafkaException):
            return ask()

    return wait_for(answer, "the cluster to answer the audit")
