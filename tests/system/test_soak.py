"""A million posts and a hundred faults, on three brokers and under default timeouts.

`pytest -m soak -s tests/system/test_soak.py` prints the figures of docs/guarantee.md.
"""

import itertools
import random
import signal
import statistics
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.system import cluster, stand_in
from tests.system.audit import Audit, numbered, post, producer, send
from tests.system.workers import Worker, wait_for

POSTS = 1_000_000
POSTS_A_SECOND = 1400
TAKEOVER = 20  # seconds


class Soak:
    """Two workers under load. Each fault is a method, which returns once its cause is over."""

    def __init__(self, kafka, audit, stack):
        self.kafka, self.audit, self._stack = kafka, audit, stack
        self.random = random.Random(2027)
        self._serial = itertools.count()
        self.workers = []
        self.repair()

    def repair(self):
        self.kafka.start()
        cluster.wait_in_sync(self.kafka.address)
        # Now, and not in a timed takeover: a group's new coordinator starts each session anew.
        cluster.restore_leaders(self.kafka.address)
        while len(self.workers) < 2:
            self.worker_joins()
        for worker in self.workers:
            worker.wait_ready()

    def await_recovery(self):
        """Until every partition is committed past what it holds now."""
        ends = self.audit.ends()

        def caught_up():
            assert all(worker.process.poll() is None for worker in self.workers), "a worker exited"
            committed = self.audit.committed()
            return all(committed.get(partition, 0) >= end for partition, end in ends.items())

        wait_for(caught_up, "recovery", 180)

    def _victim(self):
        return self.workers.pop(self.random.randrange(len(self.workers)))

    def worker_joins(self):
        worker = Worker(
            self.audit.address, self.audit.topic, session_timeout=None, seconds_a_post=0.0002
        )
        self.workers.append(self._stack.enter_context(worker).wait_ready())

    def worker_killed(self):
        self._victim().kill()

    def worker_stopped(self):
        assert self._victim().stop() == 0

    def worker_joins_and_leaves(self):
        self.worker_joins()
        self.worker_stopped()

    def worker_frozen_past_its_session(self):
        frozen = self._victim()
        frozen.signal(signal.SIGSTOP)
        partitions = len(self.audit.ends())
        wait_for(lambda: len(self.workers[0].partitions) == partitions, "a takeover")
        frozen.signal(signal.SIGCONT)
        self.workers.append(frozen)

    def engine_breaks(self):
        victim = self._victim()
        victim.behave(broken=True)
        victim.signal(signal.SIGHUP)
        assert victim.wait_exit() == 1

    def poison_post(self):
        self.audit.publish([post(f"bad-poison-{next(self._serial)}", stand_in.SCORES_NAN)])

    def partition_added(self):
        total = len(self.audit.ends()) + 1
        cluster.add_partitions(self.audit.address, self.audit.topic, total)
        wait_for(lambda: len(self.audit.ends()) == total, "the partition")
        self.audit.publish([post(f"first-{total}")], total - 1)

    def output_refused_for_3_s(self):
        scored = f"{self.audit.topic}.scored"
        cluster.limit_messages(self.audit.address, scored, 100)
        time.sleep(3)
        cluster.limit_messages(self.audit.address, scored, cluster.DEFAULT_MESSAGE_LIMIT)

    def one_broker_killed(self):
        self.random.choice(self.kafka.nodes).kill()

    def all_brokers_killed_and_started(self):
        self.kafka.kill()
        self.kafka.start()


FAULTS = {
    Soak.worker_killed: 20,
    Soak.worker_stopped: 15,
    Soak.worker_joins_and_leaves: 15,
    Soak.worker_frozen_past_its_session: 8,
    Soak.engine_breaks: 12,
    Soak.poison_post: 8,
    Soak.partition_added: 4,
    Soak.output_refused_for_3_s: 8,
    Soak.one_broker_killed: 8,
    Soak.all_brokers_killed_and_started: 2,
}


def keep_publishing(audit, enough):
    """At a steady pace while there are faults, and then at once whatever is missing."""
    client = producer(audit.address, **{"topic.metadata.refresh.interval.ms": 2000})
    step, started, sent = POSTS_A_SECOND // 20, time.monotonic(), 0
    while not enough.wait(started + sent / POSTS_A_SECOND - time.monotonic()):
        send(client, audit.topic, numbered(range(sent, sent + step)))
        sent += step
    send(client, audit.topic, numbered(range(sent, POSTS)))


@pytest.mark.soak
@pytest.mark.timeout(3600)
def test_a_million_posts_survive_a_hundred_faults(new_apache, topic):
    seconds, repeats, enough = defaultdict(list), defaultdict(int), threading.Event()
    with ExitStack() as stack:
        kafka = stack.enter_context(new_apache(nodes=3))
        audit = stack.enter_context(Audit(kafka.address, topic, partitions=6))
        soak = Soak(kafka, audit, stack)
        publishing = stack.enter_context(ThreadPoolExecutor()).submit(
            keep_publishing, audit, enough
        )
        stack.callback(enough.set)
        schedule = [fault for fault, times in FAULTS.items() for _ in range(times)]
        soak.random.shuffle(schedule)
        for fault in schedule:
            time.sleep(soak.random.random())
            started, repeats_before = time.monotonic(), audit.repeats
            fault(soak)
            soak.await_recovery()
            seconds[fault].append(time.monotonic() - started)
            soak.repair()
            audit.check()
            repeats[fault] += audit.repeats - repeats_before
            print(f"{fault.__name__}: {seconds[fault][-1]:.1f} s")
        enough.set()
        publishing.result()
        audit.finish(soak.workers[0], timeout=600)

    print(f"\n{audit.records:,} records, {len(schedule)} faults, {audit.repeats:,} repeats\n")
    print("| fault | times | median recovery | longest | repeats |\n|---|---|---|---|---|")
    for fault, times in FAULTS.items():
        name, taken = fault.__name__.replace("_", " "), seconds[fault]
        recovery = f"{statistics.median(taken):.1f} s | {max(taken):.1f} s"
        print(f"| {name} | {times} | {recovery} | {repeats[fault]:,} |")
    assert audit.records >= POSTS
    assert max(seconds[Soak.worker_killed]) < TAKEOVER
