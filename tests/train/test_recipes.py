import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import safetensors.torch
import tokenizers
import torch

from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.hardware import cpu_has_int8
from misinfo_model.engines.packing import Pack
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.features.compiler import current_table
from misinfo_model.folder.storage import read_model
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Network
from misinfo_model.network.heads import Head
from misinfo_model.network.pooling import blank_emphasis
from misinfo_model.terminal import progress_bars
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import Windows
from misinfo_train import frozen
from misinfo_train.corpus import Corpus
from misinfo_train.recipes import adapter_model, everyday
from misinfo_train.recipes.catalogue import recipe_for
from misinfo_train.recipes.frozen_linear import prepare_frozen_weights
from misinfo_train.recipes.learner import Material, Unlabelled
from misinfo_train.recipes.ridge import Problem
from misinfo_train.recipes.tuning import Tuning
from misinfo_train.recipes.upper_layers import UpperLayers
from tests.backbones import TEXTS, write_backbone

POSTS = [*TEXTS[:118], " ".join(TEXTS[120:130]), " ".join(TEXTS[130:136])]
# The label is one planted word, which only the encoder can see.
TARGETS = np.arange(len(POSTS)) % 2
POSTS = [f"{'the ' * 6 * label}{post}" for post, label in zip(POSTS, TARGETS, strict=True)]
SEEN, UNSEEN = np.arange(80), np.arange(80, len(POSTS))
ARTICLE = "Some words. " * 100
RECIPES = [("best", True)]
RECIPES += [(name, False) for name in ("best", "articles", "adapter-f", "adapter-v")]


@pytest.fixture(autouse=True)
def _in_fp32(monkeypatch):
    monkeypatch.setattr(frozen, "hardware", lambda: REFERENCE)


def prepare(folder, name, few_shot, unlabelled=()):
    texts = [ARTICLE] * 80 if name == "articles" else POSTS[:80]
    recipe = recipe_for(name.replace("articles", "best"), few_shot, 4, texts)
    if isinstance(recipe, Tuning):
        recipe = replace(recipe, epochs=6, batch_size=8, learning_rate=5e-3)
    backbone = Backbone.resolve(str(folder))
    tokenizer = Tokenizer(adapter_model.tokenizer_definition(backbone, recipe.design.prompted))
    corpus = Corpus.of([*POSTS, *unlabelled], tokenizer, current_table(), recipe.design.windows)
    groups = np.arange(len(POSTS))
    return recipe, Material(backbone, corpus, TARGETS, groups, 2, 0, progress_bars())


def without_features(material):
    blank = np.zeros_like(material.corpus.features)
    return replace(material, corpus=replace(material.corpus, features=blank))


@pytest.mark.parametrize(("name", "few_shot"), RECIPES)
def test_serving_reproduces_what_training_saw(tiny_backbone, name, few_shot):
    recipe, material = prepare(tiny_backbone, name, few_shot)
    learner = recipe.learner(material)
    fit = learner.fit(SEEN)
    trained = torch.from_numpy(learner.logits(fit, UNSEEN)).softmax(1)
    network = Network(Encoder.load(material.backbone, 4, "cpu", torch.float32), [fit.branch])
    features = material.corpus.features[np.ix_(UNSEEN, fit.columns)]
    (served,) = EagerEngine(REFERENCE, network).run(material.corpus.windows[UNSEEN], features)
    np.testing.assert_allclose(served, trained, atol=2e-3)  # the cached layers are held in fp16
    assert bool(len(fit.columns)) == (name != "adapter-v")
    for adapter in fit.branch.adapters.values():
        assert adapter.up.bias.abs().max() > 0


@pytest.mark.parametrize(("name", "few_shot"), RECIPES[:-1])
def test_a_recipe_learns_from_the_encoder_when_no_feature_is_selected(
    tiny_backbone, name, few_shot
):
    recipe, material = prepare(tiny_backbone, name, few_shot)
    learner = recipe.learner(without_features(material))
    fit = learner.fit(SEEN)
    assert len(fit.columns) == 0
    assert np.mean(learner.logits(fit, UNSEEN).argmax(1) == TARGETS[UNSEEN]) > 0.8


