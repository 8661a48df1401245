"""Which engine suits this machine, and how to start it."""

from collections.abc import Callable, Sequence

import torch

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.engines.graphs import GraphEngine
from misinfo_model.folder.model import Model
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Network

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
REFERENCE = EngineSpec("torch", "cpu", "fp32")
"""The engine that golden scores come from."""


def _cpu_has_bf16() -> bool:
    # Elsewhere torch emulates bf16, which is slower than fp32.
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def choose(engine: EngineChoice, precision: PrecisionChoice) -> EngineSpec:
    gpu = torch.cuda.is_available()
    sixteen_bits = precision == PrecisionChoice.AUTO and (gpu or _cpu_has_bf16())
    if engine == EngineChoice.ONNX or (engine == EngineChoice.AUTO and not (gpu or sixteen_bits)):
        return EngineSpec("onnx", "cuda" if gpu else "cpu", "fp32")
    if gpu:
        return EngineSpec("torch", "cuda", "fp16" if sixteen_bits else "fp32")
    return EngineSpec("torch", "cpu", "bf16" if sixteen_bits else "fp32")


def start(
    spec: EngineSpec, models: Sequence[Model], encoder: Callable[[str, torch.dtype], Encoder]
) -> Engine:
    """One engine for models that share a backbone. `encoder` loads it for a device and type."""

    def network(device: str) -> Network:
        loaded = encoder(device, DTYPES[spec.precision])
        return Network(loaded, [model.branch(loaded.shape.hidden_size) for model in models])

    if spec.name == "onnx":
        from misinfo_model.engines.onnx import OnnxEngine  # the torch engine need not load it

        labels = [len(model.manifest.labels) for model in models]
        identity = " ".join(model.network_id for model in models)
        return OnnxEngine(spec, labels, identity, lambda: network("cpu"))
    if spec.precision == "fp16" and torch.cuda.get_device_capability() >= (8, 0):
        return GraphEngine(spec, network(spec.device))
    return EagerEngine(spec, network(spec.device))
