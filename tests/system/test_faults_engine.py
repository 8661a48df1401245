"""The model fails on one post, or on all of them, or is replaced."""

import json
import shutil
import signal

import pytest

from tests.system import stand_in
from tests.system.audit import Audit, post
from tests.system.planted import planted
from tests.system.workers import Worker


@pytest.fixture
def audit(apache, topic):
    with Audit(apache.address, topic) as audit:
        yield audit


def test_poison_posts_and_no_others_are_dead_lettered(audit):
    for fault in (stand_in.FAILS_TO_PREPARE, stand_in.FAILS_TO_RUN, stand_in.SCORES_NAN):
        audit.publish(300)
        audit.publish([post(f"bad {fault}", fault)])
    with Worker(audit.address, audit.topic, memory=2000) as worker:  # full batches fail too
        audit.finish(worker)
        assert worker.metric("misinfo_dead_letters_total", kind="poison") == 3


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (stand_in.BREAKS_THE_ENGINE, "RuntimeError: the device is lost"),
        (stand_in.EXHAUSTS_MEMORY, "MemoryError: out of memory"),
        (stand_in.HANGS, "the engine stage has been on one batch for over 1 s"),
        pytest.param(stand_in.HANGS_WITH_THE_GIL, "Timeout (", marks=pytest.mark.soak),
    ],
)
def test_a_broken_engine_ends_the_worker_with_the_cause_and_kills_no_post(audit, fault, cause):
    audit.publish([*(post(f"p-{n}") for n in range(500)), post("p", fault), post("after")], 0)
    with Worker(audit.address, audit.topic, "--stall-timeout", 1) as worker:
        assert worker.wait_exit() == 1
        assert cause in worker.log
    audit.check()
    assert not audit.answers("dead")
    assert audit.committed().get(0, 0) <= 500


def models_in(audit):
    verdicts = [json.loads(message.value()) for message in audit.messages("scored")]
    return {verdict["models"]["misinformation"] for verdict in verdicts}


def test_sighup_swaps_the_model_under_load_and_a_bad_folder_leaves_the_old_one(audit):
    with Worker(audit.address, audit.topic, model_id="old", seconds_a_post=0.01) as worker:
        audit.publish(5000)
        worker.wait_records(1)
        (worker.folder / "behaviour.json").write_text("damaged")
        worker.signal(signal.SIGHUP)
        assert "is damaged" in worker.wait_event("reload_failed")["message"]
        assert worker.metric("misinfo_reload_failed") == 1
        assert worker.metric("misinfo_model_info", model="old") == 1
        assert worker.get("/readyz")[0] == 200

        worker.behave(model_id="new")
        worker.signal(signal.SIGHUP)
        audit.finish(worker)
        assert models_in(audit) == {"old", "new"}
        assert worker.metric("misinfo_reload_failed") == 0
        assert worker.metric("misinfo_model_info") == worker.metric(
            "misinfo_model_info", model="new"
        )
        assert (worker.metric("misinfo_assignments_total"), audit.repeats) == (1, 0)


def test_a_first_load_that_hangs_ends_the_worker(audit):
    options = planted("loads have a second")
    with Worker(audit.address, audit.topic, seconds_to_load=600, **options) as worker:
        assert worker.process.wait(60) == 1
        assert "took over 1 s" in worker.events("failed")[0]["message"]


def test_a_reload_that_hangs_is_reported_and_the_next_sighup_works(audit):
    with Worker(audit.address, audit.topic, **planted("loads have a second")) as worker:
        worker.wait_ready().behave(seconds_to_load=600)
        worker.signal(signal.SIGHUP)
        worker.wait_event("reloading")
        assert "took over 1 s" in worker.wait_event("reload_failed")["message"]
        assert worker.metric("misinfo_reload_failed") == 1
        worker.behave(model_id="new")
        worker.signal(signal.SIGHUP)
        worker.wait_for(lambda: worker.metric("misinfo_model_info", model="new"), "the new model")
        assert (worker.metric("misinfo_reload_failed"), worker.stop()) == (0, 0)


def test_sighup_checks_a_real_folder_before_it_serves_it(audit, tiny_model, train_tiny, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    manifest = folder / "manifest.json"
    with Worker(audit.address, audit.topic, model=folder, session_timeout=None) as worker:
        worker.wait_ready()
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 999}))
        worker.signal(signal.SIGHUP)
        assert "999" in worker.wait_event("reload_failed")["message"]
        audit.publish([post("before")])
        audit.finish(worker)

        shutil.rmtree(folder)
        shutil.copytree(train_tiny(shots=20), folder)
        worker.signal(signal.SIGHUP)
        worker.wait_for(lambda: worker.metric("misinfo_reloads_total", result="ok"), "a reload")
        audit.publish([post("after")])
        audit.finish(worker)
    assert len(models_in(audit)) == 2
