"""Each Triton kernel against the plain torch form: on a GPU, or else under Triton's interpreter.

Triton chooses its interpreter when it is imported, so test_kernels.py runs this in a new process.
"""

import os
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import triton.language as tl
from triton.runtime import interpreter

from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.eight_bits.fp8 import EmulatedFp8Linear
from misinfo_model.engines.eight_bits.scales import measure_scales
from misinfo_model.engines.eight_bits.smoothing import Smoothed, replace_products
from misinfo_model.engines.fixed_batch import FixedBatch
from misinfo_model.engines.kernels import norms, rounding
from misinfo_model.engines.kernels.attention import WindowAttention
from misinfo_model.engines.kernels.fusing import fuse
from misinfo_model.engines.kernels.norms import FusedNorm
from misinfo_model.engines.kernels.products import Fp8GeluLinear, Fp8Linear
from misinfo_model.engines.packing import Pack
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.network.attention import GroupedAttention
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.network.encoder import Adapter, Encoder, ResidualNorm
from misinfo_model.network.fused import Branch, Network
from misinfo_model.text.windows import Windows

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(autouse=True)
def _seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def error(found, expected):
    """In the worst row, so that one wrong token shows. NaN fails every comparison."""
    found, expected = found.cpu().float().flatten(1), expected.flatten(1)
    return ((found - expected).norm(dim=1) / expected.norm(dim=1)).max()


@pytest.mark.parametrize("head", [32, 64])
def test_attention_stays_within_each_window(head):
    lengths = np.array([2, 32, 33, 65, 128])  # on both sides of the tiles' edges
    qkv = (2 * torch.randn(lengths.sum(), 3, 3, head)).half()
    expected = GroupedAttention.over(lengths)(qkv.float())
    offsets = torch.tensor([0, *lengths.cumsum(), len(qkv)], dtype=torch.int32, device=DEVICE)
    spare = torch.cat([qkv, torch.full_like(qkv[:9], torch.nan)]).to(DEVICE)
    assert error(WindowAttention(offsets)(spare)[: len(qkv)], expected) < 2e-3


@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("width", [64, 384] if DEVICE == "cpu" else [64, 128, 384, 768, 1024])
@pytest.mark.parametrize("few_tokens", [0, 100], ids=["large pack", "small pack"])
def test_the_residual_the_adapter_and_both_norms(monkeypatch, few_tokens, width, adapted):
    monkeypatch.setattr(norms, "FEW_TOKENS", few_tokens)
    norm, adapter = ResidualNorm(width, 1e-5), Adapter(width) if adapted else None
    for parameter in (*norm.parameters(), *(adapter.parameters() if adapter else ())):
        parameter += 0.2 * torch.randn_like(parameter)
    x, change = torch.randn(2, 37, width).half() + 1
    x[::5, 7] = 900  # as in RoBERTa's outlier channels; its square is beyond fp16
    expected = norm(x.float(), change.float(), adapter)
    adapter = adapter and adapter.to(DEVICE).half()
    found = FusedNorm(norm.to(DEVICE).half())(x.to(DEVICE), change.to(DEVICE), adapter)
    assert error(found, expected) < 3e-3


@pytest.fixture(params=[(8, 9), (9, 0)], ids=["ada", "hopper"])
def hopper(monkeypatch, request):
    """The interpreter's own cast drops the carry into the exponent, and makes 1.0 of 1.99."""
    if DEVICE == "cuda" and torch.cuda.get_device_capability() < request.param:
        pytest.skip("this GPU is older")
    if DEVICE == "cpu":
        monkeypatch.setattr("torch.cuda.get_device_capability", lambda: request.param)
        gpu = Mock(multi_processor_count=2, shared_memory_per_block_optin=0)
        monkeypatch.setattr("torch.cuda.get_device_properties", lambda: gpu)
    own, hopper = interpreter._convert_float, request.param >= (9, 0)

    def convert(values, source, target, rounding):
        if target != tl.float8e4nv:
            return own(values, source, target, rounding)
        if not hopper:  # Ada cuts to fp16 first
            values = (values.view(np.int32) & ~0x1FFF).view(np.float32)
        return torch.tensor(values).to(torch.float8_e4m3fn).view(torch.uint8).numpy()

    def tanh(_, inputs):
        return tl.tensor(
            interpreter.TensorHandle(np.tanh(inputs.handle.data), tl.float32), inputs.type
        )

    monkeypatch.setattr(interpreter, "_convert_float", convert)
    if DEVICE == "cpu":  # it has no assembly, of which tanh is the only piece
        monkeypatch.setattr(
            tl, "inline_asm_elementwise", lambda code, _, given, *__: tanh(code, *given)
        )
    return hopper


