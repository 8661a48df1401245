"""FP8 products: a scale for each token, and one for each output channel."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from misinfo_model.engines.eight_bits.smoothing import Smoothed
from misinfo_model.engines.hardware import cpu_has_bf16

FP8 = torch.float8_e4m3fn
TOP = torch.finfo(FP8).max
LEAST = 1e-20


def round_rows(x: Tensor) -> tuple[Tensor, Tensor]:
    """[rows, columns] in FP8, and [rows, 1] what to multiply them by."""
    steps = x.abs().amax(1, keepdim=True).clamp(min=LEAST) / TOP
    return (x / steps).to(FP8), steps


class EmulatedFp8Linear(nn.Module):
    """The same rounding on any device, for the fidelity gate. bf16 holds every FP8 number."""

    def __init__(self, smoothed: Smoothed, dtype: torch.dtype) -> None:
        super().__init__()
        self._gain, self._shift, self._bias = smoothed.gain, smoothed.shift, smoothed.bias
        self._after_gelu = smoothed.after_gelu
        weight, steps = round_rows(smoothed.weight)
        self._weight = weight.to(dtype if weight.is_cpu and cpu_has_bf16() else torch.float32)
        self._steps = steps.T

    def forward(self, x: Tensor) -> Tensor:
        exact = gelu(x.float()) if self._after_gelu else x.float()
        rounded, steps = round_rows(torch.addcmul(self._shift, exact, self._gain))
        y = linear(rounded.to(self._weight.dtype), self._weight)
        return torch.addcmul(self._bias, y * steps, self._steps).to(x.dtype)