@pytest.mark.parametrize(("name", "few_shot"), RECIPES[:-1])
def test_a_fit_is_repeatable_and_blind_to_other_rows(tiny_backbone, name, few_shot):
    recipe, material = prepare(tiny_backbone, name, few_shot)
    targets, features = TARGETS.copy(), material.corpus.features.copy()
    targets[UNSEEN], features[UNSEEN] = 1, 99
    other = replace(material, targets=targets, corpus=replace(material.corpus, features=features))
    first, second = (recipe.learner(m).fit(SEEN) for m in (material, other))
    assert first.columns.tolist() == second.columns.tolist()
    torch.testing.assert_close(first.branch.state_dict(), second.branch.state_dict())


def test_adapter_drop_skips_the_first_layers_adapters_only(tiny_backbone):
    model = adapter_model.load_with_adapters(Backbone.resolve(str(tiny_backbone)), (1, 2, 3, 4), 0)
    adapter_model.skip_adapters(model, 2)
    filled = torch.ones(1, 5, dtype=torch.bool)
    adapter_model.upper_states(model, torch.randn(1, 5, 64), filled, 1, 4)[-1].sum().backward()
    reached = {name.split(".")[2] for name, p in model.named_parameters() if p.grad is not None}
    assert reached == {"2", "3"}


def test_adapters_are_tuned_unless_the_texts_are_long_and_few():
    def is_tuned(texts):
        return bool(recipe_for("best", False, 24, texts).design.adapter_layers)

    assert not is_tuned([ARTICLE] * 900 + POSTS)
    assert is_tuned([ARTICLE] * 3000)
    assert is_tuned([ARTICLE * 100] * 50 + POSTS)


def test_articles_are_learnt_from_the_validation_rows_too_at_their_own_shares(tiny_backbone):
    recipe, material = prepare(tiny_backbone, "articles", False)
    negatives = UNSEEN[TARGETS[UNSEEN] == 0][:20]
    fit = recipe.learner(material).fit(SEEN, negatives)
    assert (len(fit.fitted), len(fit.validation)) == (100, 0)
    assert fit.shares.tolist() == [0.6, 0.4]


def test_the_papers_recipe_has_its_published_settings():
    paper = recipe_for("adapter-f", False, 24, POSTS)
    assert (paper.epochs, paper.patience, paper.batch_size) == (30, 10, 32)
    assert (paper.learning_rate, paper.dropout, paper.adapter_drop) == (1e-4, 0.1, 10)
    assert paper.design.adapter_layers == tuple(range(1, 25))
    assert (paper.design.pooled_layers, paper.design.windows) == ((24,), 1)


def test_a_posts_stretches_differ_around_their_mean(tiny_backbone):
    recipe, material = prepare(tiny_backbone, "best", True)
    windows = Windows(np.arange(5, 213), np.array([200, 5, 3]))
    _, changes = frozen.embeddings(material.backbone, recipe.design, windows, 5, material.progress)
    np.testing.assert_allclose(changes.mean(1), 0, atol=1e-5)
    assert changes.std(1).min() > 0


def test_the_ridge_leans_away_from_what_varies_within_posts():
    targets = np.arange(10) % 2
    embeddings = np.repeat(targets[:, None], 2, 1).astype(np.float32)  # two equally good columns
    head, noise = Head(2, 0, 2), np.array([[3, 0], [-3, 0]], np.float32)
    problem = Problem.of(head, embeddings, embeddings[:, :0], targets, np.array([0.5, 0.5]))
    noisy, steady = problem.with_noise(noise).solve().slopes[1]
    assert steady > 10 * noisy > 0


def test_a_prompt_frames_every_window_and_its_blanks_count_for_as_much_as_it(tiny_backbone):
    _, material = prepare(tiny_backbone, "best", True)
    pack = Pack.of(material.corpus.windows[-2:])
    mask = tokenizers.Tokenizer.from_file(str(tiny_backbone / "tokenizer.json")).token_to_id(
        "<mask>"
    )
    extra = blank_emphasis(torch.from_numpy(pack.positions)).numpy() - 1
    assert len(pack.lengths) > 2
    np.testing.assert_array_equal(extra > 0, pack.ids == mask)
    np.testing.assert_array_equal(np.bincount(pack.owners, extra), pack.sizes)


def test_steps_read_each_window_of_a_long_row_one_at_a_time(tiny_backbone):
    recipe, material = prepare(tiny_backbone, "best", False)
    upper, windows = UpperLayers(recipe.design, 0, material), material.corpus.windows
    row = windows.sizes.argmax(keepdims=True)
    own, starts = np.arange(windows.sizes[row].item()) + windows.sizes[: row.item()].sum(), set()
    for seed in range(300):
        (part,) = upper.parts(row, seed)
        start = part.tokens[0] - own[0]
        np.testing.assert_array_equal(part.tokens, own[start : start + 128])
        starts.add(start)
    assert starts == set(range(0, len(own), 128)) != {0}


