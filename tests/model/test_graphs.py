"""The GPU engines beside the CPU's, and which engine each GPU gets."""

import gc
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnxruntime
import pytest
import torch

from misinfo_model import Classifier, InputError, MisinfoError
from misinfo_model.engines import hardware
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.selection import REFERENCE, choose
from misinfo_model.folder.storage import read_model
from misinfo_model.network.backbone import Backbone
from misinfo_train.gate import scales_for
from tests.backbones import TEXTS


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_gpu_scores_as_the_cpu_does(train_tiny, engine):
    if engine == "onnx" and "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime was built without CUDA")
    folder = train_tiny(few_shot=False)
    on_gpu, on_cpu = (
        Classifier.load(folder, engine=engine, cache=0),
        Classifier([read_model(folder)], REFERENCE, cache=0),
    )
    for texts in (TEXTS[:1], TEXTS * 3, ["a"] * 5000, [" ".join(TEXTS)]):
        found, expected = (c.run(c.prepare(texts))["misinformation"] for c in (on_gpu, on_cpu))
        np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.skipif(not hardware.gpu_has_fp8(), reason="there is no GPU with FP8")
def test_fp8_on_a_gpu_errs_about_as_much_as_the_gates_emulation(tiny_model):
    """Not in the same way: fp16's last bit decides roundings, and that moves scores as far."""
    model = read_model(tiny_model)
    model = replace(model, scales=scales_for(model, TEXTS, REFERENCE))
    specs = REFERENCE, *(EngineSpec("torch", device, "fp8") for device in ("cuda", "cpu"))
    each = (Classifier([model], spec) for spec in specs)
    exact, found, emulated = (c.run(c.prepare(TEXTS))["misinformation"] for c in each)
    assert np.abs(found - exact).mean() < 1.5 * np.abs(emulated - exact).mean()
    np.testing.assert_allclose(found, emulated, atol=0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_reloaded_model_outlives_the_one_that_it_replaces(tiny_model):
    serving = Classifier.load(tiny_model, cache=0)
    expected = [pytest.approx(each.scores, abs=1e-5) for each in serving.score(TEXTS)]
    for _ in range(2):
        with ThreadPoolExecutor(1) as thread:
            loading = thread.submit(Classifier.load, tiny_model, cache=0)
            while not loading.done():  # the old graphs replay while the new ones are captured
                assert [each.scores for each in serving.score(TEXTS)] == expected
        serving = loading.result()
        gc.collect()
        torch.cuda.empty_cache()
        assert [each.scores for each in serving.score(TEXTS)] == expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("few_shot", [True, False])
def test_a_seed_gives_the_same_weights_on_a_gpu(train_tiny, few_shot):
    first, second = (read_model(train_tiny(few_shot=few_shot)) for _ in range(2))
    assert first.weights == second.weights


@pytest.mark.parametrize(("capability", "reason"), [((7, 5), "Ampere"), ((9, 0), "headers")])
def test_kernels_are_not_tried_where_they_would_fail(
    tiny_backbone, monkeypatch, capability, reason
):
    def compile_without_headers():
        raise subprocess.CalledProcessError(1, "gcc")

    driver = pytest.importorskip("triton").runtime.driver
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda: capability)
    monkeypatch.setattr(type(driver), "active", property(lambda _: compile_without_headers()))
    assert reason in hardware.kernel_obstacle(Backbone.resolve(str(tiny_backbone)).shape())


def test_a_gpu_without_fp8_serves_in_fp16_and_refuses_fp8(monkeypatch):
    monkeypatch.setattr(hardware, "has_gpu", lambda: True)
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda: (8, 6))
    for engine in EngineChoice:
        assert str(choose(engine, PrecisionChoice.AUTO)).endswith("on cuda in fp16")
    with pytest.raises(InputError, match="Ada, Hopper"):
        choose(EngineChoice.AUTO, PrecisionChoice.FP8)


def test_the_fp16_graph_that_onnx_gives_a_gpu_scores_as_fp32_does(tiny_model):
    half, full = (
        Classifier([read_model(tiny_model)], spec)
        for spec in (EngineSpec("onnx", "cpu", "fp16"), REFERENCE)
    )
    found, expected = (c.run(c.prepare(TEXTS[:40]))["misinformation"] for c in (half, full))
    assert 1e-6 < np.abs(found - expected).max() < 0.02


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnx_never_takes_the_cpu_in_place_of_a_gpu(tiny_model, capfd):
    with pytest.raises(MisinfoError, match="cannot use this GPU"):
        Classifier([read_model(tiny_model)], EngineSpec("onnx", "cuda", "fp16"))
    assert not capfd.readouterr().out  # `score` writes its verdicts there


def test_onnx_says_why_cuda_failed_and_does_not_try_the_cpu(tiny_model, monkeypatch, capfd):
    create = Mock(side_effect=RuntimeError("CUDA failure 35:\n driver version is insufficient"))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime.InferenceSession, "_create_inference_session", create)
    with pytest.raises(MisinfoError, match=r"this GPU \(CUDA failure 35: driver version"):
        Classifier([read_model(tiny_model)], EngineSpec("onnx", "cuda", "fp16"))
    assert create.call_count == 1
    assert not capfd.readouterr().out


def test_every_library_that_onnx_needs_on_a_gpu_is_installed_but_the_driver():
    provider = Path(onnxruntime.__file__).parent / "capi" / "libonnxruntime_providers_cuda.so"
    if not provider.exists():
        pytest.skip("this ONNX Runtime was built without CUDA")
    linked = subprocess.check_output(["ldd", provider], text=True)
    installed = {file.name for file in provider.parents[2].glob("nvidia/*/lib/*")}
    assert "libcublas" in linked
    assert set(re.findall(r"(libcu\S+) => not found", linked)) - installed <= {"libcuda.so.1"}
