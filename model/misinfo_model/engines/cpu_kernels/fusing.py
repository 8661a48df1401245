"""Puts the kernels in the place of an encoder's plain parts."""

from torch import nn

from misinfo_model.engines.cpu_kernels.int8 import Int8Linear
from misinfo_model.engines.cpu_kernels.int16 import Int16Linear
from misinfo_model.engines.cpu_kernels.norms import FusedNorm
from misinfo_model.engines.eight_bits.smoothing import replace_products
from misinfo_model.engines.engine import Precision
from misinfo_model.engines.prepacked import prepack
from misinfo_model.network.encoder import Encoder, ResidualNorm


def fuse(encoder: Encoder, precision: Precision, scales: bytes | None) -> None:
    if precision == "int8":
        assert scales
        replace_products(encoder, scales, Int8Linear)
    elif precision != "int16":
        prepack(encoder)
    for layer in encoder.layers:
        for name, part in layer.named_children():
            if isinstance(part, ResidualNorm):
                setattr(layer, name, FusedNorm(part))
            elif isinstance(part, nn.Linear) and precision == "int16":
                # `up` loses its GELU, which costs least while `down` rounds its input.
                setattr(layer, name, Int16Linear(part, after_gelu=name == "down"))
