"""The input topic is deleted, and another is made under its name."""

import signal

import pytest

from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.topics import ensure_topics
from tests.system import cluster
from tests.system.audit import Audit, post
from tests.system.planted import planted
from tests.system.workers import Worker, wait_for

NEW = [post(f"new-{n}") for n in range(300)]  # more than any position in the old topic


@pytest.fixture
def audit(apache, topic):
    with Audit(apache.address, topic, partitions=1) as audit:
        audit.publish(100)
        yield audit


def replace_topic_behind(worker, audit):
    """Leaves the worker frozen, so that it never sees the topic missing or short."""
    worker.signal(signal.SIGSTOP)
    with cluster.admin(audit.address) as admin:
        admin.delete_topics([audit.topic])
        wait_for(lambda: audit.topic not in admin.list_topics(), "the deletion")
    ensure_topics(Connection(audit.address), [audit.topic], 1)
    audit.publish(NEW)


def assert_reads_the_new_topic(worker, audit):
    worker.wait_for(lambda: audit.committed() == {0: len(NEW)}, "a commit")
    assert worker.wait_event("offsets_reset")["level"] == "error"
    worker.wait_for(
        lambda: dict(NEW).keys() <= {message.key() for message in audit.messages("scored")},
        "a verdict for each new post",
    )


def test_a_running_worker_reads_the_new_topic_from_its_beginning(audit):
    with Worker(audit.address, audit.topic, session_timeout=30) as worker:
        audit.finish(worker)
        replace_topic_behind(worker, audit)
        worker.signal(signal.SIGCONT)
        assert_reads_the_new_topic(worker, audit)


def test_a_position_in_the_old_topic_is_not_resumed_in_the_new_one(audit):
    options = {"session_timeout": 30, **planted("commits only at the end")}
    with Worker(audit.address, audit.topic, **options) as worker:
        worker.wait_records(100)
        replace_topic_behind(worker, audit)
        worker.signal(signal.SIGTERM)
        worker.signal(signal.SIGCONT)
        assert worker.wait_exit() == 0
    assert audit.committed()[0] >= 100
    with Worker(audit.address, audit.topic) as worker:
        assert_reads_the_new_topic(worker, audit)


def test_an_offset_that_an_operator_sets_is_trusted(audit):
    cluster.commit(audit.address, audit.group, audit.topic, 90)
    with Worker(audit.address, audit.topic) as worker:
        worker.wait_for(lambda: audit.committed() == {0: 100}, "a commit")
    assert len(audit.messages("scored")) == 10
