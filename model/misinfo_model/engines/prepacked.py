"""Matrix products on a CPU, with the weights laid out once in the order that oneDNN reads them."""

import torch
from torch import Tensor, nn

from misinfo_model.engines.hardware import prepacking_pays
from misinfo_model.network.encoder import Encoder, GeluLinear

TYPICAL_TOKENS = 512
"""Only a hint for the layout: a batch may have any size."""


class PrepackedLinear(nn.Module):
    """GELU is applied as each tile of the product is written. No gradient passes through."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, gelu: bool = False) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_TOKENS)
        self._bias = bias
        self._then = ("gelu" if gelu else "none", (), "none")

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, *self._then)
        return y


def prepack(encoder: Encoder) -> Encoder:
    """Speeds up an encoder on a CPU in place, where that pays."""
    if encoder.words.is_cpu and prepacking_pays():
        for layer in encoder.layers:
            for name, part in layer.named_children():
                if isinstance(part, nn.Linear):
                    gelu = isinstance(part, GeluLinear)
                    setattr(layer, name, PrepackedLinear(part.weight, part.bias, gelu))
    return encoder
