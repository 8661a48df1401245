import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import misinfo_model
from misinfo_model.records import Layout
from misinfo_stream.pipeline.batching import Batcher
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.preparing import TOKENS_A_RECORD, Preparer
from misinfo_stream.pipeline.scoring import Scorer
from misinfo_stream.pipeline.stages import LONGEST_GATHERING, QUEUE_BYTES, Chunk, Pipeline
from tests.stream.pipelines import Pages, drained, outcomes_of, posts, records_of
from tests.system import stand_in
from tests.system.stand_in import StandIn


def test_every_record_is_scored_skipped_ignored_or_dead():
    records = records_of({"text": "hello"}, {"text": ""}, None, b"{", {"text": None})
    names = [outcome.name for outcome in outcomes_of(records)]
    assert names == ["scored", "skipped", "ignored", "dead", "dead"]


@pytest.mark.parametrize(
    ("post", "key", "expected"),
    [
        ({"id": "own", "text": "x"}, b"key", "own"),
        ({"text": "x"}, b"key", "key"),
        ({"text": "x"}, b"\xffkey", "\\xffkey"),
        ({"text": "x"}, b"k" * 10_000, "posts:0:0"),
        ({"text": "x"}, None, "posts:0:0"),
    ],
    ids=["own", "key", "binary key", "huge key", "position"],
)
def test_the_key_stands_in_for_a_missing_id_and_the_position_for_a_missing_key(post, key, expected):
    [outcome] = outcomes_of(records_of(post, key=key))
    assert outcome.verdicts[0].id == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    pages=st.lists(
        st.lists(st.tuples(st.integers(0, 900), st.booleans()), max_size=6), max_size=40
    ),
    budget=st.sampled_from([1, 100, 300, 16384]),
)
def test_however_batches_are_cut_each_post_gets_its_own_verdict_in_order(pages, budget):
    texts = [["x" * size + stand_in.FLAG * flag for size, flag in page] for page in pages]
    records = records_of(*texts)
    outcomes = outcomes_of(records, StandIn(token_budget=budget), Pages())
    assert [outcome.record for outcome in outcomes] == records
    flags = [[verdict.flagged for verdict in outcome.verdicts] for outcome in outcomes]
    assert flags == [[flag for _, flag in page] for page in pages]


def test_a_busy_engine_gets_full_batches_that_fit_the_budget():
    model = StandIn(token_budget=1000, seconds_a_post=0.0002)  # ten tokens a post
    outcomes_of(posts(2000), model)
    assert max(model.batches) == 100


def test_a_slow_engine_gets_about_a_second_of_work_at_a_time():
    model = StandIn(seconds_a_post=0.02)
    outcomes_of(posts(140), model)
    assert 25 <= max(model.batches) <= 50


def test_a_new_model_is_not_given_the_old_ones_budget():
    fast, slow = StandIn(), StandIn(seconds_a_post=0.001)
    pipeline = Pipeline(fast, Layout())
    for model in (fast, slow):
        pipeline.model, left = model, 2000
        pipeline.submit(Chunk(posts(left), threading.Event()))
        while left:
            left -= sum(len(judged.outcomes) for judged in pipeline.take())
    pipeline.close()
    assert slow.batches[1] == 25 < max(fast.batches)  # ten tokens a post


def test_two_threads_prepare_for_an_idle_engine_just_as_one_would(tiny_model):
    class Watched(misinfo_model.Classifier):
        def prepare(self, texts, skip=True):
            threads.add(threading.get_ident())
            return super().prepare(texts, skip=skip)

    threads, batcher = set(), Batcher()
    model = Watched.load(tiny_model, engine="torch", precision="fp32", cache=0)
    batcher.budget = 200 * TOKENS_A_RECORD - 1
    texts = [f"Cure {n}" + "!" * (n % 7) for n in range(400)]
    records = records_of(*({"text": text} for text in texts))
    batches = Preparer(Scorer(), Layout(), batcher).step(records, 0, model, threading.Event())
    judged = [j for b in batches for j in model.decide(b.prepared, model.run(b.prepared))]
    assert len(threads) == 2
    alone = [pytest.approx(each.scores, abs=1e-4) for each in model.score(texts)]
    assert [each.scores for each in judged] == alone


def test_a_lone_post_waits_for_no_other():
    answered = threading.Event()

    def trickle():
        yield from posts(1)
        assert answered.wait(20)

    for outcomes in judge(trickle(), StandIn(), Layout()):
        if outcomes:
            answered.set()


