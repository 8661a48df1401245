import json
import signal
from contextlib import contextmanager

import psutil
import pytest

from tests.system import stand_in
from tests.system.audit import Audit, post
from tests.system.replay_stand_in import model_folder
from tests.system.stand_in import FLAG, TASK
from tests.system.workers import Worker, wait_for

EVERY_POST = ("--shadow-share", 1, "--shadow-wait", 5)


@contextmanager
def shadowed(apache, topic, folder, *options, **live):
    with (
        Audit(apache.address, topic) as audit,
        Worker(apache.address, topic, "--shadow", folder, *options, **live) as worker,
    ):
        yield audit, worker


def judged(audit, worker, *texts):
    """Their verdicts. They are too few to be a load."""
    before = worker.metric("misinfo_records_total")
    names = [f"p-{before}-{number}" for number in range(len(texts))]
    audit.publish(list(map(post, names, texts, strict=True)))
    worker.wait_records(before + len(texts))
    verdicts = {each.key().decode(): each.value() for each in audit.messages("scored")}
    return [json.loads(verdicts[name]) for name in names]


def shadow_process(worker):
    (process,) = [p for p in psutil.Process(worker.process.pid).children() if p.nice() == 19]
    return process


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_shadow_that_would_flag_everything_is_heard_and_flags_nothing(apache, topic, tmp_path):
    model_folder(tmp_path, model_id="eager", in_every_post=FLAG)
    with shadowed(apache, topic, tmp_path, *EVERY_POST) as (audit, worker):
        worker.wait_event("shadowing")
        verdicts = judged(audit, worker, "plain", "plain", FLAG)
        assert [each["flagged"] for each in verdicts] == [False, False, True]
        for verdict in verdicts:
            assert verdict["shadow"] == {"scores": {TASK: 0.9}, "models": {TASK: "eager"}}
            assert verdict["models"] == {TASK: "stand-in"}
        audit.finish(worker)
        assert len(audit.answers("flagged")) == 1
        counts = [
            worker.metric("misinfo_shadow_comparisons_total", task=TASK, result=result)
            for result in ("both", "shadow_only", "live_only", "neither")
        ]
        assert counts == [1, 2, 0, 0]
        assert worker.metric("misinfo_shadow_score_gap_sum") == pytest.approx(1.6)
        assert worker.metric("misinfo_shadow_info", model="eager") == 1

        # Even a worker that is killed leaves no process behind.
        process = shadow_process(worker)
        worker.kill()
        wait_for(lambda: is_gone(process), "the shadow's process to end")


def test_no_fault_of_a_shadow_touches_the_worker_and_sighup_loads_it_again(apache, topic, tmp_path):
    faults = {
        stand_in.FAILS_TO_RUN: "IndexError",
        stand_in.SCORES_NAN: "MisinfoError",
        stand_in.EXHAUSTS_MEMORY: "MemoryError",
        stand_in.IS_KILLED: "want of memory",
        stand_in.HANGS_WITH_THE_GIL: "it hung",
    }
    folder, options = tmp_path / "candidate", ("--shadow-share", 1, "--stall-timeout", 2)
    with shadowed(apache, topic, folder, *options) as (audit, worker):

        def fails_with(cause):
            worker.wait_for(lambda: cause in str(worker.events("shadow_failed")), cause)
            assert (worker.metric("misinfo_shadow_up"), worker.get("/readyz")[0]) == (0, 200)

        def replace_it(name, **behaviour):
            model_folder(folder, model_id=name, **behaviour)
            worker.signal(signal.SIGHUP)
            worker.wait_for(lambda: worker.metric("misinfo_shadow_info", model=name), name)

        worker.wait_ready()
        fails_with("no model folder")
        for fault, cause in faults.items():
            replace_it(cause, in_every_post=fault)
            (verdict,) = judged(audit, worker, FLAG)
            assert verdict["flagged"] and "shadow" not in verdict
            fails_with(cause)
        assert worker.metric("misinfo_shadow_posts_total", result="failed") == len(faults)

        replace_it("sound")
        judged(audit, worker, "plain")
        worker.wait_for(lambda: worker.metric("misinfo_shadow_comparisons_total") == 1, "a score")
        audit.finish(worker)
        assert not audit.answers("dead") and not audit.repeats
        process = shadow_process(worker)
        assert worker.stop() == 0
        wait_for(lambda: is_gone(process), "the shadow's process to end")


def test_a_shadow_gives_way_to_a_backlog(apache, topic, tmp_path):
    live = {"seconds_a_post": 0.0005, "token_budget": 2000}
    with shadowed(apache, topic, model_folder(tmp_path), *EVERY_POST, **live) as (audit, worker):
        worker.wait_ready().wait_event("shadowing")
        audit.publish(4000)
        audit.finish(worker)
        drawn = worker.metric("misinfo_shadow_posts_total")
        assert drawn == worker.metric("misinfo_verdicts_total")
        assert worker.metric("misinfo_shadow_posts_total", result="shed") > 0.8 * drawn
        assert "shadow" in judged(audit, worker, "plain")[0]


@pytest.mark.soak  # at the lowest priority, torch can take minutes to load beside other tests
def test_a_real_model_as_its_own_shadow_gives_its_own_scores(apache, topic, tiny_model):
    options = (*EVERY_POST, "--engine", "torch", "--precision", "fp32")
    with shadowed(apache, topic, tiny_model, *options, model=tiny_model) as (audit, worker):
        worker.wait_for(lambda: worker.events("shadowing"), "the shadow", 300)
        (verdict,) = judged(audit, worker, "They do not want you to know about this cure.")
        assert verdict["shadow"]["models"] == verdict["models"]
        assert verdict["shadow"]["scores"] == pytest.approx(verdict["scores"], abs=1e-4)
        assert verdict["scores"]
