"""Puts the kernels in the place of an encoder's plain parts."""

import torch

from misinfo_model.engines.eight_bits.smoothing import replace_products
from misinfo_model.engines.kernels.norms import FusedNorm
from misinfo_model.engines.kernels.products import Fp8GeluLinear, Fp8Linear, FusedGeluLinear
from misinfo_model.network.encoder import Encoder, GeluLinear, ResidualNorm


def fuse(encoder: Encoder, fp8_scales: bytes | None) -> None:
    if fp8_scales:
        replace_products(encoder, fp8_scales, Fp8Linear)
    if fp8_scales and torch.cuda.get_device_capability() >= (9, 0):
        for layer in encoder.layers:
            assert isinstance(layer.up, Fp8Linear) and isinstance(layer.down, Fp8Linear)
            layer.up = Fp8GeluLinear(layer.up, layer.down)
    for name, part in list(encoder.named_modules()):
        if isinstance(part, ResidualNorm):
            encoder.set_submodule(name, FusedNorm(part))
        elif isinstance(part, GeluLinear):
            encoder.set_submodule(name, FusedGeluLinear(part))
