"""The library's matrix products, with GELU and the cast to FP8 fused on either side."""

# Triton has no stubs, and reads a kernel's annotations as its own types.
# mypy: disable-error-code="import-untyped, no-untyped-def, untyped-decorator"

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from misinfo_model.engines.eight_bits.fp8 import FP8, LEAST, TOP, round_rows
from misinfo_model.engines.eight_bits.smoothing import Smoothed
from misinfo_model.network.encoder import GeluLinear


class FusedGeluLinear(nn.Module):
    """cuBLAS applies GELU as it writes the product. It uses the tanh form, within 0.0005."""

    def __init__(self, linear: GeluLinear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch._addmm_activation(self.bias, x, self.weight.T, use_gelu=True)


@triton.jit
def smooth_and_round(
    x,
    gain,
    shift,
    out,
    steps,
    after_gelu: tl.constexpr,
    top: tl.constexpr,
    least: tl.constexpr,
    width: tl.constexpr,
    span: tl.constexpr,
):
    columns = tl.arange(0, span)
    inside, places = columns < width, tl.program_id(0) * width + columns
    row = tl.load(x + places, inside, 0.0).to(tl.float32)
    if after_gelu:
        row = 0.5 * row * (1 + tl.erf(row * 0.7071067811865476))
    row = row * tl.load(gain + columns, inside, 0.0) + tl.load(shift + columns, inside, 0.0)
    step = tl.maximum(tl.max(tl.abs(row)), least) / top
    tl.store(steps + tl.program_id(0), step)
    tl.store(out + places, (row / step).to(out.dtype.element_ty), inside)


class Fp8Linear(nn.Module):
    def __init__(self, smoothed: Smoothed, dtype: torch.dtype) -> None:
        super().__init__()
        self._gain, self._shift = smoothed.gain, smoothed.shift
        self._bias, self._after_gelu = smoothed.bias.to(dtype), smoothed.after_gelu
        self._weight, steps = round_rows(smoothed.weight)
        self._steps = steps.view(1, -1)

    def forward(self, x: Tensor) -> Tensor:
        tokens, width = x.shape
        rounded, steps = torch.empty_like(x, dtype=FP8), x.new_empty(tokens, 1, dtype=torch.float32)
        smooth_and_round[(tokens,)](
            x, self._gain, self._shift, rounded, steps,
            self._after_gelu, TOP, LEAST, width, triton.next_power_of_2(width),
        )  # fmt: skip
        # No fast accumulation: it drops bits that the gate's emulation keeps.
        return torch._scaled_mm(
            rounded, self._weight.T, steps, self._steps, self._bias, out_dtype=x.dtype
        )
