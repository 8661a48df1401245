"""The worker is killed, frozen, or asked to stop."""

import random
import signal
import socket
import time
from contextlib import suppress

import pytest

from tests.system import stand_in
from tests.system.audit import Audit, post
from tests.system.planted import planted
from tests.system.workers import Worker

SLOW = {"seconds_a_post": 0.001, "token_budget": 2000}


@pytest.fixture
def audit(apache, topic):
    with Audit(apache.address, topic) as audit:
        yield audit


@pytest.mark.parametrize("fault", ["acknowledges early", "writes no flags"])
def test_the_audit_catches_a_careless_worker(audit, fault):
    audit.publish(2000)
    careless = {"module": "tests.system.careless", "env": {"FAULT": fault}}
    with Worker(audit.address, audit.topic, **careless, seconds_a_post=0.02) as worker:
        worker.wait_for(lambda: sum(audit.committed().values()) > 30, "a commit")
        worker.kill()
    with pytest.raises(AssertionError, match="committed with no output"):
        audit.check()


def test_kills_at_random_moments_lose_nothing(audit):
    moments = random.Random(7)
    audit.publish(6000)
    for _ in range(3):
        with Worker(audit.address, audit.topic, session_timeout=2, **SLOW) as worker:
            worker.wait_event("assigned")
            time.sleep(moments.uniform(0, 1.5))
            worker.kill()
        audit.check()
    assert 0 < len(audit.answers("scored")) < 5900
    with Worker(audit.address, audit.topic) as worker:
        audit.finish(worker)


def test_a_kill_during_the_very_first_batch_loses_nothing(audit):
    audit.publish(500)
    with Worker(audit.address, audit.topic, session_timeout=2, seconds_a_post=100) as worker:
        worker.wait_for(audit.committed, "a commit of where it starts")
        worker.kill()
    assert set(audit.committed().values()) == {0}
    with Worker(audit.address, audit.topic) as worker:
        audit.finish(worker)
    assert audit.repeats == 0


def test_a_worker_frozen_past_its_session_is_replaced_and_comes_back(audit):
    audit.publish(4000)
    with Worker(audit.address, audit.topic, **SLOW) as frozen:
        frozen.wait_records(500)
        frozen.signal(signal.SIGSTOP)
        with Worker(audit.address, audit.topic) as other:
            audit.finish(other)
            frozen.signal(signal.SIGCONT)
            other.wait_for(lambda: len(other.partitions) == 2, "the frozen one to rejoin")
            audit.publish(500)
            audit.finish(frozen)


def test_a_freeze_longer_than_the_stall_timeout_is_not_blamed_on_the_model(audit):
    audit.publish(1500)
    options = {"session_timeout": None, **SLOW}
    with Worker(audit.address, audit.topic, "--stall-timeout", 2, **options) as worker:
        worker.wait_records(100)
        worker.signal(signal.SIGSTOP)
        time.sleep(2.5)  # it would exit after a freeze of 14 s
        worker.signal(signal.SIGCONT)
        audit.finish(worker)


def test_sigterm_tries_its_last_commit_again(audit):
    audit.publish(100)
    with Worker(audit.address, audit.topic, **planted("only commit fails once")) as worker:
        worker.wait_records(100)
        assert worker.stop() == 0
        assert worker.events("kafka_error")
    assert sum(audit.committed().values()) == 100


def test_sigterm_exits_1_when_the_group_refuses_its_last_commit(audit):
    audit.publish(100)
    options = {"session_timeout": 2, **planted("commits only at the end")}
    with Worker(audit.address, audit.topic, **options) as frozen:
        frozen.wait_records(100)
        frozen.signal(signal.SIGSTOP)
        with Worker(audit.address, audit.topic) as other:
            other.wait_event("assigned")
            frozen.signal(signal.SIGTERM)
            frozen.signal(signal.SIGCONT)
            assert frozen.wait_exit() == 1
        assert "without the last commit" in frozen.events("failed")[0]["message"]


def test_sigterm_with_a_slow_model_and_a_deep_backlog_exits_0_and_repeats_nothing(audit):
    audit.publish(30_000)  # 25 minutes of this model's work
    with Worker(audit.address, audit.topic, seconds_a_post=0.05) as worker:
        worker.wait_records(20)
        assert worker.stop() == 0
    audit.check()
    done = len(audit.answers("scored")) + len(audit.answers("dead"))
    assert sum(audit.committed().values()) == done < 200  # in the middle of the first chunk
    with Worker(audit.address, audit.topic) as worker:
        audit.finish(worker)
    assert audit.repeats == 0


def test_sigterm_keeps_its_deadline_when_the_engine_never_returns(audit):
    audit.publish([post("p", stand_in.HANGS)])
    with Worker(audit.address, audit.topic, "--shutdown-timeout", 1) as worker:
        worker.wait_for(audit.committed, "a commit of where it starts")
        assert worker.stop() == 1
        assert "within 1 s" in worker.events("failed")[0]["message"]
    audit.check()


def test_while_it_loads_it_is_alive_but_not_ready_and_takes_signals(audit):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with Worker(audit.address, audit.topic, "--metrics-port", port, seconds_to_load=600) as worker:

        def status(path):
            with suppress(OSError):
                return worker.get(path, port)[0]

        worker.wait_for(lambda: status("/healthz") == 200, "liveness")
        assert status("/readyz") == 503
        worker.signal(signal.SIGHUP)
        assert worker.stop() == 0
