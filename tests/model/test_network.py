"""The serving network against the `adapters` model that it stands in for."""

from functools import partial

import numpy as np
import pytest
import torch
import transformers

from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.onnx import OnnxEngine
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.errors import InputError
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Branch, Network
from misinfo_model.network.heads import FusionHead
from misinfo_model.text.reading import Reading
from misinfo_model.text.tokens import Tokenizer
from misinfo_train.recipes.adapter_model import load_with_adapters, tokenizer_definition
from tests.backbones import TEXTS, write_backbone

POSTS = [*TEXTS[:30], "x", " ".join(TEXTS[30:45])]
FEATURES = np.random.default_rng(0).normal(size=(len(POSTS), 5)).astype(np.float32)
EVERY_LAYER = Design((1, 2, 3, 4), (4,), "fusion", 8)
UPPER_LAYERS = Design((3, 4), (2, 3, 4), "fusion", 8)


@pytest.fixture(scope="module", params=["roberta", "bert"])
def backbone(request, tmp_path_factory):
    return Backbone.resolve(str(write_backbone(request.param, tmp_path_factory.mktemp("b"))))


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MISINFO_CACHE", str(tmp_path))


def stock_and_branch(backbone, design):
    """An `adapters` model whose adapters are far from zero, and a branch with the same weights."""
    torch.manual_seed(1)
    stock = load_with_adapters(backbone, design.adapter_layers, 0.1).eval()
    branch = Branch(design, 64, FEATURES.shape[1], 3).eval()
    for number, ours in branch.adapters.items():
        theirs = stock.encoder.layer[int(number) - 1].output.adapters["task"]
        for parameter in theirs.parameters():
            torch.nn.init.normal_(parameter, std=0.3)
        ours.down.load_state_dict(theirs.adapter_down[0].state_dict())
        ours.up.load_state_dict(theirs.adapter_up.state_dict())
    branch.head.out.weight.data *= 10
    return stock, branch


@torch.no_grad()
def stock_probabilities(backbone, stock, branch):
    """Hugging Face's own tokens, windows, padding and forward pass, one post at a time."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone.id)
    cut = partial(tokenizer, max_length=128, truncation=True, return_overflowing_tokens=True)
    embeddings = []
    for text in Reading.of(POSTS).folded:
        batch = cut(text, padding=True, return_tensors="pt")
        states = stock(batch.input_ids, batch.attention_mask, output_hidden_states=True)
        layers = torch.stack([states.hidden_states[n] for n in branch.design.pooled_layers])
        embeddings.append(layers.mean(0)[batch.attention_mask.bool()].mean(0))
    return branch.head(torch.stack(embeddings), torch.from_numpy(FEATURES)).softmax(1).numpy()


def serve(name, backbone, branches):
    tokenizer = Tokenizer(tokenizer_definition(backbone))
    windows, _ = Reading.of(POSTS).windows(tokenizer, 8, np.ones(len(POSTS), bool))
    assert windows.counts.max() > 2
    network = Network(Encoder.load(backbone, 4, "cpu", torch.float32), branches)
    if name == "torch":
        engine = EagerEngine(REFERENCE, network)
    else:
        spec = EngineSpec("onnx", "cpu", "fp32")
        engine = OnnxEngine(spec, [3] * len(branches), "any", lambda: network)
    return engine.run(windows, np.tile(FEATURES, len(branches)))


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_tasks_on_one_encoder_each_equal_their_own_adapters_model(backbone, engine):
    pairs = [stock_and_branch(backbone, design) for design in (UPPER_LAYERS, EVERY_LAYER)]
    served = serve(engine, backbone, [branch for _, branch in pairs])
    for (stock, branch), found in zip(pairs, served, strict=True):
        expected = stock_probabilities(backbone, stock, branch)
        np.testing.assert_allclose(found, expected, atol=1e-4)
        stock.set_active_adapters(None)
        assert np.abs(stock_probabilities(backbone, stock, branch) - expected).max() > 0.05


def test_layers_above_the_pooled_ones_are_not_run(backbone):
    branch = Branch(Design((), (1, 2), "linear", 8), 64, FEATURES.shape[1], 3)
    ran = []
    hook = torch.nn.modules.module.register_module_forward_hook(lambda m, *_: ran.append(m))
    with hook:
        serve("torch", backbone, [branch, branch])
    layers = [module for module in ran if type(module).__name__ == "Layer"]
    batches = sum(isinstance(module, Network) for module in ran)
    assert len(set(layers)) == 2
    assert len(layers) == 2 * batches  # and two tasks share them


@torch.no_grad()
def test_the_fusion_head_follows_the_papers_equations():
    torch.manual_seed(0)
    head = FusionHead(8, 3, 2).eval()
    e, f = torch.randn(5, 8), torch.rand(5, 3)
    gate = head.gate(torch.cat([head.embedding_view(e), head.feature_view(f)], 1)).softmax(1)
    fused = torch.cat([gate[:, :1] * e, gate[:, 1:] * f], 1)
    torch.testing.assert_close(head(e, f), head.out(torch.tanh(head.dense(fused))))


def test_another_architecture_is_refused_by_name(tmp_path):
    transformers.GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no BERT or RoBERTa"):
        Backbone.resolve(str(tmp_path)).shape()
