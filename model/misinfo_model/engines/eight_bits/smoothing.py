"""Evens out the channels that enter each product, so that eight bits are enough for them.

RoBERTa's activations have channels that are always far from zero, or vary far more than the rest.
A channel's mean is folded into the bias, where rounding cannot touch it, and its spread is shared
with the weights, as in SmoothQuant (Xiao et al., 2023).
"""

from collections.abc import Callable
from dataclasses import dataclass

import safetensors.torch
import torch
from torch import Tensor, nn

from misinfo_model.network.encoder import Encoder

LEAST = 1e-4
"""For a channel that never varied, or that no weight reads."""
_TYPICAL = 0.5
"""A smoothed input's root mean square. FP8 reaches 900 times this, and RoBERTa's spikes 110."""


@dataclass(frozen=True)
class Smoothed:
    """A linear layer as `(x * gain + shift) @ weight.T + bias`, all in fp32."""

    gain: Tensor  # [inputs]
    shift: Tensor  # [inputs]
    weight: Tensor  # [outputs, inputs]
    bias: Tensor  # [outputs]
    after_gelu: bool
    """Whether its input has yet to pass through GELU, which costs least while it is rounded."""
    directions: Tensor  # [any, inputs] the smoothed inputs' main ones, in units of `_TYPICAL`


def replace_products(
    encoder: Encoder, scales: bytes, product: Callable[[Smoothed, torch.dtype], nn.Module]
) -> None:
    dtype, measured = encoder.words.dtype, safetensors.torch.load(scales)
    for name in [name for name, part in encoder.named_modules() if isinstance(part, nn.Linear)]:
        linear = encoder.get_submodule(name)
        weight = linear.get_parameter("weight").float()
        (mean, spread), directions = measured[name].to(weight.device).tensor_split([2])
        gain = (weight.norm(dim=0).clamp(min=LEAST) / spread.clamp(min=LEAST)).sqrt()
        gain *= _TYPICAL / (gain * spread.clamp(min=LEAST)).square().mean().sqrt()
        # Both are rounded first, so that the weights undo exactly what is done to the input.
        gain = gain.to(dtype).float()
        shift = (-mean * gain).to(dtype).float()
        weight = weight / gain
        bias = linear.get_parameter("bias") - weight @ shift
        directions = directions * gain / _TYPICAL
        smoothed = Smoothed(gain, shift, weight, bias, name.endswith(".down"), directions)
        encoder.set_submodule(name, product(smoothed, dtype))