@pytest.mark.parametrize("gpu_bytes", [None, 1])
def test_posts_gather_only_while_a_cpus_engine_is_busy_and_never_for_long(gpu_bytes):
    offered = []

    class Slow(StandIn):
        def run(self, prepared):
            time.sleep(5 * LONGEST_GATHERING)
            offered.append(pipeline.gathering_time())
            return super().run(prepared)

    pipeline = Pipeline(Slow(gpu_bytes=gpu_bytes), Layout())
    assert pipeline.gathering_time() == 0
    pipeline.submit(Chunk(posts(1), threading.Event()))
    assert len(drained(pipeline)) == 1
    assert offered == [0 if gpu_bytes else LONGEST_GATHERING]
    assert pipeline.gathering_time() == 0


def test_the_next_batch_is_prepared_while_the_engine_runs():
    running, overlapped = threading.Event(), threading.Event()

    class Watched(StandIn):
        def prepare(self, texts, skip=True):
            if running.is_set():
                overlapped.set()
            return super().prepare(texts)

        def run(self, prepared):
            running.set()
            overlapped.wait(20)
            running.clear()
            return super().run(prepared)

    def records():
        yield from posts(1)
        running.wait(20)
        yield from posts(1)

    outcomes_of(records(), Watched())
    assert overlapped.is_set()


@pytest.mark.parametrize("value", [b"{" * 100_000, b'{"text": "%b"}' % (b"x" * 100_000)], ids="01")
def test_reading_stops_while_nobody_takes_the_outcomes(value):
    read = 0

    def endless():
        nonlocal read
        while True:
            read += 1
            yield from records_of(value)

    batches = judge(endless(), StandIn(), Layout())
    next(batches)
    before = -1
    while read != before and read < 10_000:
        before = read
        time.sleep(0.2)
    batches.close()
    assert read * len(value) < 40 * QUEUE_BYTES


def test_withdrawn_work_yields_a_prefix_and_holds_up_nothing():
    pipeline = Pipeline(StandIn(seconds_a_post=0.01), Layout())
    first, second = Chunk(posts(3000), threading.Event()), Chunk(posts(1), threading.Event())
    pipeline.submit(first)
    outcomes = [outcome for judged in pipeline.take() for outcome in judged.outcomes]
    first.withdrawn.set()
    pipeline.submit(second)
    *outcomes, last = outcomes + drained(pipeline)
    assert [outcome.record for outcome in outcomes] == first.records[: len(outcomes)]
    assert len(outcomes) < 300
    assert last.record is second.records[0]


def test_a_swapped_model_never_runs_what_the_old_one_prepared():
    class Jealous(StandIn):
        def prepare(self, texts, skip=True):
            return super().prepare([self.model_id] * len(texts))

        def run(self, prepared):
            seen.append(set(prepared.texts) == {self.model_id})
            return super().run(prepared)

    seen = []
    pipeline = Pipeline(Jealous("old", seconds_a_post=0.001), Layout())
    withdrawn = threading.Event()
    for number in range(40):
        pipeline.submit(Chunk(posts(10), withdrawn))
        time.sleep(0.002)
        if number % 3 == 0:
            pipeline.model = Jealous(f"new {number}", seconds_a_post=0.001)
    assert len({outcome.verdicts[0].models[stand_in.TASK] for outcome in drained(pipeline)}) > 1
    assert all(seen)


def test_posts_that_cost_the_engine_nothing_fill_no_batch():
    class Settling(StandIn):
        def prepare(self, texts, skip=True):
            return stand_in.Texts(texts, np.array([10 * (stand_in.FLAG in t) for t in texts]))

    model = Settling(token_budget=1000, seconds_a_post=0.0001)
    texts = [{"text": stand_in.FLAG if n % 10 == 0 else "settled"} for n in range(5000)]
    outcomes_of(records_of(*texts), model)
    assert max(model.batches) > 500


def test_the_engine_runs_the_next_batch_while_verdicts_are_made():
    deciding, overlapped = threading.Event(), threading.Event()

    class Watched(StandIn):
        def run(self, prepared):
            if deciding.is_set():
                overlapped.set()
            return super().run(prepared)

        def decide(self, prepared, scores):
            deciding.set()
            overlapped.wait(20)
            deciding.clear()
            return super().decide(prepared, scores)

    def records():
        yield from posts(1)
        deciding.wait(20)
        yield from posts(1)

    outcomes_of(records(), Watched())
    assert overlapped.is_set()


def test_an_error_from_the_reader_comes_after_the_outcomes_before_it():
    def cut_short():
        yield from posts(5)
        raise OSError("the disk is gone")

    outcomes = []
    with pytest.raises(OSError, match="disk"):
        for part in judge(cut_short(), StandIn(), Layout()):
            outcomes += part
    assert len(outcomes) == 5


def test_batches_that_cost_nothing_raise_the_budget_only_to_twice_their_size():
    batcher, model = Batcher(), StandIn()
    for tokens in (200, 150, 10, 200):
        batcher.pace(SimpleNamespace(tokens=np.array([tokens]), weight=tokens, model=model), 0)
        assert batcher.budget == 400
