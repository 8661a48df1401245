"""FP8 products. Its numbers float, so smoothed inputs need no scale, and weights only one."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from misinfo_model.engines.eight_bits.smoothing import Smoothed
from misinfo_model.engines.eight_bits.steering import steered
from misinfo_model.engines.hardware import cpu_has_bf16

FP8 = torch.float8_e4m3fn
_TOP = torch.finfo(FP8).max


def round_weight(smoothed: Smoothed) -> tuple[Tensor, Tensor]:
    """In FP8, and the number to multiply it by."""
    step = smoothed.weight.abs().max().clamp(min=1e-20) / _TOP
    levels = steered(
        smoothed.weight / step,
        smoothed.directions,
        lambda block, nudge: (block + nudge).clamp(-_TOP, _TOP).to(FP8).float(),
    )
    return levels.to(FP8), step


class EmulatedFp8Linear(nn.Module):
    """The same rounding on any device, for the fidelity gate. bf16 holds every FP8 number."""

    def __init__(self, smoothed: Smoothed, dtype: torch.dtype) -> None:
        super().__init__()
        self._gain, self._shift, self._bias = smoothed.gain, smoothed.shift, smoothed.bias
        self._after_gelu = smoothed.after_gelu
        weight, self._step = round_weight(smoothed)
        self._weight = weight.to(dtype if weight.is_cpu and cpu_has_bf16() else torch.float32)

    def forward(self, x: Tensor) -> Tensor:
        exact = gelu(x.float()) if self._after_gelu else x.float()
        rounded = torch.addcmul(self._shift, exact, self._gain).clamp_(-_TOP, _TOP).to(FP8)
        y = linear(rounded.to(self._weight.dtype), self._weight)
        return torch.addcmul(self._bias, y, self._step).to(x.dtype)
