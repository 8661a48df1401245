"""A sublayer's residual and its norm, in one pass over memory."""

import math

import torch
from torch import Tensor, nn

from misinfo_model.engines.cpu_kernels.lanes import LANES, Array, filled, load, store, total
from misinfo_model.engines.cpu_kernels.launch import launcher, share
from misinfo_model.network.encoder import Adapter, ResidualNorm


def add_norm(
    thread: int,
    threads: int,
    x: Array,
    change: Array,
    gain: Array,
    bias: Array,
    eps: float,
    out: Array,
) -> None:
    tokens, width = x.shape
    for row in share(thread, threads, tokens):
        sums = squares = filled(0)
        for column in range(0, width, LANES):
            sums += load(x, (row, column)) + load(change, (row, column))
        mean = total(sums) / width
        for column in range(0, width, LANES):
            centred = load(x, (row, column)) + load(change, (row, column)) - mean
            squares += centred * centred
        scale = 1 / math.sqrt(total(squares) / width + eps)
        for column in range(0, width, LANES):
            normal = (load(x, (row, column)) + load(change, (row, column)) - mean) * scale
            store(out, (row, column), normal * load(gain, (column,)) + load(bias, (column,)))


_add_norm = launcher(add_norm)


class FusedNorm(nn.Module):
    def __init__(self, norm: ResidualNorm) -> None:
        super().__init__()
        self._settings = (norm.weight.detach().float(), norm.bias.detach().float(), norm.eps)

    def forward(self, x: Tensor, change: Tensor, adapter: Adapter | None = None) -> Tensor:
        out = torch.empty_like(x)
        _add_norm(x, change, *self._settings, out)
        if adapter is not None:
            _add_norm(x, adapter(out).add_(change), *self._settings, out)
        return out
