"""The 8-bit products against the exact one, on inputs with RoBERTa's kinds of outliers."""

import copy

import pytest
import safetensors.torch
import torch
from torch.nn.functional import gelu

from misinfo_model.engines import hardware
from misinfo_model.engines.cpu_kernels.int8 import Int8Linear
from misinfo_model.engines.eight_bits.fp8 import EmulatedFp8Linear
from misinfo_model.engines.eight_bits.scales import measure_scales
from misinfo_model.engines.eight_bits.smoothing import Smoothed, replace_products
from misinfo_model.network.backbone import Backbone, Shape
from misinfo_model.network.encoder import Encoder

needs_int8 = pytest.mark.skipif(not hardware.cpu_has_int8(), reason="this CPU has no AVX2")


@pytest.mark.parametrize(
    ("product", "bound"),
    [pytest.param(Int8Linear, 0.015, marks=needs_int8), (EmulatedFp8Linear, 0.06)],
)
@torch.no_grad()
def test_outlier_channels_and_tokens_cost_the_others_no_digits(tiny_backbone, product, bound):
    torch.manual_seed(0)
    exact = Encoder.load(Backbone.resolve(str(tiny_backbone)), 1, "cpu", torch.float32)
    layer, x, wide = exact.layers[0], torch.randn(200, 64), torch.randn(200, 128)
    x[:, 3] += 100  # always far from zero
    x[:, 5] *= 30  # varies far more than the rest, and is weighted less
    layer.qkv.weight[:, 5] /= 30
    scales = measure_scales(
        exact, lambda: (layer.qkv(x), layer.mix(x), layer.up(x), layer.down(gelu(wide)))
    )
    rounded = copy.deepcopy(exact)
    replace_products(rounded, scales, product)
    x[0] *= 1000  # one token of the batch
    pairs = (
        (rounded.layers[0].qkv(x)[1:], layer.qkv(x)[1:]),
        (rounded.layers[0].down(wide), layer.down(gelu(wide))),
    )
    for found, expected in pairs:
        assert 1e-4 < (found - expected).norm() / (expected - expected.mean(0)).norm() < bound


@needs_int8
def test_no_pair_of_int8_products_overflows_on_a_cpu_without_vnni():
    weight, x = torch.zeros(64, 64), torch.zeros(64, 64)
    weight[:, 0] = x[:, 0] = 1  # once mixed, every channel of both is at its largest
    directions = 100 * torch.randn(8, 64, generator=torch.Generator().manual_seed(0))
    linear = Int8Linear(
        Smoothed(torch.ones(64), x[0] * 0, weight, x[0] * 0, False, directions), x.dtype
    )
    torch.testing.assert_close(linear(x), torch.ones(64, 64), atol=0.01, rtol=0)


@pytest.mark.parametrize("product", [pytest.param(Int8Linear, marks=needs_int8), EmulatedFp8Linear])
@torch.no_grad()
def test_what_a_posts_tokens_share_is_spared_the_weights_errors(product):
    torch.manual_seed(0)
    exact = Encoder(Shape("bert", 10, 512, 64, 8, 1), 1)
    layer, topics = exact.layers[0], torch.randn(8, 512)
    x = torch.randn(40, 1, 8) @ topics + torch.randn(40, 100, 512)  # [posts, tokens, width]

    def run():
        for pack in x[:20].flatten(0, 1).chunk(3):
            layer.qkv(pack), layer.mix(pack), layer.down(layer.up(pack))

    def pooled_error(scales):
        replace_products(rounded := copy.deepcopy(exact), scales, product)
        gaps = [(rounded.layers[0].mix(post) - layer.mix(post)).mean(0) for post in x[20:]]
        return torch.stack(gaps).norm()

    scales = measure_scales(exact, run)
    undirected = {name: rows[:2] for name, rows in safetensors.torch.load(scales).items()}
    assert pooled_error(scales) < 0.6 * pooled_error(safetensors.torch.save(undirected))
    assert measure_scales(exact, run) == scales
