"""The GPU engine. Its padding and its compiled layers are checked without a GPU too."""

import gc
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from misinfo_model import Classifier
from misinfo_model.engines import graphs
from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.packing import Pack
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.folder.storage import read_model
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Branch, Network
from misinfo_model.text.windows import Windows
from tests.backbones import TEXTS


def network(backbone, dtype=torch.float32):
    torch.manual_seed(0)
    encoder = Encoder.load(Backbone.resolve(str(backbone)), 4, "cpu", dtype)
    return Network(encoder, [Branch(Design((3, 4), (3, 4), "fusion", 8), 64, 2, 2)])


def attention_by_offsets(offsets):
    """What flash attention computes. Like it, this leaves the tokens in no window unwritten."""

    def attend(qkv):
        attended = torch.full_like(qkv[:, 0], torch.nan)
        for first, last in pairwise(offsets):
            q, k, v = qkv[first:last].permute(1, 2, 0, 3)
            attended[first:last] = scaled_dot_product_attention(q, k, v).transpose(0, 1)
        return attended

    return attend


def test_padding_to_a_fixed_size_changes_no_score(tiny_backbone, monkeypatch):
    monkeypatch.setattr(graphs, "FlashAttention", attention_by_offsets)
    served, batch = network(tiny_backbone), graphs.FixedBatch(256, 2, "cpu")
    rng = np.random.default_rng(0)
    for sizes in ([131, 125], [8] * 32, [3]):  # full of tokens, full of posts, and nearly empty
        windows = Windows(rng.integers(5, 1000, sum(sizes)), np.array(sizes))
        features = rng.normal(size=(len(sizes), 2)).astype(np.float32)
        assert batch.holds(Pack.of(windows))
        batch.fill(Pack.of(windows), features)
        expected = EagerEngine(REFERENCE, served).run(windows, features)[0]
        np.testing.assert_allclose(batch.run(served)[0][: len(sizes)], expected, atol=1e-5)


def test_every_layer_and_size_shares_two_compiled_graphs(tiny_backbone):
    served = network(tiny_backbone, torch.float16).to("meta")
    compiled = []
    torch.compiler.reset()
    graphs.compile_layers(served, lambda graph, _: compiled.append(graph) or graph)
    with torch.no_grad():
        for tokens in graphs.SIZES:
            (output,) = graphs.FixedBatch(tokens, 2, "meta").run(served)
            assert output.shape == (tokens // 8 + 1, 2)
    assert len(compiled) == 2  # with an adapter, and without


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_gpu_scores_as_the_cpu_does(train_tiny, engine):
    folder = train_tiny(few_shot=False)
    on_gpu, on_cpu = (
        Classifier.load(folder, engine=engine),
        Classifier([read_model(folder)], REFERENCE),
    )
    for texts in (TEXTS[:1], TEXTS * 3, ["a"] * 5000, [" ".join(TEXTS)]):
        found, expected = (c.run(c.prepare(texts))["misinformation"] for c in (on_gpu, on_cpu))
        np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_reloaded_model_outlives_the_one_that_it_replaces(tiny_model):
    serving = Classifier.load(tiny_model)
    expected = serving.score(TEXTS)
    for _ in range(2):
        serving = Classifier.load(tiny_model)
        gc.collect()
        torch.cuda.empty_cache()
        assert serving.score(TEXTS) == expected


@pytest.mark.parametrize(
    ("capability", "path", "reason"), [((7, 5), None, "flash"), ((9, 0), "", "gcc or clang")]
)
def test_graphs_are_not_tried_where_they_would_fail(
    tiny_backbone, monkeypatch, capability, path, reason
):
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda: capability)
    monkeypatch.delenv("CC", raising=False)
    if path is not None:
        monkeypatch.setenv("PATH", path)
    assert reason in graphs.obstacle(network(tiny_backbone))
