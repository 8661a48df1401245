"""A frozen matrix product that passes gradients, with both its layouts prepared once on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn

from misinfo_model.engines.hardware import prepacking_pays
from misinfo_model.engines.prepacked import PrepackedLinear


class FrozenLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.dtype = linear.weight.dtype
        self.ahead = PrepackedLinear(linear.weight, linear.bias)
        self.back = PrepackedLinear(linear.weight.T.contiguous())

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = _Product.apply(x.to(self.dtype), self)
        return y


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, layer: FrozenLinear) -> Any:
        ctx.layer = layer
        return layer.ahead(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return ctx.layer.back(gradient.contiguous()), None


def prepare_frozen_weights(model: nn.Module, dtype: torch.dtype) -> None:
    """Every frozen matrix would otherwise be converted, and on a CPU laid out, at every step."""
    for module in list(model.modules()):
        for name, part in module.named_children():
            if isinstance(part, nn.Linear) and not part.weight.requires_grad:
                part.to(dtype)
                if part.weight.is_cpu and prepacking_pays():
                    setattr(module, name, FrozenLinear(part))
