"""A sublayer's residual, its adapter and both norms, with nothing written in between."""

# Triton has no stubs, and reads a kernel's annotations as its own types.
# mypy: disable-error-code="import-untyped, no-untyped-def, untyped-decorator"

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from misinfo_model.engines.kernels.adapters import Folded, add_adapt_norm
from misinfo_model.engines.kernels.rounding import Rounding, store_rounded
from misinfo_model.network.encoder import Adapter, ResidualNorm

_COLUMNS = 64
"""In a tile of the adapter's kernel. Every usual backbone's width is a multiple of 64."""
FEW_TOKENS = 2048
_NARROWEST_TALL = 384


def _tile_rows(tokens: int, width: int) -> int:
    """Tall tiles use Hopper's larger products, but few tokens in them leave most of a GPU idle.

    For a narrow backbone, CUDA 12.8's assembler miscompiles those products.
    """
    return 16 if tokens <= FEW_TOKENS or width < _NARROWEST_TALL else 64


@triton.jit
def add_norm(
    x, change, gain, bias, out, scales, rounded, eps: tl.constexpr, width: tl.constexpr,
    span: tl.constexpr,
):  # fmt: skip
    columns = tl.arange(0, span)
    inside, places = columns < width, tl.program_id(0) * width + columns
    total = tl.load(x + places, inside, 0.0).to(tl.float32) + tl.load(change + places, inside, 0.0)
    centred = tl.where(inside, total - tl.sum(total) / width, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred) / width + eps)
    result = normal * tl.load(gain + columns, inside) + tl.load(bias + columns, inside)
    tl.store(out + places, result.to(out.dtype.element_ty), inside)
    if rounded is not None:
        store_rounded(result, scales, rounded, places, columns, inside, width)


class FusedNorm(nn.Module):
    def __init__(self, norm: ResidualNorm, rounding: Rounding | None = None) -> None:
        """`rounding` is that of the product that reads its result."""
        super().__init__()
        self._rounding = rounding
        self._folded: dict[Adapter, Folded] = {}
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps

    def forward(self, x: Tensor, change: Tensor, adapter: Adapter | None = None) -> Tensor:
        (tokens, width), out = x.shape, torch.empty_like(x)
        inputs = (x, change, self.weight, self.bias)
        rounding = self._rounding
        outputs = (out, rounding.scales, rounding.twin_of(out)) if rounding else (out, None, None)
        if adapter is None:
            add_norm[(tokens,)](*inputs, *outputs, self.eps, width, triton.next_power_of_2(width))
            return out
        if adapter not in self._folded:
            self._folded[adapter] = Folded.of(adapter, self.weight, self.bias)
        folded, rows = self._folded[adapter], _tile_rows(tokens, width)
        add_adapt_norm[(triton.cdiv(tokens, rows),)](
            *inputs, *outputs, *folded, tokens, self.eps, width, len(folded.down), rows, _COLUMNS
        )
        return out
