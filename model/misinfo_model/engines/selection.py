"""Which engine suits this machine, and how to start it."""

import logging
import re
from collections.abc import Callable

import torch

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.engines.graphs import GraphEngine, obstacle
from misinfo_model.network.fused import Network

_log = logging.getLogger(__name__)

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
REFERENCE = EngineSpec("torch", "cpu", "fp32")
"""The engine that golden scores come from."""


def _has_gpu() -> bool:
    if not torch.cuda.is_available():
        return False
    # torch reports a GPU that is older than any it was built for, and then fails on it.
    major, minor = torch.cuda.get_device_capability()
    built_for = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if 10 * major + minor < min(map(int, built_for), default=0):
        _log.warning("this GPU is too old for the installed torch, so the CPU is used")
        return False
    return True


def _cpu_has_bf16() -> bool:
    # Elsewhere torch emulates bf16, which is slower than fp32.
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def choose(engine: EngineChoice, precision: PrecisionChoice) -> EngineSpec:
    gpu = _has_gpu()
    sixteen_bits = precision == PrecisionChoice.AUTO and (gpu or _cpu_has_bf16())
    if engine == EngineChoice.ONNX or (engine == EngineChoice.AUTO and not (gpu or sixteen_bits)):
        return EngineSpec("onnx", "cuda" if gpu else "cpu", "fp32")
    if gpu:
        return EngineSpec("torch", "cuda", "fp16" if sixteen_bits else "fp32")
    return EngineSpec("torch", "cpu", "bf16" if sixteen_bits else "fp32")


def start(
    spec: EngineSpec,
    labels: list[int],
    identity: str,
    build: Callable[[str, torch.dtype], Network],
    scales: bytes | None = None,
) -> Engine:
    """`build` makes the network for a device and a type, and `identity` names its weights."""
    dtype = DTYPES[spec.precision]
    if spec.name == "onnx":
        from misinfo_model.engines.onnx import OnnxEngine  # the torch engine need not load it

        return OnnxEngine(spec, labels, identity, lambda: build("cpu", dtype))
    network = build(spec.device, dtype)
    if spec.precision == "fp16" and spec.compiled:
        if not (reason := obstacle(network)):
            return GraphEngine(spec, network)
        _log.warning("running without CUDA graphs, and so more slowly: %s", reason)
    return EagerEngine(spec, network)
