import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import safetensors.torch
import torch

from misinfo_model import Classifier
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.folder.storage import read_model
from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.reasons.sentences import MOST_PASSAGES, passages, sentence_effects
from misinfo_stream.cli import main
from misinfo_train.citable import citable_features
from tests.backbones import TEXTS

TASK = "misinformation"
FEATURES = ("exclamation_marks", "commas", "second_person", "negativity", "secrecy_claims", "words")
LOUD = "  W\u200bow! They don't want you to know, and it is ｔｅｒｒｉｂｌｅ!"
POSTS = [LOUD, *TEXTS[:40]]


@pytest.fixture(scope="module")
def invented(tiny_model):
    """Makes a model with random weights, in which features matter, and which flags every post."""
    start = read_model(tiny_model)

    def model(head="fusion", labels="ab", features=FEATURES, citable=FEATURES, slopes=None):
        design = Design((), (1,), head, 8, wording_buckets=101 * (slopes is None))
        torch.manual_seed(0)
        branch = Branch(design, 64, len(features), len(labels)).requires_grad_(False)
        for weights in (branch.head.out.weight, *(branch.wording or torch.nn.Module()).buffers()):
            weights.normal_(std=0.5)
        branch.head.feature_scale.mean.fill_(0.3)
        branch.head.feature_scale.spread.fill_(0.5)
        if slopes is not None:
            branch.head.out.weight.zero_()[0, 64:] = torch.tensor(slopes)
        manifest = msgspec.structs.replace(
            start.manifest,
            labels=tuple(labels),
            positive=tuple(labels[::2]),
            threshold=0,
            design=design,
            features=features,
            citable=citable,
        )
        return replace(
            start, manifest=manifest, weights=safetensors.torch.save(branch.state_dict())
        )

    return model


def reasons(model, texts=POSTS, engine=REFERENCE):
    return [judgement.reasons[TASK] for judgement in Classifier([model], engine).score(texts)]


def log_odds(classifier, prepared):
    (task,) = classifier.tasks
    found, positive = classifier.run(prepared)[TASK], np.isin(task.labels, task.positive)
    return np.log(found[:, positive].sum(1) / found[:, ~positive].sum(1))


@pytest.mark.parametrize(
    ("head", "labels"), [("linear", "ab"), ("fusion", "ab"), ("fusion", "abc")]
)
def test_removing_a_cited_feature_lowers_the_score_in_step_with_its_share(invented, head, labels):
    model = invented(head, labels)
    plain = Classifier([model], REFERENCE, cache=0, reasons=False)
    checked = 0
    for text, found in zip(POSTS, reasons(model), strict=True):
        prepared = plain.prepare([text] * (1 + len(found.features)))
        for row, reason in enumerate(found.features, 1):
            usual = 0.3 if reason.feature == "words" else 0
            prepared.features[0][row, FEATURES.index(reason.feature)] = usual
        odds = log_odds(plain, prepared)
        falls, shares = odds[0] - odds[1:], [reason.share for reason in found.features]
        assert (falls > 0).all()
        assert shares == sorted(shares, reverse=True)
        assert shares == pytest.approx(falls / falls.sum() * found.feature_share, abs=0.003)
        assert found.feature_share + found.encoder_share + found.token_share < 1.003
        checked += len(falls)
    assert checked > 15


@pytest.mark.parametrize("head", ["linear", "fusion"])
def test_the_encoders_effect_is_the_fall_when_its_reading_is_the_usual_one(invented, head):
    model = invented(head)
    classifier = Classifier([model], REFERENCE)
    prepared = classifier.prepare(POSTS, skip=False)
    weights = safetensors.torch.load(model.weights)
    weights["head.embedding_scale.spread"].fill_(torch.inf)
    blind = Classifier([replace(model, weights=safetensors.torch.save(weights))], REFERENCE)
    fall = log_odds(classifier, prepared) - log_odds(blind, prepared)
    np.testing.assert_allclose(classifier.run(prepared).effects[TASK][:, 0], fall, atol=1e-3)


def test_the_strongest_three_are_cited_with_spans_of_the_text_as_it_was_given(invented):
    (found,) = reasons(invented("linear", slopes=[2, 0.2, 1, 3, -5, 0]), [LOUD])
    assert {r.feature: [LOUD[a:b] for a, b in r.spans] for r in found.features} == {
        "negativity": ["don't want", "ｔｅｒｒｉｂｌｅ"],
        "exclamation_marks": ["!", "!"],
        "second_person": ["you"],
    }
    assert (found.feature_share, found.encoder_share) == (1, 0)
    assert "Wow" not in msgspec.json.encode(found).decode()


def test_a_feature_that_is_not_citable_is_neither_cited_nor_taken_for_the_encoder(invented):
    (found,) = reasons(invented("linear", citable=(), slopes=[2, 0, 0, 0, 0, 0]), [LOUD])
    assert found.features == []
    assert found.summary == "No named feature stands out. Raised by features that are not cited."


