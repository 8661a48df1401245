from pathlib import Path

import numpy as np
import pytest
import torch
from rich.progress import Progress
from sklearn.feature_extraction.text import TfidfVectorizer

from misinfo_train.comparison.baseline import Baseline
from misinfo_train.comparison.contenders import Contenders
from misinfo_train.comparison.entries import ModelName, entries_for
from misinfo_train.comparison.grams import Grams
from misinfo_train.comparison.networks import Network
from misinfo_train.comparison.ngram import tags_of
from misinfo_train.comparison.settings import Settings
from misinfo_train.comparison.stylometry import Stylometry

TOPICS = ("rain cloud storm wind", "goal match team coach", "vote law senate bill")
WORDS = " ".join(TOPICS).split()
TARGETS = np.arange(150) % 3
FITTED, WANTED = np.arange(120), np.arange(120, 150)


def topical_texts():
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(TOPICS[target].split(), 6)) for target in TARGETS]


def predicted(model, features, texts, targets=TARGETS, **options):
    (entry,) = entries_for([model], features)
    settings = Settings(data=Path(), entries=[entry], **options)
    contenders = Contenders(settings, texts, targets, np.arange(150), Progress(disable=True))
    return contenders.of(entry).predict(FITTED, targets[FITTED], WANTED)


@pytest.fixture
def vectors(tmp_path):
    rows = (
        f"{w} {' '.join(map(str, row))}\n" for w, row in zip(WORDS, 3 * np.eye(12), strict=True)
    )
    (tmp_path / "glove.txt").write_text("".join(rows))
    return tmp_path / "glove.txt"


def test_counting_once_equals_fitting_tfidf_on_the_training_rows_alone():
    texts = ["red fox red", "blue fox", "green hen", "red hen unseen unseen"]
    known, new = Grams.count(texts).tfidf(np.arange(3), np.array([3]))
    reference = TfidfVectorizer().fit(texts[:3])
    np.testing.assert_allclose(known.toarray(), reference.transform(texts[:3]).toarray(), 1e-6)
    np.testing.assert_allclose(new.toarray(), reference.transform(texts[3:]).toarray(), 1e-6)


def test_stylometry_is_scaled_to_the_training_rows_range():
    texts = ["Fine.", "Fine!", "Fine! Good! Yes! Right! So!"]
    scaled = Stylometry(texts).scaled(["symbols"], np.arange(2))
    np.testing.assert_allclose(scaled.sum(1), [0, 1, 1], atol=1e-6)


def test_words_are_tagged_as_in_the_penn_treebank():
    assert tags_of("The dogs didn’t bark loudly.")[:4] == ["DT", "NNS", "VBD", "RB"]


def test_the_baseline_gives_labels_by_number_when_one_is_missing_from_training():
    fitted = FITTED[TARGETS[FITTED] > 0]
    assert Baseline(topical_texts()).predict(fitted, TARGETS[fitted], np.array([149])) == [2]


@pytest.mark.parametrize("model", ["logistic", "svm", "boosting", "mlp"])
def test_each_classifier_learns_three_topics(model):
    assert (predicted(model, ["word+char+pos+style"], topical_texts()) == TARGETS[WANTED]).all()


@pytest.mark.parametrize("model", ["cnn", "lstm"])
def test_each_network_learns_three_topics_from_word_vectors(model, vectors):
    texts = [text.title() for text in topical_texts()]
    assert (predicted(model, ["style"], texts, vectors=vectors) == TARGETS[WANTED]).all()


def test_stylometry_tells_apart_what_words_cannot():
    texts, targets = ["Rain today", "Rain today!!! ???"] * 75, np.arange(150) % 2
    assert len({*predicted("logistic", ["word"], texts, targets)}) == 1
    assert (predicted("logistic", ["word+symbols"], texts, targets) == targets[WANTED]).all()


def test_balancing_finds_a_rare_label_that_is_never_the_likeliest():
    texts, targets = (["storm"] * 3 + ["calm"] * 7) * 15, (np.arange(150) % 10 == 0).astype(int)
    assert not predicted("logistic", ["word"], texts, targets).any()
    assert predicted("logistic", ["word"], texts, targets, balanced=True)[:4].tolist() == [
        1,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("model", [ModelName.CNN, ModelName.LSTM])
def test_a_text_scores_the_same_alone_and_padded(model):
    torch.manual_seed(0)
    network, vectors, style = Network(model, 8, 2, 3).eval(), torch.randn(1, 9, 8), torch.rand(1, 2)
    filled = torch.arange(9)[None] < 2
    alone = network(vectors[:, :2], filled[:, :2], style)
    torch.testing.assert_close(network(vectors, filled, style), alone)
