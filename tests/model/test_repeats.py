import numpy as np
import pytest

from misinfo_model import Classifier, MisinfoError
from misinfo_model.engines.engine import Engine
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.folder.storage import read_model
from tests.backbones import TEXTS

A, B, C, D = TEXTS[:4]


@pytest.fixture(scope="module")
def load(tiny_model):
    models = [read_model(tiny_model)]
    return lambda **options: Classifier(models, REFERENCE, **options)


@pytest.fixture
def read(monkeypatch):
    """How many texts each call had the engine read."""
    counts, run = [], Engine.run

    def counted(self, windows, features):
        counts.append(np.count_nonzero(windows.sizes))
        return run(self, windows, features)

    monkeypatch.setattr(Engine, "run", counted)
    return counts


def scores(judgements):
    return [judgement.scores.get("misinformation") for judgement in judgements]


def test_a_repeat_is_read_once_within_a_batch_and_after_it(load, read):
    classifier = load()
    found = classifier.score([A, B, "", A, A]) + classifier.score([C, B, A])
    assert read == [2, 1]
    assert found[0] == found[3] == found[7]
    expected = load(cache=0).score([A, B, "", A, A, C, B, A])
    assert read[2:] == [7]
    assert scores(found) == pytest.approx(scores(expected), abs=1e-4)


def test_texts_that_only_look_alike_are_read_apart(load, read):
    load().score([A, A.upper(), A + " https://example.org", "ab", "\u6261", "\ud800 x", "\ud801 x"])
    assert read == [7]


def test_the_cache_keeps_only_the_texts_last_used(load, read):
    classifier = load(cache=2)
    for text in (A, B, A, C, A, B):
        classifier.score([text])
    assert read == [1, 1, 0, 1, 0, 1]


def test_another_classifier_starts_empty(load, read):
    load().score([A])
    load().score([A])
    assert read == [1, 1]


def test_a_repeat_is_no_work_for_a_batch_but_is_scored_even_if_it_is_forgotten_meanwhile(load):
    classifier = load(cache=1)
    expected = scores(classifier.score([B, A]))
    prepared = classifier.prepare([A, B, B])
    assert (prepared.tokens > 0).tolist() == [False, True, False]
    assert prepared.repeats == 2
    classifier.score([C, D])
    for place, score in ((0, expected[1]), (2, expected[0])):
        part = prepared[place : place + 1]
        found = scores(classifier.decide(part, classifier.run(part)))
        assert found == pytest.approx([score], abs=1e-4)


def test_a_text_prepared_before_its_first_copy_has_run_is_still_read_once(load, read):
    classifier = load()
    for prepared in [classifier.prepare([A]), classifier.prepare([A])]:
        classifier.run(prepared)
    assert read == [1, 0]


def test_a_check_of_the_engine_is_never_answered_from_the_cache(load, read):
    classifier = load()
    classifier.score([A])
    classifier.run(classifier.prepare([A, A], skip=False))
    assert read == [1, 2]


def test_a_passing_fault_is_not_remembered(load, monkeypatch):
    classifier, run = load(), Engine.run
    with monkeypatch.context() as broken:
        broken.setattr(Engine, "run", lambda *given: [np.nan * rows for rows in run(*given)])
        with pytest.raises(MisinfoError, match="not a number"):
            classifier.score([A])
    assert classifier.score([A]) == load().score([A])
