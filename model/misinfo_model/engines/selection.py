"""Which engine suits this machine, and how to start it."""

import logging
from collections.abc import Callable, Iterable

import torch

from misinfo_model.engines import hardware
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.cpu_kernels.attention import WindowAttention
from misinfo_model.engines.cpu_kernels.fusing import fuse
from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.eight_bits.fp8 import EmulatedFp8Linear
from misinfo_model.engines.eight_bits.smoothing import replace_products
from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.engines.prepacked import prepack
from misinfo_model.errors import InputError
from misinfo_model.network.attention import AttentionOver, GroupedAttention
from misinfo_model.network.backbone import Shape
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Network

_log = logging.getLogger(__name__)

_CPU_DTYPE = torch.bfloat16 if hardware.cpu_has_bf16() else torch.float32
DTYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "int16": torch.float32,
    "int8": _CPU_DTYPE,
    "fp8": torch.float16,
}
"""Of everything but the products that are in integers or in FP8."""
REFERENCE = EngineSpec("torch", "cpu", "fp32", compiled=False)
"""The engine that golden scores come from. It uses none of our kernels, and so can check them."""


def choose(
    engine: EngineChoice, precision: PrecisionChoice, backbones: Iterable[Shape] = ()
) -> EngineSpec:
    """`auto` never takes eight bits, whose scores can stray further than 16 bits' bound."""
    if precision in (PrecisionChoice.INT8, PrecisionChoice.FP8):
        return _in_eight_bits(engine, precision)
    auto = precision == PrecisionChoice.AUTO
    if hardware.has_gpu():
        onnx = engine == EngineChoice.ONNX
        return EngineSpec("onnx" if onnx else "torch", "cuda", "fp16" if auto else "fp32")
    if auto and engine != EngineChoice.ONNX:
        if hardware.cpu_has_bf16():
            return EngineSpec("torch", "cpu", "bf16")
        if hardware.prepacking_pays():
            return EngineSpec("torch", "cpu", "fp32")
        if hardware.int16_pays() and not any(map(hardware.shape_obstacle, backbones)):
            return EngineSpec("torch", "cpu", "int16")
    return REFERENCE if engine == EngineChoice.TORCH else EngineSpec("onnx", "cpu", "fp32")


def _in_eight_bits(engine: EngineChoice, precision: PrecisionChoice) -> EngineSpec:
    if engine == EngineChoice.ONNX:
        raise InputError(f"only the torch engine has {precision}: leave out --engine")
    if precision == PrecisionChoice.INT8 and hardware.cpu_has_int8():
        return EngineSpec("torch", "cpu", "int8")
    if precision == PrecisionChoice.FP8 and hardware.gpu_has_fp8():
        return EngineSpec("torch", "cuda", "fp8")
    needs = "an x86 CPU with AVX2" if precision == "int8" else "an Ada, Hopper or later GPU"
    raise InputError(f"{precision} needs {needs}, and this machine has none: leave out --precision")


def start(
    spec: EngineSpec,
    widths: list[int],
    identity: str,
    build: Callable[[str, torch.dtype], Network],
    scales: bytes | None = None,
) -> Engine:
    """`build` makes the network for a device and a type, and `identity` names its weights.

    The network's encoder is sped up in place. Eight bits need `scales`.
    """
    is_emulated = (spec.precision, spec.device) == ("fp8", "cpu")
    dtype = _CPU_DTYPE if is_emulated else DTYPES[spec.precision]
    if spec.name == "onnx":
        from misinfo_model.engines.onnx import OnnxEngine  # the torch engine need not load it

        return OnnxEngine(spec, widths, identity, lambda: build("cpu", dtype))
    network = build(spec.device, dtype)
    if spec.device == "cuda" and spec.precision != "fp32" and spec.compiled:
        if not (reason := hardware.kernel_obstacle(network.encoder.shape)):
            from misinfo_model.engines.graphs import GraphEngine  # it needs Triton

            return GraphEngine(spec, network, scales)
        if spec.precision == "fp8":
            raise InputError(f"fp8 cannot run here ({reason}): leave out --precision")
        _log.warning("running without fused kernels or CUDA graphs, and so slowly: %s", reason)
    return EagerEngine(spec, network, speed_up(spec, network.encoder, scales))


def check_backbone(spec: EngineSpec, shape: Shape) -> None:
    if spec.precision == "int8" and (reason := hardware.shape_obstacle(shape)):
        raise InputError(f"int8 cannot run this backbone ({reason}): leave out --precision")


def speed_up(spec: EngineSpec, encoder: Encoder, scales: bytes | None = None) -> AttentionOver:
    """Readies an encoder for plain calls, in place, and gives the attention that suits it."""
    check_backbone(spec, encoder.shape)
    is_plain = spec == REFERENCE or spec.device == "cuda" or spec.precision == "fp8"
    if not is_plain and not hardware.shape_obstacle(encoder.shape):
        fuse(encoder, spec.precision, scales)
        return WindowAttention.over
    if spec.precision == "fp8":
        assert scales
        replace_products(encoder, scales, EmulatedFp8Linear)
    else:
        prepack(encoder)
    return GroupedAttention.over
