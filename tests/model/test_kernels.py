"""The Triton kernels, as far as a machine with no GPU can take them."""

import os
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from misinfo_model.engines.eight_bits.smoothing import Smoothed
from misinfo_model.network.encoder import Adapter, ResidualNorm

triton = pytest.importorskip("triton")

SHARED_MEMORY = {89: 99 * 1024, 90: 227 * 1024, 120: 99 * 1024}
"""For one program, on Ada, Hopper and the smaller Blackwell GPUs. No Ampere GPU has less."""
LEAST_SHARED_MEMORY = min(SHARED_MEMORY.values())
TWO_ON_HOPPER = 113 * 1024
"""For each of two programs on one multiprocessor."""


def test_each_kernel_equals_its_plain_form(tiny_backbone):
    checks = Path(__file__).with_name("kernel_checks.py")
    interpret = "0" if torch.cuda.is_available() else "1"
    environment = os.environ | {"TRITON_INTERPRET": interpret, "BACKBONE": str(tiny_backbone)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", checks]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def target(capability):
    from triton.backends.compiler import GPUTarget

    return GPUTarget("cuda", capability, 32)


def compiled_for(capability, kernel, arguments, options):
    from triton.runtime.jit import mangle_type

    given = list(zip(kernel.params, arguments, strict=True))
    signature = {p.name: "constexpr" if p.is_constexpr else mangle_type(a) for p, a in given}
    constants = {p.name: argument for p, argument in given if signature[p.name] == "constexpr"}
    aligned = {(p.num,): [["tt.divisibility", 16]] for p, a in given if torch.is_tensor(a)}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    return triton.compile(source, target(capability), options)


def compiling_instead(monkeypatch, capability):
    """Each kernel's binary, by name, once it is launched."""
    binaries = {}

    def compile_instead(kernel, *arguments, grid, warmup, **options):
        binaries[kernel.__name__] = compiled_for(capability, kernel, arguments, options)

    gpu = Mock(multi_processor_count=132, shared_memory_per_block_optin=SHARED_MEMORY[capability])
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda: gpu)
    driver = Mock(active=Mock(get_current_target=lambda: target(capability)))
    monkeypatch.setattr("triton.language.target_info.driver", driver)
    monkeypatch.setattr(triton.JITFunction, "run", compile_instead)
    return binaries


def unset_registers(binary, folder):
    """The uniform registers that its machine code reads before anything has written them."""
    (folder / "kernel").write_bytes(binary.asm["cubin"])
    command = [triton.knobs.nvidia.nvdisasm.path, "-c", folder / "kernel"]
    code = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    written, unset = set(), set()
    for name, operands in re.findall(r"\*/ +(?:@\S+ +)?(U\S+|\w+UR\S*|VOTEU\S*) (.*);", code):
        registers = [int(number) for number in re.findall(r"UR(\d+)", operands)]
        if re.match(r"(U?P\w+, )?UR\d", operands):
            result, *registers = registers
            unset |= set(registers) - written
            written |= {result, result + (".64" in name or "WIDE" in name)}
    assert written
    return unset


@pytest.mark.parametrize("width", [64, 384, 768, 1024])
def test_the_assembler_gets_a_large_packs_adapters_right_for_hopper(monkeypatch, tmp_path, width):
    """CUDA 12.8's can take a product's address in shared memory from an unset register."""
    from misinfo_model.engines.kernels.norms import FusedNorm

    binaries = compiling_instead(monkeypatch, 90)
    with torch.device("meta"):
        x = torch.empty(16_384, width).half()
        norm, adapter = ResidualNorm(width, 1e-5).half(), Adapter(width).half()
        FusedNorm(norm)(x, x, adapter.requires_grad_(False))
    assert not unset_registers(binaries["add_adapt_norm"], tmp_path)


@pytest.mark.parametrize("tokens", [256, 4096], ids=["small pack", "large pack"])
@pytest.mark.parametrize("capability", SHARED_MEMORY)
def test_the_launches_for_roberta_large_compile_for_each_gpu(monkeypatch, capability, tokens):
    from misinfo_model.engines.kernels.attention import WindowAttention
    from misinfo_model.engines.kernels.norms import FusedNorm
    from misinfo_model.engines.kernels.products import Fp8GeluLinear, Fp8Linear

    binaries = compiling_instead(monkeypatch, capability)
    with torch.device("meta"):
        x = torch.empty(tokens, 4096, dtype=torch.float16)
        parts = map(torch.empty, (4096, 4096, (1024, 4096), 1024))
        product = Fp8Linear(Smoothed(*parts, True, torch.empty(0, 4096)), x.dtype)
        attend = WindowAttention(torch.empty(9, dtype=torch.int32))
        attend(x[:, :3072].unflatten(1, (3, 16, 64)), product.rounding.scales)
        norm = FusedNorm(ResidualNorm(1024, 1e-5).half(), product.rounding)
        for adapter in (None, Adapter(1024).half().requires_grad_(False)):
            norm(x[:, :1024], x[:, :1024], adapter)
        widen = Fp8GeluLinear(product, product) if capability >= 90 else product.rounding
        assert len(widen(x)) == tokens

    assert len(binaries) == 4 + (capability >= 90)
    for name, binary in binaries.items():
        assert binary.asm["cubin"]
        assert "ld.global.b8" not in binary.asm["ptx"]  # a byte at a time
        is_paired = (name, capability) == ("multiply_gelu_round", 90)
        assert binary.metadata.shared <= (TWO_ON_HOPPER if is_paired else LEAST_SHARED_MEMORY)
        assert ("mma" in binary.asm["ptx"]) == (name not in ("add_norm", "smooth_and_round"))
    assert "satfinite.e4m3" in binaries["smooth_and_round"].asm["ptx"]
