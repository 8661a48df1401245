"""A failed batch: which post is poison, and when the engine is broken instead."""

import threading

import pytest

import misinfo_model
from misinfo_model.engines.engine import Engine
from misinfo_model.errors import MisinfoError
from misinfo_model.records import Layout
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.scoring import CANARY
from misinfo_stream.pipeline.stages import Chunk, Pipeline
from tests.stream.pipelines import Pages, drained, outcomes_of, posts, records_of
from tests.system import stand_in
from tests.system.stand_in import StandIn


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


def test_the_built_in_text_reaches_a_real_engine_at_any_length(tiny_model):
    model = misinfo_model.Classifier.load(tiny_model, engine="torch")
    post = "They do not want you to know this. " * 600
    for length in (1, 2, 30, 300, 20_000):
        canary, real = model.prepare([CANARY[:length], post[:length]], skip=False).tokens
        assert canary >= 0.9 * real > 0