@pytest.mark.parametrize("head", ["linear", "fusion"])
def test_a_model_without_features_says_that_the_encoder_alone_decided(invented, head):
    model = invented(head, features=(), citable=())
    summaries = set()
    for sign in (1, -1):
        weights = safetensors.torch.load(model.weights)
        weights["wording.weights"].zero_()
        weights["head.out.weight"] *= sign
        found = reasons(replace(model, weights=safetensors.torch.save(weights)))
        assert not any(each.features for each in found)
        summaries |= {(each.summary[:26], each.encoder_share) for each in found}
    assert summaries == {("The encoder alone decided.", 1), ("Nothing in the post raised", 0)}


def test_onnx_gives_the_same_reasons(invented):
    model = invented()
    on_onnx = reasons(model, engine=EngineSpec("onnx", "cpu", "fp32"))
    for found, expected in zip(on_onnx, reasons(model), strict=True):
        assert found.summary == expected.summary
        assert found.feature_share == pytest.approx(expected.feature_share, abs=0.003)


def test_only_flags_have_reasons_which_change_no_score(tiny_model):
    models = [read_model(tiny_model)]
    found, plain = (Classifier(models, REFERENCE, reasons=on).score(POSTS) for on in (True, False))
    assert {(j.flagged, bool(j.reasons)) for j in found} == {(True, True), (False, False)}
    assert [msgspec.structs.replace(j, reasons=None) for j in found] == plain


def test_a_flag_outlives_a_fault_in_its_reasons(tiny_model, monkeypatch, caplog):
    model = Classifier.load(tiny_model, thresholds={TASK: 0})
    monkeypatch.setattr(
        "misinfo_model.reasons.citing.Citer.cite", lambda _, texts, *__: {}[texts[0]]
    )
    [judgement] = model.score(["This is a secret."])
    assert (judgement.flagged, judgement.reasons) == (True, None)
    assert "KeyError" in caplog.text and "secret" not in caplog.text


def test_every_post_with_text_has_a_fingerprint_that_its_copies_share(tiny_model):
    texts = [TEXTS[0], f"@you {TEXTS[0].upper()} https://example.org", TEXTS[1], " "]
    first, copy, other, blank = Classifier([read_model(tiny_model)], REFERENCE).score(texts)
    assert first.fingerprint == copy.fingerprint != other.fingerprint
    assert (len(first.fingerprint), blank.fingerprint) == (16, "")


@pytest.mark.parametrize("positives", [3, 12])
def test_chance_makes_a_feature_citable_from_25_labels_once_in_twenty_times(positives):
    rng = np.random.default_rng(0)
    labels = np.arange(25) < positives
    draws = rng.poisson(np.geomspace(0.02, 3, 250), (100, 25, 250)).astype(np.float32)
    assert sum(len(citable_features(draw, labels, 0)) > 0 for draw in draws) <= 10
    draws[0, :, 0], draws[0, :, 1] = 9 * labels, 9 * ~labels
    assert citable_features(draws[0], labels, 0).tolist() == [0]


def test_a_sentences_effect_is_what_the_post_loses_without_it(tiny_model):
    classifier = Classifier([read_model(tiny_model)], REFERENCE)
    text = "Dr. Lee of the U.S. said 2.5 times. THEY hide it!! Share now"
    effects = sentence_effects(classifier, text)[TASK]
    assert [text[slice(*effect.span)] for effect in effects][1:] == ["THEY hide it!!", "Share now"]
    whole, without = classifier.score([text, "Dr. Lee of the U.S. said 2.5 times. Share now"])
    assert effects[1].change == pytest.approx(whole.scores[TASK] - without.scores[TASK], abs=1e-4)
    assert (effects[1].odds > 1) == (effects[1].change > 0)
    assert len(passages("Go on. " * 5000)) == MOST_PASSAGES


def test_explain_shows_reasons_and_sentences_and_no_escape_of_the_posts(
    tiny_model, monkeypatch, capsys
):
    def explain(text, threshold):
        options = ["--model", str(tiny_model), "--threshold", f"{TASK}={threshold}"]
        monkeypatch.setattr(sys, "argv", ["", "explain", text, *options, "--engine", "torch"])
        with pytest.raises(SystemExit, match="0"):
            main()
        return capsys.readouterr().out

    shown = explain("\x1b[2J[/bold] THEY lie!! Share it now, before it is deleted!", 0)
    assert "misinformation  flagged" in shown and "%  the encoder" in shown
    assert shown.count("Share it now") == shown.count("[/bold]") == 2 and "\x1b" not in shown
    assert "not flagged" in explain("The shop opens at nine.", 1)
    assert "not scored. The post is blank." in explain(" ", 0)
