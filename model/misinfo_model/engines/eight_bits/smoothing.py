"""Evens out the channels that enter each product, so that eight bits are enough for them.

RoBERTa's activations have channels that are always far from zero, or vary far more than the rest.
A channel's mean is folded into the bias, where rounding cannot touch it, and its spread is shared
with the weights, as in SmoothQuant (Xiao et al., 2023).
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import safetensors.torch
import torch
from torch import Tensor, nn

from misinfo_model.engines.prepacked import PrepackedLinear
from misinfo_model.network.encoder import Encoder

_LEAST = 1e-4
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


def _names(encoder: Encoder, *kinds: type[nn.Module]) -> list[str]:
    return [name for name, part in encoder.named_modules() if isinstance(part, kinds)]


def measure_scales(encoder: Encoder, run: Callable[[], object]) -> bytes:
    """Safetensors: for each product, [2, inputs] means and standard deviations during `run`."""
    totals: dict[str, Tensor] = {}

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        x = inputs[0].float()
        moments = torch.stack([torch.ones_like(x).sum(0), x.sum(0), x.square().sum(0)])
        totals[name] = totals.get(name, 0) + moments.double()

    with ExitStack() as hooks:
        for name in _names(encoder, nn.Linear, PrepackedLinear):
            linear = encoder.get_submodule(name)
            hooks.enter_context(linear.register_forward_pre_hook(partial(note, name)))
        run()
    scales = {}
    for name, (count, sums, squares) in totals.items():
        mean = sums / count
        spread = (squares / count - mean**2).clamp(min=0).sqrt()
        scales[name] = torch.stack([mean, spread]).float().cpu()
    return safetensors.torch.save(scales)


def replace_products(
    encoder: Encoder, scales: bytes, product: Callable[[Smoothed, torch.dtype], nn.Module]
) -> None:
    dtype, measured = encoder.words.dtype, safetensors.torch.load(scales)
    for name in _names(encoder, nn.Linear):
        linear = encoder.get_submodule(name)
        weight = linear.get_parameter("weight").float()
        mean, spread = measured[name].to(weight.device)
        gain = (weight.norm(dim=0).clamp(min=_LEAST) / spread.clamp(min=_LEAST)).sqrt()
        gain *= _TYPICAL / (gain * spread.clamp(min=_LEAST)).square().mean().sqrt()
        # Both are rounded first, so that the weights undo exactly what is done to the input.
        gain = gain.to(dtype).float()
        shift = (-mean * gain).to(dtype).float()
        weight = weight / gain
        bias = linear.get_parameter("bias") - weight @ shift
        smoothed = Smoothed(gain, shift, weight, bias, name.endswith(".down"))
        encoder.set_submodule(name, product(smoothed, dtype))
