"""Attention within short windows: one program for each window and head."""

# Triton has no stubs, and reads a kernel's annotations as its own types.
# mypy: disable-error-code="import-untyped, no-untyped-def, untyped-decorator"

from dataclasses import dataclass
from math import e, log2

import triton
import triton.language as tl
from torch import Tensor, nn

from misinfo_model.engines.eight_bits.fp8 import FP8
from misinfo_model.engines.kernels.rounding import Rounding, store_rounded
from misinfo_model.network.encoder import SelfAttention

_QUERIES, _KEYS = 64, 32
"""Tokens in a tile. Most posts fit one tile of queries, and waste little of their last of keys."""


@triton.jit
def attend_windows(
    qkv,
    offsets,
    out,
    scales,  # or None, for 16 bits
    scale: tl.constexpr,
    width: tl.constexpr,
    head: tl.constexpr,
    queries: tl.constexpr,
    keys: tl.constexpr,
):
    window = tl.program_id(0) // (width // head)
    columns = (tl.program_id(0) % (width // head) * head + tl.arange(0, head))[None, :]
    start, end = tl.load(offsets + window), tl.load(offsets + window + 1)
    for first_query in range(start, end, queries):
        asking = (first_query + tl.arange(0, queries))[:, None]
        q = tl.load(qkv + asking * 3 * width + columns, asking < end, 0.0)
        # The softmax is built up tile by tile, relative to the highest score so far.
        highest = tl.full([queries, 1], -1e30, tl.float32)
        total = tl.zeros([queries, 1], tl.float32)
        mixed = tl.zeros([queries, head], tl.float32)
        for first_key in range(start, end, keys):
            asked = first_key + tl.arange(0, keys)
            k_places = qkv + asked[:, None] * 3 * width + width + columns
            k = tl.load(k_places, asked[:, None] < end, 0.0)
            v = tl.load(k_places + width, asked[:, None] < end, 0.0)
            scores = tl.where(asked[None, :] < end, tl.dot(q, tl.trans(k)) * scale, -1e30)
            raised = tl.maximum(highest, tl.max(scores, 1, keep_dims=True))
            weights, kept = tl.exp2(scores - raised), tl.exp2(highest - raised)
            total = total * kept + tl.sum(weights, 1, keep_dims=True)
            mixed = tl.dot(weights.to(v.dtype), v, mixed * kept)
            highest = raised
        result, places = mixed * (1 / total), asking * width + columns
        if scales is None:
            tl.store(out + places, result.to(q.dtype), asking < end)
        else:
            store_rounded(result, scales, out, places, columns, asking < end, width)


@dataclass(frozen=True)
class WindowAttention:
    """One launch for all windows, so a CUDA graph can fix it. It skips the tokens in no window."""

    offsets: Tensor  # [windows + 1] int32

    def __call__(self, qkv: Tensor, scales: Tensor | None = None) -> Tensor:
        tokens, _, heads, head = qkv.shape
        out = qkv.new_empty(tokens, heads, head, dtype=qkv.dtype if scales is None else FP8)
        scale, grid = log2(e) / head**0.5, ((len(self.offsets) - 1) * heads,)
        attend_windows[grid](
            qkv.contiguous(), self.offsets, out, scales, scale, heads * head, head,
            _QUERIES, _KEYS, num_stages=2,
        )  # fmt: skip
        return out


class RoundedAttention(nn.Module):
    """Writes its result in FP8, as the product after it reads it."""

    def __init__(self, attention: SelfAttention, rounding: Rounding) -> None:
        super().__init__()
        self._split, self._scales = attention.split, rounding.scales

    def forward(self, qkv: Tensor, attend: WindowAttention) -> Tensor:
        return attend(qkv.view(-1, *self._split), self._scales).flatten(1)
