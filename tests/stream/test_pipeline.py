import json
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import misinfo_model
from misinfo_model.engines.engine import Engine
from misinfo_model.errors import MisinfoError
from misinfo_model.records import Layout, Post
from misinfo_stream.pipeline.batching import Batcher
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.preparing import TOKENS_A_RECORD, Preparer
from misinfo_stream.pipeline.queues import Closed
from misinfo_stream.pipeline.record import KafkaSource, Record
from misinfo_stream.pipeline.scoring import CANARY, Scorer
from misinfo_stream.pipeline.stages import QUEUE_BYTES, Chunk, Pipeline
from tests.system import stand_in
from tests.system.stand_in import StandIn


def records_of(*values, key=None):
    encoded = [json.dumps(v).encode() if isinstance(v, dict | list) else v for v in values]
    return [Record(v, key, KafkaSource("posts", 0, n, 0)) for n, v in enumerate(encoded)]


def posts(count, text="an ordinary post of about forty letters"):
    return records_of(*({"id": str(n), "text": text} for n in range(count)))


def outcomes_of(records, model=None, layout=None):
    return [o for part in judge(records, model or StandIn(), layout or Layout()) for o in part]


def drained(pipeline):
    pipeline.finish()
    outcomes = []
    with pytest.raises(Closed):
        while True:
            outcomes += [outcome for judged in pipeline.take() for outcome in judged.outcomes]
    return outcomes


class Pages:
    """A layout whose every record is a list of texts."""

    def decode(self, value):
        return [Post(None, text) for text in json.loads(value)]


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


@pytest.mark.parametrize(
    "fault", [stand_in.FAILS_TO_PREPARE, stand_in.FAILS_TO_RUN, stand_in.SCORES_NAN]
)
def test_only_the_poison_post_is_dead_and_its_reason_does_not_quote_it(fault, caplog):
    texts = [f"secret {fault}" if n in (0, 17, 18, 99) else "secret" for n in range(100)]
    outcomes = outcomes_of(records_of(*({"text": text} for text in texts)))
    assert [o.name for o in outcomes] == ["dead" if fault in t else "scored" for t in texts]
    assert {o.letter.kind for o in outcomes if o.letter} == {"poison"}
    assert "secret" not in caplog.text + str([outcome.letter for outcome in outcomes])


def test_a_poison_post_leaves_the_rest_of_its_page_scored_under_their_own_numbers():
    [outcome] = outcomes_of(records_of(["a", stand_in.FAILS_TO_RUN, "c"]), layout=Pages())
    assert outcome.letter.kind == "poison"
    assert [verdict.id for verdict in outcome.verdicts] == ["posts:0:0#1", "posts:0:0#3"]


def test_a_rust_panic_kills_only_its_own_post():
    class Panicking(StandIn):
        def prepare(self, texts, skip=True):
            if "odd" in texts:
                raise type("PanicException", (BaseException,), {})
            return super().prepare(texts)

    outcomes = outcomes_of(records_of({"text": "fine"}, {"text": "odd"}), Panicking())
    assert [outcome.name for outcome in outcomes] == ["scored", "dead"]


def test_copies_of_a_poison_post_are_searched_for_once():
    model = StandIn()
    assert {o.name for o in outcomes_of(posts(50, stand_in.SCORES_NAN), model)} == {"dead"}
    assert len(model.batches) < 100  # each would take five calls


def test_withdrawal_ends_the_search_for_poison_and_leaves_a_prefix():
    withdrawn = threading.Event()

    class Withdrawing(StandIn):
        def prepare(self, texts, skip=True):
            if not skip:  # the built-in text, so the search has begun
                withdrawn.set()
            return super().prepare(texts)

    poison = [{"text": f"{n} {stand_in.SCORES_NAN}"} for n in range(30)]
    records = records_of(*[{"text": "fine"}] * 300, *poison, *[{"text": "fine"}] * 3000)
    pipeline = Pipeline(Withdrawing(), Layout())
    pipeline.submit(Chunk(records, withdrawn))
    done = [outcome.record for outcome in drained(pipeline)]
    assert done == records[: len(done)]
    assert len(done) < 310


def test_a_broken_first_stage_is_no_posts_fault():
    class Broken(StandIn):
        def prepare(self, texts, skip=True):
            assert not skip
            return super().prepare(texts)

    with pytest.raises(MisinfoError, match="engine fails even on a built-in text"):
        outcomes_of(posts(5), Broken())


def test_a_batch_that_does_not_fit_in_memory_is_scored_in_parts():
    assert {outcome.name for outcome in outcomes_of(posts(500), StandIn(memory=50))} == {"scored"}


@pytest.mark.parametrize("fault", [stand_in.BREAKS_THE_ENGINE, stand_in.EXHAUSTS_MEMORY])
def test_a_broken_engine_stops_the_pipeline_and_kills_no_post(fault):
    records = [*posts(300), *records_of({"text": f"secret {fault}"}), *posts(300)]
    outcomes = []
    with pytest.raises(MisinfoError, match="engine fails even on a built-in text") as raised:
        for part in judge(records, StandIn(), Layout()):
            outcomes += part
    assert not any(outcome.letter for outcome in outcomes)
    assert "secret" not in str(raised.value)


def test_a_broken_engine_is_not_hidden_by_the_cache_of_repeats(tiny_model, monkeypatch):
    model, text = misinfo_model.Classifier.load(tiny_model, engine="torch"), "A new post, at last."
    model.score([CANARY[: len(text)]])
    monkeypatch.setattr(Engine, "run", lambda *_: 1 / 0)
    with pytest.raises(MisinfoError, match="engine fails even on a built-in text"):
        outcomes_of(records_of({"text": text}), model)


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


def test_the_built_in_text_reaches_a_real_engine_at_any_length(tiny_model):
    model = misinfo_model.Classifier.load(tiny_model, engine="torch")
    post = "They do not want you to know this. " * 600
    for length in (1, 2, 30, 300, 20_000):
        canary, real = model.prepare([CANARY[:length], post[:length]], skip=False).tokens
        assert canary >= 0.9 * real > 0


def test_one_batch_that_cost_nothing_at_most_doubles_the_budget():
    batcher, engine = Batcher(), SimpleNamespace(token_budget=16_384)
    before = batcher.budget
    batcher.pace(SimpleNamespace(tokens=np.array([200]), model=SimpleNamespace(engine=engine)), 0)
    assert batcher.budget == 2 * before
