"""Posts for a worker under test, and what an outsider sees of its verdicts."""

import signal
import time
from contextlib import contextmanager
from itertools import cycle, islice
from typing import NamedTuple

import msgspec
import numpy as np
import psutil
from confluent_kafka import Consumer, TopicPartition

from misinfo_stream.brokers.apache import ApacheKafka
from misinfo_stream.brokers.embedded import EmbeddedBroker
from misinfo_stream.brokers.java import KafkaNotInstalled, java_command
from tests.system.audit import Audit, producer
from tests.system.workers import Worker, wait_for

EMBEDDED_BYTES = 4_500_000  # unread at a time; it keeps 5 MB of a partition, and one may lag
EMBEDDED_LINGER = 4  # ms; a fetch gets only one of the producer's batches from each partition
LOOK_INTERVAL = 0.05  # seconds, at least; often enough to keep the embedded broker supplied
MOST_LOOKS = 60  # at Apache Kafka; each costs it requests, on the cores under test
SHORTEST_PILOT = 0.7  # seconds; a first backlog, which sizes the timed one
FEWEST_LOOKS = 6
PATIENCE = 120  # seconds without a verdict


class Throughput(NamedTuple):
    rate: float  # posts/s
    cpu: float  # µs a post, in all the workers' threads


class Latency(NamedTuple):
    median: float  # ms
    p99: float

    def __str__(self):
        return f"{self.median:,.0f} ms, {self.p99:,.0f} ms"


def some_broker(embedded):
    """Apache Kafka, unless it is not wanted or cannot be had."""
    try:
        if not embedded and java_command():
            return ApacheKafka()
    except KafkaNotInstalled:
        pass
    return EmbeddedBroker()


def name_of(broker):
    embedded = isinstance(broker, EmbeddedBroker)
    return "the embedded broker, with a paced producer" if embedded else "Apache Kafka"


def worker_on(broker, topic, folder, *options, **more):
    """Its session outlasts the freeze in which a backlog is built."""
    # The embedded broker's backlogs are small, and each of its rebalances takes a whole session.
    session = 6 if isinstance(broker, EmbeddedBroker) else 60
    if isinstance(broker, EmbeddedBroker):
        more.setdefault("module", "bench.slow_leader")
    options = ("--repeat-cache", 0, "--allow-example", *options)
    more |= {"model": folder.resolve(), "session_timeout": session, "echo": False}
    return Worker(broker.address, topic, *options, **more)


class Traffic(Audit):
    """One topic. Its posts are `texts`, over and over, and each must get a verdict."""

    def __init__(self, broker, topic, texts):
        super().__init__(broker.address, topic)
        bodies = [msgspec.json.encode(text) for text in texts]
        self._bodies = cycle(bodies)
        self._window, linger = 2**62, 1
        self._is_paced = isinstance(broker, EmbeddedBroker)
        if self._is_paced:
            self._window = EMBEDDED_BYTES * len(bodies) // sum(len(body) + 50 for body in bodies)
            linger = EMBEDDED_LINGER
        # Idempotence would allow only five requests in flight.
        settings = {"linger.ms": linger, "enable.idempotence": False}
        self._producer = producer(broker.address, **settings)

    def judged(self):
        return sum(self.ends(f"{self.topic}.scored").values())

    def warm_up(self):
        self._send(16)
        wait_for(lambda: self.judged() >= self.published, "the first verdicts", PATIENCE)

    def throughput(self, pids, seconds):
        """Over a backlog that lasts about that long, from its first verdict to its last."""
        processes, posts = list(map(psutil.Process, pids)), 32
        while (pilot := np.ptp(self._backlog(processes, posts)[:, 1])) < SHORTEST_PILOT:
            posts *= 4
        posts = int(posts * seconds / pilot)
        interval = max(LOOK_INTERVAL, 0 if self._is_paced else seconds / MOST_LOOKS)
        while len(looks := self._backlog(processes, posts, interval)) < FEWEST_LOOKS:
            posts *= 2
        # The last look comes some time after the last verdict.
        done, spent, cpu = looks[-2] - looks[1]
        return Throughput(done / spent, 1e6 * cpu / done)

    def _backlog(self, processes, posts, interval=LOOK_INTERVAL):
        """Verdicts, time and CPU time: at the start, and at each look that finds more verdicts."""
        before, end = self.published, self.published + posts
        with _frozen(processes):
            self._send(min(posts, self._window))
        looks = [(before, time.perf_counter(), 0)]
        while looks[-1][0] < end:
            time.sleep(interval)
            cpu = sum(sum(process.cpu_times()[:2]) for process in processes)
            look = self.judged(), time.perf_counter(), cpu
            if look[0] > looks[-1][0]:
                looks.append(look)
            assert look[1] - looks[-1][1] < PATIENCE, "the verdicts have stopped"
            self._send(min(end, look[0] + self._window) - self.published)
        return np.array(looks)

    def latency(self, rate, seconds):
        """From a record's timestamp until a consumer has its verdict, at random arrivals.

        The timestamp is when a post was due, so a producer that falls behind hides nothing.
        """
        gaps = np.random.default_rng(0).exponential(1 / rate, max(2, int(rate * seconds)))
        first, waits = self.published, []
        with self._reader() as reader:
            due = time.time() + gaps.cumsum()
            stamps, heard = (1000 * due).astype(np.int64).tolist(), due[-1]
            while len(waits) < len(due):
                ready = int(np.searchsorted(due, time.time()))
                for stamp in stamps[self.published - first : ready]:
                    self._produce(next(self._bodies), timestamp=stamp)
                messages, now = reader.consume(10_000, 0.001), time.time()
                waits += [now - due[int(message.key()) - first] for message in messages]
                heard = max(heard, now) if messages else heard
                assert now - heard < PATIENCE, "the verdicts have stopped"
        return Latency(*(1000 * np.percentile(waits, [50, 99])))

    @contextmanager
    def _reader(self):
        scored = f"{self.topic}.scored"
        options = {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 2}
        with Consumer({"bootstrap.servers": self.address, "log_level": 0, **options}) as reader:
            reader.assign([TopicPartition(scored, *end) for end in self.ends(scored).items()])
            reader.poll(0.5)  # connects
            yield reader

    def _send(self, count):
        for body in islice(self._bodies, count):
            self._produce(body)
            if self.published % 50_000 == 0:
                self._producer.flush()
        self._producer.flush()

    def _produce(self, body, timestamp=0):
        key = b"%d" % self.published
        value = b'{"id":"%b","text":%b}' % (key, body)
        self._producer.produce(self.topic, value, key, timestamp=timestamp)
        self.published += 1
        if self.published % 1000 == 0:
            self._producer.poll(0)


@contextmanager
def _frozen(processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)