def test_fp8_products_round_as_the_gates_emulation_does(hopper):
    def smoothed(inputs, outputs, after_gelu):
        weight = torch.randn(outputs, inputs) / inputs**0.5
        scales = (torch.rand(inputs) + 0.5).half(), (torch.randn(inputs) / 9).half()
        parts = *(each.float() for each in scales), weight, torch.randn(outputs)
        directions = torch.empty(0, inputs)  # with any, two devices might round a weight apart
        on_device = Smoothed(*(p.to(DEVICE) for p in parts), after_gelu, directions.to(DEVICE))
        emulated = EmulatedFp8Linear(Smoothed(*parts, after_gelu, directions), torch.float32)
        return emulated, Fp8Linear(on_device, torch.float16)

    (plain_up, up), (plain_down, down) = smoothed(192, 320, False), smoothed(320, 64, True)
    x = (torch.randn(144, 192) * torch.logspace(-1, 1, 144)[:, None]).half()
    x[3, 5] = 5000  # beyond FP8
    wide, widen = plain_up(x.float()), Fp8GeluLinear(up, down) if hopper else up
    # Rounding to FP8 in some other way would differ by about 0.03.
    assert error(up(x.to(DEVICE)), wide) < 0.003
    found, expected = down(widen(x.to(DEVICE))).cpu(), plain_down(wide)
    assert error(found, expected) < 0.03  # a value on a boundary may round either way
    assert ((found - expected).norm(dim=1) / expected.norm(dim=1)).median() < 0.008


def test_in_fp8_each_kernel_rounds_for_the_product_that_reads_it(hopper, monkeypatch):
    def layers(encoder, x, attend):
        adapters = adapter.to(x), None, None
        for layer, own in zip(encoder.layers, adapters, strict=True):
            x = layer(x, attend, own)
        return x

    load = partial(Encoder.load, Backbone.resolve(os.environ["BACKBONE"]), 3)
    plain, fused, adapter = load("cpu", torch.float32), load(DEVICE, torch.float16), Adapter(64)
    x, lengths = torch.randn(48, 64).half(), np.array([15, 33])
    run_plain = partial(layers, plain, x.float(), GroupedAttention.over(lengths))
    scales = measure_scales(plain, run_plain)
    replace_products(plain, scales, EmulatedFp8Linear)
    expected, kernel = run_plain(), rounding.smooth_and_round
    monkeypatch.setattr(kernel, "run", apart := Mock(wraps=kernel.run))
    fuse(fused, scales)
    offsets = torch.tensor([0, 15, 48], dtype=torch.int32, device=DEVICE)
    assert error(layers(fused, x.to(DEVICE), WindowAttention(offsets)), expected) < 0.08
    with_gelu = torch.cuda.get_device_capability() < (9, 0)
    assert apart.call_count == 1 + 3 * with_gelu  # the embeddings


def test_the_fused_network_padded_to_a_fixed_size_scores_as_the_plain_one():
    def network(device, dtype):
        torch.manual_seed(0)
        designs = Design((2,), (1, 2), "fusion", 8), Design((), (1,), "linear", 8)
        encoder = Encoder.load(Backbone.resolve(os.environ["BACKBONE"]), 2, device, dtype)
        return Network(encoder, [Branch(design, 64, 2, 2) for design in designs])

    plain, fused = network("cpu", torch.float32), network(DEVICE, torch.float16)
    fuse(fused.encoder, None)
    batch, rng = FixedBatch(32, 4, DEVICE), np.random.default_rng(0)
    for sizes in ([20, 12], [8] * 4, [3]):  # full of tokens, full of posts, and nearly empty
        windows = Windows(rng.integers(5, 1000, sum(sizes)), np.array(sizes))
        features = rng.normal(size=(len(sizes), 4)).astype(np.float32)
        assert batch.holds(Pack.of(windows))
        batch.buffer.copy_(batch.stage(Pack.of(windows), features))
        expected = np.hstack(EagerEngine(REFERENCE, plain).run(windows, features))
        np.testing.assert_allclose(
            batch.run(fused, WindowAttention)[: len(sizes)].cpu(), expected, atol=1e-3
        )
