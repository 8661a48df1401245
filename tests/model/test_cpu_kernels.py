"""Each numba kernel against the plain torch form, on any CPU and any number of threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.nn.functional import gelu

from misinfo_model import InputError
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.cpu_kernels.attention import WindowAttention
from misinfo_model.engines.cpu_kernels.int8 import round_to_levels
from misinfo_model.engines.cpu_kernels.int16 import Int16Linear
from misinfo_model.engines.cpu_kernels.norms import FusedNorm
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.selection import REFERENCE, choose, speed_up
from misinfo_model.network.attention import GroupedAttention
from misinfo_model.network.backbone import Shape
from misinfo_model.network.encoder import Adapter, Encoder, ResidualNorm

BOUNDS = {torch.float32: 2e-5, torch.bfloat16: 4e-3}


@pytest.fixture(autouse=True, params=[1, 3])
def _threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    torch.manual_seed(0)
    with torch.no_grad():
        yield
    torch.set_num_threads(before)


def error(found, expected):
    """In the worst row, so that one wrong token shows. NaN fails every comparison."""
    found, expected = found.float().flatten(1), expected.flatten(1)
    return ((found - expected).norm(dim=1) / expected.norm(dim=1)).max()


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("head", [32, 64])
@pytest.mark.parametrize("lengths", [[1], [128, 2, 31, 32, 33, 65, 127]])
def test_attention_stays_within_each_window(dtype, head, lengths):
    qkv = (2 * torch.randn(sum(lengths), 3, 2, head)).to(dtype)
    qkv[0, 1] *= 100  # scores far beyond what an exponential holds
    expected = GroupedAttention.over(np.array(lengths))(qkv.double())
    assert error(WindowAttention.over(np.array(lengths))(qkv), expected) < BOUNDS[dtype]


def test_a_window_is_attended_alike_whatever_came_before_it():
    qkv = torch.randn(135, 3, 2, 64)
    qkv[:128] = torch.nan
    together = WindowAttention.over(np.array([128, 7]))(qkv)
    assert torch.equal(together[128:], WindowAttention.over(np.array([7]))(qkv[128:]))


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("tokens", [1, 37])
def test_the_residual_the_adapter_and_both_norms(dtype, adapted, tokens):
    norm, adapter = ResidualNorm(384, 1e-5), Adapter(384) if adapted else None
    for parameter in norm.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    x, change = (torch.randn(2, tokens, 384) + 1).to(dtype)
    x[::5, 7] = 900  # as in RoBERTa's outlier channels
    expected = norm(x.float(), change.float(), adapter)
    found = FusedNorm(norm)(x, change, adapter and adapter.to(dtype))
    assert error(found, expected) < BOUNDS[dtype]


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("after_gelu", [False, True])
def test_rows_are_smoothed_mixed_and_rounded_to_the_nearest_level(dtype, after_gelu):
    x, gain, shift = (3 * torch.randn(7, 192)).to(dtype), torch.rand(192), torch.randn(192)
    x[1, :2] = torch.tensor([500, -500])
    mixing = torch.ones(1, 1)
    for _ in range(6):
        mixing = torch.kron(mixing, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    smoothed = (gelu(x.float()) if after_gelu else x.float()) * gain + shift
    expected = (smoothed.view(-1, 64) @ mixing).view(7, 192)
    levels, steps = round_to_levels(x, after_gelu, gain, shift)
    torch.testing.assert_close(steps, expected.abs().amax(1) / 127, rtol=1e-3, atol=0)
    assert (levels.float() - 128 - expected / steps[:, None]).abs().max() < 0.52


def test_a_row_of_zeros_is_rounded_to_zeros():
    levels, steps = round_to_levels(torch.zeros(1, 64), False, torch.ones(64), torch.zeros(64))
    assert (levels == 128).all() and steps.isfinite().all()


@pytest.mark.parametrize("fault", [torch.nan, torch.inf, -torch.inf])
@pytest.mark.parametrize("after_gelu", [False, True])
def test_rounding_hides_no_fault_and_spreads_none(fault, after_gelu):
    x = torch.randn(4, 192)
    x[[0, 1, 2], [0, 100, 191]] = fault
    _, steps = round_to_levels(x, after_gelu, torch.ones(192), torch.zeros(192))
    assert steps.isfinite().tolist() == [False, False, False, True]


@pytest.mark.parametrize("after_gelu", [False, True])
@pytest.mark.parametrize("tokens", [1, 6, 7, 1001])
def test_an_int16_product_is_near_the_exact_one(after_gelu, tokens):
    linear, x = torch.nn.Linear(256, 192), 3 * torch.randn(tokens, 256)
    x[::5, 7], x[::3, 8] = 900, -900
    found = Int16Linear(linear, after_gelu)(x)
    expected = linear.double()(gelu(x.double()) if after_gelu else x.double())
    assert found.shape == expected.shape and error(found, expected) < 5e-4


@pytest.mark.parametrize("width", [64, 4096])
def test_no_int16_level_or_sum_overflows(width):
    """A sum is largest where a row is its weights, and a level where it stands alone."""
    linear = torch.nn.Linear(width, 16)
    linear.weight[:5] = 0
    linear.weight[0], linear.weight[1, 0], linear.weight[2, :2], linear.weight[3, :3] = 1, 1, -1, 1
    x = torch.cat([linear.weight, -linear.weight])
    assert error(Int16Linear(linear, False)(x), linear(x)) < 2e-3


def test_gelu_is_near_the_exact_one_in_its_tails_too():
    identity = torch.nn.Linear(64, 64)
    identity.weight[:], identity.bias[:] = torch.eye(64), 0
    x = torch.zeros(2002, 64)
    x[:, 0] = torch.cat([torch.linspace(-12, 12, 2000), torch.tensor([-1e4, 1e4])])
    torch.testing.assert_close(Int16Linear(identity, True)(x), gelu(x), rtol=1e-6, atol=3e-5)


@pytest.mark.parametrize("fault", [torch.nan, torch.inf, -torch.inf])
@pytest.mark.parametrize("after_gelu", [False, True])
def test_an_int16_row_depends_on_no_other_and_hides_no_fault(fault, after_gelu):
    product, x = Int16Linear(torch.nn.Linear(192, 64), after_gelu), torch.randn(9, 192)
    x[[0, 1, 2], [0, 100, 191]] = fault
    found = product(x)
    assert not found[:3].isfinite().any()
    assert torch.equal(found[3:], torch.cat([product(row) for row in x[3:].split(1)]))


def test_two_models_run_at_once_as_in_a_reload():
    attend, inputs = WindowAttention.over(np.full(8, 50)), torch.randn(20, 400, 3, 2, 64)
    with ThreadPoolExecutor(2) as pool:
        assert all(map(torch.equal, pool.map(attend, inputs), map(attend, inputs), strict=True))


@pytest.mark.parametrize("precision", ["fp32", "bf16", "int16"])
def test_the_kernels_are_put_in_once_however_many_networks_share_the_encoder(precision):
    encoder = Encoder(Shape("bert", 10, 64, 128, 2, 1), 1)
    spec = EngineSpec("torch", "cpu", precision)
    assert speed_up(spec, encoder) == WindowAttention.over
    parts = list(encoder.modules())
    assert isinstance(encoder.layers[0].output_norm, FusedNorm)
    assert sum(isinstance(part, Int16Linear) for part in parts) == 4 * (precision == "int16")
    speed_up(spec, encoder)
    assert list(encoder.modules()) == parts


def test_the_engine_that_checks_the_kernels_does_not_use_them(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    for spec in (REFERENCE, choose(EngineChoice.TORCH, PrecisionChoice.FP32)):
        encoder = Encoder(Shape("bert", 10, 64, 128, 2, 1), 1)
        assert speed_up(spec, encoder) == GroupedAttention.over
        assert isinstance(encoder.layers[0].output_norm, ResidualNorm)


def test_a_backbone_that_the_kernels_cannot_take_runs_plainly_in_bf16_and_not_in_int8():
    encoder = Encoder(Shape("bert", 10, 312, 1200, 12, 1), 1)
    with pytest.raises(InputError, match=r"int8 cannot run this backbone.*64 divides"):
        speed_up(EngineSpec("torch", "cpu", "int8"), encoder, b"scales")
    assert speed_up(EngineSpec("torch", "cpu", "bf16"), encoder) == GroupedAttention.over
    assert isinstance(encoder.layers[0].output_norm, ResidualNorm)
