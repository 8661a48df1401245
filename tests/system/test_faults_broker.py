"""The broker goes away, refuses writes, or deletes what was not yet read."""

import time

import pytest
from kafka import TopicPartition

from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.topics import ensure_topics
from tests.system import cluster
from tests.system.audit import Audit
from tests.system.workers import Worker

SLOW = {"seconds_a_post": 0.001, "token_budget": 2000}


@pytest.mark.parametrize("seconds", [0, pytest.param(60, marks=pytest.mark.soak)])
def test_it_waits_visibly_for_a_broker_that_is_down_and_then_carries_on(new_apache, topic, seconds):
    with new_apache() as kafka, Audit(kafka.address, topic) as audit:
        audit.publish(4000)
        with Worker(kafka.address, topic, **SLOW) as worker:
            worker.wait_records(500)
            kafka.kill()
            worker.wait_not_ready("waiting for a broker")
            time.sleep(seconds)
            kafka.start()
            audit.check()
            audit.finish(worker)
            worker.wait_ready()
            assert len(worker.log.splitlines()) < 25
            kafka.kill()
            assert worker.stop() == 0  # nothing is uncommitted, so it needs no broker to stop


def test_a_broker_that_is_restarted_in_order_costs_no_post(new_apache, topic):
    with new_apache() as kafka, Audit(kafka.address, topic) as audit:
        audit.publish(4000)
        with Worker(kafka.address, topic, **SLOW) as worker:
            worker.wait_records(200)
            kafka.stop()
            assert "shut down completely" in kafka.nodes[0].log.read_text()
            kafka.start()
            audit.check()
            audit.publish(500)
            audit.finish(worker)
            worker.wait_ready()


@pytest.mark.soak
def test_each_leader_of_three_can_be_lost_in_turn(new_apache, topic):
    with (
        new_apache(nodes=3) as kafka,
        Audit(kafka.address, topic, partitions=6) as audit,
        Worker(kafka.address, topic, session_timeout=None, **SLOW) as worker,
    ):
        for node in kafka.nodes:
            done = worker.metric("misinfo_records_total")
            audit.publish(4000)
            worker.wait_records(done + 500)
            node.kill()
            audit.finish(worker)
            node.start()
            cluster.wait_in_sync(kafka.address)


def test_nothing_is_committed_while_an_output_topic_refuses_writes(apache, topic):
    with Audit(apache.address, topic) as audit:
        cluster.limit_messages(apache.address, f"{topic}.flagged", 100)
        with Worker(apache.address, topic) as worker:
            worker.wait_ready()
            audit.publish(20_000)
            worker.wait_not_ready(f"cannot write to {topic}.flagged (")
            audit.check()
            assert worker.metric("misinfo_refused_writes_total", topic=f"{topic}.flagged")
            assert worker.metric("misinfo_lag_records") > 19_000
            cluster.limit_messages(
                apache.address, f"{topic}.flagged", cluster.DEFAULT_MESSAGE_LIMIT
            )
            audit.finish(worker)
            assert (worker.metric("misinfo_assignments_total"), audit.repeats) == (1, 0)
            worker.wait_ready()


def test_a_letter_stays_whole_when_its_topic_refused_everything_for_a_while(apache, topic):
    dead, values = f"{topic}.dead", [b"{" * 3000, b"{"]
    with Audit(apache.address, topic, 1) as audit, Worker(apache.address, topic) as worker:
        cluster.limit_messages(apache.address, dead, 100)
        worker.wait_ready()
        audit.publish((b"bad", value) for value in values)
        worker.wait_for(lambda: worker.metric("misinfo_refused_writes_total") >= 6, "refusals")
        cluster.limit_messages(apache.address, dead, cluster.DEFAULT_MESSAGE_LIMIT)
        audit.finish(worker)
        letters = audit.messages("dead")
    assert [letter.value() for letter in letters] == values
    assert not any("misinfo-sha256" in dict(letter.headers()) for letter in letters)


def test_an_output_topic_that_is_deleted_is_waited_for(apache, topic):
    with Audit(apache.address, topic) as audit, Worker(apache.address, topic) as worker:
        worker.wait_ready()
        with cluster.admin(apache.address) as admin:
            admin.delete_topics([f"{topic}.dead"])
        audit.publish(1000)
        worker.wait_not_ready(f"{topic}.dead")
        ensure_topics(Connection(apache.address), [f"{topic}.dead"])
        audit.finish(worker)


def test_a_compacted_dead_topic_is_refused_at_the_start(apache, topic):
    compacted = {"cleanup.policy": "compact,delete"}
    ensure_topics(Connection(apache.address), [f"{topic}.dead"], configs=compacted)
    with Worker(apache.address, topic) as worker:
        assert worker.wait_exit() == 1
        [line] = worker.log.splitlines()
    assert f"{topic}.dead" in line and "cleanup.policy=delete" in line


def test_offsets_deleted_before_they_were_read_are_reported(apache, topic):
    with Audit(apache.address, topic, partitions=1) as audit:
        audit.publish(100)
        with Worker(apache.address, topic) as worker:
            audit.finish(worker)
            assert worker.stop() == 0
        audit.publish(100)
        with cluster.admin(apache.address) as admin:
            admin.delete_records({TopicPartition(topic, 0): 130})
        with Worker(apache.address, topic) as worker:
            audit.finish(worker)
            [report] = worker.events("offsets_deleted")
            assert report["level"] == "error"
            assert f"offsets 100 to 129 of {topic}[0]" in report["message"]
            assert worker.metric("misinfo_deleted_offsets_total") == 30
        assert audit.records == 170


def test_a_commit_past_the_end_of_the_log_is_reported_and_skips_nothing(apache, topic):
    with Audit(apache.address, topic, partitions=1) as audit:
        audit.publish(100)
        cluster.commit(apache.address, audit.group, topic, 5000)
        with Worker(apache.address, topic) as worker:
            audit.finish(worker)
            assert worker.events("offsets_reset")
