"""A recording published at its own pace, and what a running worker makes of it."""

import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from kafka import KafkaConsumer, KafkaProducer

from misinfo_model.errors import InputError, MisinfoError
from misinfo_model.judgement import Task
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.read import retained_offsets
from misinfo_stream.kafka.topics import Presence, describe_topics, ensure_topics
from misinfo_stream.pipeline.decode import decode
from misinfo_stream.pipeline.record import DeadLetter
from misinfo_stream.replay.flights import Flights
from misinfo_stream.replay.recording import Contents, Recording
from misinfo_stream.replay.results import Result

MAX_IN_FLIGHT = 50_000  # records; past it, publishing waits for the worker
_LISTEN_EVERY = 0.005  # seconds
# The broker decides what is too large, and an idempotent producer would end at its first refusal.
_PRODUCER = {"max_request_size": 1 << 30, "enable_idempotence": False, "acks": "all"}


@dataclass(frozen=True, kw_only=True)
class Target:
    """`speed` multiplies the recorded pace, and may be infinite. `timeout` is in seconds."""

    connection: Connection
    topic: str
    scored_topic: str
    dead_topic: str
    speed: float
    timeout: float

    def __post_init__(self) -> None:
        if len({self.topic, self.scored_topic, self.dead_topic}) < 3:
            raise InputError("--topic, --scored-topic and --dead-topic must be three topics")

    @property
    def worker_options(self) -> str:
        outputs = f"--scored-topic {self.scored_topic} --dead-topic {self.dead_topic}"
        return f"--topic {self.topic} {outputs}"

    def seconds_for(self, contents: Contents) -> float:
        return ((contents.latest_time or 0) - (contents.first_time or 0)) / self.speed


@dataclass
class Figures:
    """Times are in seconds."""

    published: int = 0
    duration: float = 0.0
    most_behind: float = 0.0
    worker_flags: int = 0
    latencies: array[float] = field(default_factory=lambda: array("f"))

    def facts(self) -> dict[str, int | float | str]:
        facts: dict[str, int | float | str] = {
            "records published": self.published,
            "records a second": round(self.published / self.duration, 1),
            "most behind the pace, s": round(self.most_behind, 2),
            "posts that the worker flagged": self.worker_flags,
        }
        if self.latencies:
            quantiles = np.quantile(self.latencies, [0.5, 0.95, 0.99, 1])
            for name, seconds in zip(("p50", "p95", "p99", "max"), quantiles, strict=True):
                facts[f"latency {name}, ms"] = round(1000 * float(seconds), 1)
        return facts


class LiveReplay:
    """It joins no consumer group. The worker must serve `tasks`, and read the same layout."""

    def __init__(
        self, target: Target, tasks: Sequence[Task], advance: Callable[[int], None]
    ) -> None:
        self.figures = Figures()
        self._target, self._tasks, self._advance = target, tasks, advance
        self._flights = Flights(target.topic)
        self._answered_at = self._listened_at = 0.0

    def results(self, recording: Recording, contents: Contents) -> Iterator[Result]:
        """One for each post, in the recording's order."""
        target = self._target
        self._check_topics()
        with (
            clients.consumer(target.connection, fetch_max_wait_ms=10) as consumer,
            clients.producer(target.connection, **_PRODUCER) as producer,
        ):
            ends = {
                partition: held.stop
                for topic in (target.scored_topic, target.dead_topic)
                for partition, held in retained_offsets(consumer, topic).items()
            }
            consumer.assign(list(ends))
            for partition, end in ends.items():
                consumer.seek(partition, end)
            producer.partitions_for(target.topic)  # or the first record's latency would hold this
            started = time.monotonic()
            yield from self._publish(recording, contents, producer, consumer)
            while self._flights:
                yield from self._listen(consumer, _LISTEN_EVERY)
            self.figures.duration = time.monotonic() - started

    def _check_topics(self) -> None:
        target = self._target
        with clients.admin(target.connection) as admin:
            states = describe_topics(admin, [target.scored_topic, target.dead_topic])
        for name, state in states.items():
            if state.presence is Presence.MISSING:
                raise MisinfoError(
                    f"the topic {name} does not exist, so no worker writes to it; start "
                    f"`misinfo-stream run {target.worker_options}` first"
                )
        ensure_topics(target.connection, [target.topic])

    def _publish(
        self,
        recording: Recording,
        contents: Contents,
        producer: KafkaProducer,
        consumer: KafkaConsumer,
    ) -> Iterator[Result]:
        target, figures = self._target, self.figures
        started = due = time.monotonic()
        is_paced = target.seconds_for(contents) > 0
        for record, headers in recording.with_headers():
            if record.value is None and record.key is None:  # such as a line that is not UTF-8
                self._advance(1)
                continue
            outcome = decode(record, recording.layout)
            if made := recording.time(record, outcome.posts[0] if outcome.posts else None):
                due = max(due, started + (made - (contents.first_time or made)) / target.speed)
            while (wait := due - time.monotonic()) > 0 or len(self._flights) >= MAX_IN_FLIGHT:
                yield from self._listen(consumer, min(wait, 0.1) if wait > 0 else _LISTEN_EVERY)
            now = time.monotonic()
            filled = [(name, value or b"") for name, value in headers]  # the client takes no null
            # It gets a new timestamp: an old one would spoil the worker's latency and retention.
            delivery = producer.send(target.topic, record.value, record.key, filled)
            self._flights.add(outcome, delivery, now)
            figures.published += 1
            figures.most_behind = max(figures.most_behind, (now - due) * is_paced)
            if now - self._listened_at > _LISTEN_EVERY:
                yield from self._listen(consumer, 0)

    def _listen(self, consumer: KafkaConsumer, seconds: float) -> Iterator[Result]:
        target, flights = self._target, self._flights
        fetched = consumer.poll(1000 * seconds, max_records=MAX_IN_FLIGHT)
        now = time.monotonic()
        for partition, messages in fetched.items():
            is_dead = partition.topic == target.dead_topic
            for message in messages:
                if flights.take_letter(message) if is_dead else flights.take_verdict(message, now):
                    self._answered_at = now
        for flight in flights.landed():
            if flight.latency is not None:
                self.figures.latencies.append(flight.latency)
            yield from (self._counted(result) for result in flight.results if result)
            self._advance(1)
        if flights and now - max(self._answered_at, flights.oldest.sent) > target.timeout:
            if not flights.await_broker(sent_before=now - target.timeout):
                raise MisinfoError(
                    f"{flights.unanswered:,} of {self.figures.published:,} records have no answer, "
                    f"and none has come for {target.timeout:g} s; check that a worker runs with "
                    f"{target.worker_options} and this layout, or raise --timeout"
                )
            self._answered_at = time.monotonic()  # that wait was not the worker's
        self._listened_at = time.monotonic()

    def _counted(self, result: Result) -> Result:
        if isinstance(result, DeadLetter):
            return result
        for task in self._tasks:
            if result.models.get(task.name) != task.model_id:
                raise InputError(
                    f"the worker serves {result.models!a}, not {task.model_id} for {task.name}; "
                    "give --model the folders that it serves"
                )
        self.figures.worker_flags += result.flagged
        return result
