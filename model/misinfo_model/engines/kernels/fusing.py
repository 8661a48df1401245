"""Puts the kernels in the place of an encoder's plain parts."""

from typing import Any

import torch
from torch import nn

from misinfo_model.engines.eight_bits.smoothing import replace_products
from misinfo_model.engines.kernels.attention import RoundedAttention
from misinfo_model.engines.kernels.norms import FusedNorm
from misinfo_model.engines.kernels.products import Fp8GeluLinear, Fp8Linear, FusedGeluLinear
from misinfo_model.engines.kernels.rounding import Rounding
from misinfo_model.network.encoder import Encoder


def fuse(encoder: Encoder, fp8_scales: bytes | None) -> None:
    """Several engines may share an encoder, which the first of them fuses."""
    if any(isinstance(part, FusedNorm) for part in encoder.modules()):
        return
    if fp8_scales:
        replace_products(encoder, fp8_scales, Fp8Linear)
    layers: list[Any] = list(encoder.layers)  # whose parts change their types
    for layer, above in zip(layers, [*layers[1:], None], strict=True):
        layer.attention_norm = FusedNorm(layer.attention_norm, _rounding(layer.up))
        layer.output_norm = FusedNorm(layer.output_norm, _rounding(above and above.qkv))
        if rounding := _rounding(layer.mix):
            layer.attention = RoundedAttention(layer.attention, rounding)
        if not isinstance(layer.up, Fp8Linear):
            layer.up = FusedGeluLinear(layer.up)
        elif torch.cuda.get_device_capability() >= (9, 0):
            layer.up = Fp8GeluLinear(layer.up, layer.down)


def _rounding(product: nn.Module | None) -> Rounding | None:
    return product.rounding if isinstance(product, Fp8Linear) else None