def test_the_wording_term_learns_what_the_head_has_not(tiny_backbone):
    recipe, material = prepare(tiny_backbone, "best", False)
    idle = replace(recipe, epochs=1, start_as_probe=False, learning_rate=0, head_learning_rate=0)
    accuracies = []
    for buckets in (0, recipe.design.wording_buckets):
        design = msgspec.structs.replace(recipe.design, wording_buckets=buckets)
        learner = replace(idle, design=design).learner(without_features(material))
        fit = learner.fit(SEEN)
        np.testing.assert_allclose(
            fit.validation_logits, learner.logits(fit, fit.validation), atol=1e-4
        )
        accuracies.append(np.mean(learner.logits(fit, UNSEEN).argmax(1) == TARGETS[UNSEEN]))
    assert accuracies[0] < 0.7 < accuracies[1]


def test_a_prepared_frozen_product_has_the_plain_ones_gradient(monkeypatch):
    monkeypatch.setattr("misinfo_train.recipes.frozen_linear.prepacking_pays", cpu_has_int8)
    model = torch.nn.Sequential(torch.nn.Linear(32, 48)).requires_grad_(False)
    x, found = torch.randn(2, 5, 32, requires_grad=True), []
    for _ in range(2):
        y = model(x)
        found.append((y, *torch.autograd.grad(y.square().sum(), x)))
        prepare_frozen_weights(model, torch.float32)
    assert isinstance(model[0], torch.nn.Linear) != cpu_has_int8()
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("few_shot", [True, False])
def test_unlabelled_chatter_stops_being_flagged(tiny_backbone, few_shot, monkeypatch):
    # They have the planted word, so a model that has seen nothing like them flags them.
    chatter = [f"{'the ' * 6}{n} {7 * n} {n % 7}{'?!' * 9}" for n in range(100, 160)]
    monkeypatch.setattr(everyday, "sentences", lambda _: chatter[:10])
    everyday.everyday_centre.cache_clear()
    recipe, material = prepare(tiny_backbone, "best", few_shot, chatter)
    learner = recipe.learner(without_features(material))
    stream, fresh = np.split(len(POSTS) + np.arange(60), [40])
    fits = [learner.fit(SEEN, None, s) for s in (None, Unlabelled(stream, np.array([False, True])))]
    before, after = (learner.logits(fit, fresh).argmax(1).mean() for fit in fits)
    everyday.everyday_centre.cache_clear()
    assert after < 0.2 < 0.5 < before
    assert np.mean(learner.logits(fits[1], UNSEEN).argmax(1) == TARGETS[UNSEEN]) > 0.8


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_the_prompt_ignores_a_tokenizers_own_padding(tmp_path, kind):
    backbone = Backbone.resolve(str(write_backbone(kind, tmp_path)))
    plain = Tokenizer(adapter_model.tokenizer_definition(backbone, prompted=True))
    padding = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    padding.enable_padding(length=128, pad_token="<pad>" if kind == "roberta" else "[PAD]")
    padding.save(str(tmp_path / "tokenizer.json"))
    padded = Tokenizer(adapter_model.tokenizer_definition(backbone, prompted=True))
    assert (padded.start, padded.end) == (plain.start, plain.end)
    assert plain.start[1] == plain.end[-3]


def test_the_wording_term_is_fitted_without_validation_rows_too(tiny_backbone):
    recipe, material = prepare(tiny_backbone, "best", False)
    fit = replace(recipe, epochs=1).learner(material).fit(SEEN[:16], SEEN[:0])
    assert fit.branch.wording.weights.any()


def test_copies_and_labelled_posts_among_the_unlabelled_change_no_weight(train_tiny, tmp_path):
    posts = [f"Notice {n}: the library opens at {n % 12} today." for n in range(40)]
    weights = []
    for name, lines in (("clean", posts), ("viral", posts + posts[:1] * 200 + TEXTS[:5])):
        path = tmp_path / f"{name}.jsonl"
        path.write_text("\n".join(json.dumps({"text": line}) for line in lines))
        weights.append(safetensors.torch.load(read_model(train_tiny(unlabelled=path)).weights))
    torch.testing.assert_close(*weights, atol=2e-3, rtol=0.01)
