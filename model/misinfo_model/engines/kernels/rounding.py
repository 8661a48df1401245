"""A product's input in FP8: rounded by the kernel that makes it, or else by one of its own."""

# Triton has no stubs, and reads a kernel's annotations as its own types.
# mypy: disable-error-code="import-untyped, no-untyped-def, untyped-decorator"

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary
from triton.language.target_info import cuda_capability_geq

from misinfo_model.engines.eight_bits.fp8 import FP8
from misinfo_model.engines.eight_bits.smoothing import Smoothed


@triton.jit
def gelu(y):
    """Its tanh form."""
    inner = y * (0.7978846 + 0.0356774 * y * y)
    tanh = tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [inner], y.dtype, True, 1)
    return 0.5 * y * tanh + 0.5 * y


@triton.jit
def store_rounded(values, scales, rounded, places, columns, inside, width: tl.constexpr):
    """scales: [2, width], each column's gain and shift. Triton's cast saturates."""
    gain = tl.load(scales + columns, columns < width)
    values = values * gain + tl.load(scales + width + columns, columns < width)
    if not cuda_capability_geq(9):
        # Ada's cast first cuts to fp16. Its last bit is set if any below it is, or ties would err.
        bits = values.to(tl.int32, bitcast=True)
        values = (bits | (((bits & 0x1FFF) + 0x1FFF) & 0x2000)).to(tl.float32, bitcast=True)
    tl.store(rounded + places, values.to(rounded.dtype.element_ty), inside)


@triton.jit
def smooth_and_round(
    x, scales, rounded, after_gelu: tl.constexpr, width: tl.constexpr, span: tl.constexpr
):
    columns = tl.arange(0, span)
    inside, places = columns < width, tl.program_id(0) * width + columns
    row = tl.load(x + places, inside).to(tl.float32)
    if after_gelu:
        row = gelu(row)
    store_rounded(row, scales, rounded, places, columns, inside, width)


class Rounding:
    """Of one product's input."""

    def __init__(self, smoothed: Smoothed, dtype: torch.dtype) -> None:
        self.scales = torch.stack([smoothed.gain, smoothed.shift]).to(dtype)  # which holds both
        self._after_gelu, self._twins = smoothed.after_gelu, WeakTensorKeyDictionary()

    def twin_of(self, x: Tensor) -> Tensor:
        """For the kernel that writes `x` to fill, where `x` is needed in 16 bits as well."""
        twin = self._twins[x] = torch.empty_like(x, dtype=FP8)
        return twin

    def __call__(self, x: Tensor) -> Tensor:
        if x.dtype == FP8:
            return x
        if x not in self._twins:
            (tokens, width), twin = x.shape, self.twin_of(x)
            span = triton.next_power_of_2(width)
            smooth_and_round[(tokens,)](x, self.scales, twin, self._after_gelu, width, span)
        rounded: Tensor = self._twins.pop(x)
        return rounded
