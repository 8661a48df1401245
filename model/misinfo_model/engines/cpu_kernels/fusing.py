"""Puts the kernels in the place of an encoder's plain parts."""

from misinfo_model.engines.cpu_kernels.int8 import Int8Linear
from misinfo_model.engines.cpu_kernels.norms import FusedNorm
from misinfo_model.engines.eight_bits.smoothing import replace_products
from misinfo_model.engines.prepacked import prepack
from misinfo_model.network.encoder import Encoder, ResidualNorm


def fuse(encoder: Encoder, int8_scales: bytes | None) -> None:
    if int8_scales:
        replace_products(encoder, int8_scales, Int8Linear)
    else:
        prepack(encoder)
    for name, part in list(encoder.named_modules()):
        if isinstance(part, ResidualNorm):
            encoder.set_submodule(name, FusedNorm(part))
