"""What this machine's processors can do."""

import logging
import re
import sys
from importlib import import_module

import torch

from misinfo_model.errors import whereabouts
from misinfo_model.network.backbone import Shape

_log = logging.getLogger(__name__)


def has_gpu() -> bool:
    if not torch.cuda.is_available():
        return False
    # torch reports a GPU that is older than any it was built for, and then fails on it.
    major, minor = torch.cuda.get_device_capability()
    built_for = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if 10 * major + minor < min(map(int, built_for), default=0):
        _log.warning("this GPU is too old for the installed torch, so the CPU is used")
        return False
    return True


def gpu_has_fp8() -> bool:
    return has_gpu() and torch.cuda.get_device_capability() >= (8, 9)


def shape_obstacle(shape: Shape) -> str | None:
    """Why no processor's kernels can run this backbone, if they cannot."""
    head = shape.hidden_size / shape.num_attention_heads
    if shape.hidden_size % 64 or shape.intermediate_size % 64 or head not in (32, 64):
        return "the kernels need widths that 64 divides, and heads of 32 or 64"
    return None


def kernel_obstacle(shape: Shape) -> str | None:
    """Why the Triton kernels cannot run this backbone on this GPU, if they cannot."""
    if torch.cuda.get_device_capability() < (8, 0):
        return "this GPU is older than Ampere"
    try:
        import_module("triton").runtime.driver.active.get_current_target()  # it builds a C module
    except Exception as error:
        return f"compiling needs Triton, gcc or clang, and Python's headers: {whereabouts(error)}"
    return shape_obstacle(shape)


def prepacking_pays() -> bool:
    # With AVX2 alone, torch's plain products are a quarter faster than oneDNN's.
    return cpu_has_int8() and torch.cpu._is_avx512_supported()


def cpu_has_bf16() -> bool:
    # Elsewhere torch emulates bf16, which is slower than fp32.
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def int16_pays() -> bool:
    # The kernel is made for AVX2's registers and GNU OpenMP. AVX512 doubles fp32's speed.
    has_only_avx2 = torch.cpu._is_avx2_supported() and not torch.cpu._is_avx512_supported()
    return has_only_avx2 and sys.platform == "linux"


def cpu_has_int8() -> bool:
    return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported())
