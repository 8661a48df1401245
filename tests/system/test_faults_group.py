"""Workers and partitions come and go."""

import time
from contextlib import ExitStack

import pytest

from tests.system import cluster
from tests.system.audit import Audit, post
from tests.system.workers import Worker

SLOW = {"seconds_a_post": 0.002, "token_budget": 2000}


def test_workers_joining_and_leaving_under_load_lose_and_repeat_nothing(apache, topic):
    with Audit(apache.address, topic) as audit, ExitStack() as stack:
        audit.publish(30_000)
        workers = [stack.enter_context(Worker(apache.address, topic, **SLOW)) for _ in range(2)]
        for _ in range(2):
            workers.append(stack.enter_context(Worker(apache.address, topic, **SLOW)))
            workers[-1].wait_records(200)
            assert workers.pop(0).stop() == 0
            audit.check()
        assert len(audit.answers("scored")) < 29_000
        last = stack.enter_context(Worker(apache.address, topic)).wait_ready()
        assert [worker.stop() for worker in workers] == [0, 0]
        audit.finish(last)
        assert audit.repeats == 0


def test_a_rebalance_before_any_record_is_committed_skips_nothing(apache, topic):
    with Audit(apache.address, topic) as audit:
        audit.publish([post(f"p-{n}", "long " * 1000) for n in range(80)])  # a batch each
        with Worker(apache.address, topic, seconds_a_post=5) as first:
            first.wait_event("assigned")
            with Worker(apache.address, topic) as second:
                second.wait_ready()
                audit.check()
                first.kill()
                audit.finish(second)


def test_a_partition_added_later_is_read_from_its_start_even_under_latest(apache, topic):
    with (
        Audit(apache.address, topic, partitions=1) as audit,
        Worker(apache.address, topic, "--start", "latest") as worker,
    ):
        worker.wait_ready()
        cluster.add_partitions(apache.address, topic, 3)
        worker.wait_for(lambda: len(audit.ends()) == 3, "the new partitions")
        audit.publish(300)
        audit.finish(worker)
        assert worker.partitions == [0, 1, 2]


def test_a_spare_worker_is_ready_and_takes_over(apache, topic):
    with (
        Audit(apache.address, topic, partitions=1) as audit,
        Worker(apache.address, topic, "--stall-timeout", 1) as one,
        Worker(apache.address, topic, "--stall-timeout", 1) as two,
    ):
        one.wait_for(lambda: [] in (one.partitions, two.partitions), "a spare")
        spare, busy = (one, two) if one.partitions == [] else (two, one)
        time.sleep(5)  # past each of its timeouts
        assert spare.get("/readyz")[0] == 200
        assert busy.stop() == 0
        audit.publish(100)
        audit.finish(spare)


def test_a_batch_slower_than_the_session_timeout_costs_no_place_in_the_group(apache, topic):
    with Audit(apache.address, topic) as audit:
        audit.publish([post("slow")])
        with Worker(apache.address, topic, session_timeout=3, seconds_a_post=6) as worker:
            audit.finish(worker)
            assert (worker.metric("misinfo_assignments_total"), audit.repeats) == (1, 0)


@pytest.mark.soak
@pytest.mark.timeout(600)
def test_a_blocked_worker_and_a_spare_one_outlast_the_usual_poll_interval(apache, topic):
    with Audit(apache.address, topic, partitions=1) as audit, ExitStack() as stack:
        cluster.limit_messages(apache.address, f"{topic}.scored", 100)
        one, two = (
            stack.enter_context(Worker(apache.address, topic, session_timeout=None)) for _ in "12"
        )
        one.wait_for(lambda: {str(one.partitions), str(two.partitions)} == {"[]", "[0]"}, "a spare")
        spare, blocked = (one, two) if one.partitions == [] else (two, one)
        audit.publish(50_000)  # more than its queues hold, so it stops fetching
        joins = blocked.metric("misinfo_assignments_total")
        time.sleep(310)  # Kafka's clients give up their place after 300 s without a fetch
        assert blocked.metric("misinfo_assignments_total") == joins
        cluster.limit_messages(apache.address, f"{topic}.scored", cluster.DEFAULT_MESSAGE_LIMIT)
        audit.finish(blocked)
        assert (blocked.stop(), audit.repeats) == (0, 0)
        audit.publish(100)
        audit.finish(spare)


def test_a_group_that_refuses_the_worker_ends_it_with_the_cause(apache, topic):
    with Audit(apache.address, topic), Worker(apache.address, topic, session_timeout=1801) as w:
        assert w.wait_exit() == 1
        assert "InvalidSessionTimeout" in w.events("failed")[0]["message"]
