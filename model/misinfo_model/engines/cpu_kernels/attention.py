"""Attention within short windows, in fp32. One thread does all of a window's head in its cache."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numba import njit
from torch import Tensor

from misinfo_model.engines.cpu_kernels.lanes import LANES, Array, exp2, filled, larger, load, store
from misinfo_model.engines.cpu_kernels.launch import launcher, share
from misinfo_model.text.windows import Ints

_ROWS = 4
"""Of a product's tile: enough sums to keep the multipliers busy."""


@njit(inline="always")
def _multiply(left: Array, right: Array, out: Array, rows: int, depth: int, columns: int) -> None:
    """out = left @ right. It rounds `rows` and `columns` up to whole tiles."""
    for column in range(0, columns, LANES):
        for row in range(0, rows, _ROWS):
            a = b = c = d = filled(0)
            for k in range(depth):
                shared = load(right, (k, column))
                a += shared * left[row, k]
                b += shared * left[row + 1, k]
                c += shared * left[row + 2, k]
                d += shared * left[row + 3, k]
            store(out, (row, column), a)
            store(out, (row + 1, column), b)
            store(out, (row + 2, column), c)
            store(out, (row + 3, column), d)


@njit(inline="always")
def _softmax(scores: Array, keys: int) -> None:
    """Down each column, in place, and in base 2."""
    highest, sums = load(scores, (0, 0)), filled(0)
    for key in range(keys):
        highest = larger(highest, load(scores, (key, 0)))
    for key in range(keys):
        weights = exp2(load(scores, (key, 0)) - highest)
        store(scores, (key, 0), weights)
        sums += weights
    share = 1 / sums
    for key in range(keys):
        store(scores, (key, 0), load(scores, (key, 0)) * share)


def attend_windows(
    thread: int,
    threads: int,
    qkv: Array,
    offsets: Ints,
    parts: Array,
    turned: Array,
    scores: Array,
    out: Array,
) -> None:
    """Each lane is one query, so the softmax needs no sums across lanes."""
    _, _, heads, width = qkv.shape
    part, asking, weights = parts[thread], turned[thread], scores[thread]
    q, k, v, by_query = part[0], part[1], part[2], weights.T
    scale = np.float32(math.log2(math.e) / math.sqrt(width))
    own = share(thread, threads, len(qkv) * heads)
    for task in range((len(offsets) - 1) * heads):
        window, head = divmod(task, heads)
        start, length = offsets[window], offsets[window + 1] - offsets[window]
        if not own.start <= start * heads + head * length < own.stop:
            continue
        for token in range(length):
            for column in range(0, width, LANES):
                store(q, (token, column), load(qkv, (start + token, 0, head, column)) * scale)
                store(k, (token, column), load(qkv, (start + token, 1, head, column)))
                store(v, (token, column), load(qkv, (start + token, 2, head, column)))
        for first in range(0, length, LANES):
            queries = min(LANES, length - first)
            for query in range(queries):
                for column in range(width):
                    asking[column, query] = q[first + query, column]
            _multiply(k, asking, weights, length, width, LANES)
            _softmax(weights, length)
            _multiply(by_query, v, q, queries, length, width)  # over queries that are done with
            for query in range(queries):
                for column in range(0, width, LANES):
                    store(out, (start + first + query, head, column), load(q, (query, column)))


_attend_windows = launcher(attend_windows)


@dataclass(frozen=True)
class WindowAttention:
    offsets: Ints  # [windows + 1]
    longest: int

    @classmethod
    def over(cls, lengths: Ints) -> Self:
        return cls(np.cumsum(np.append(0, lengths)), int(lengths.max()))

    def __call__(self, qkv: Tensor) -> Tensor:
        (tokens, _, heads, width), rows = qkv.shape, self.longest + _ROWS
        shapes = ((3, rows, width), (width, LANES), (rows, LANES))
        scratch = (np.zeros((torch.get_num_threads(), *shape), np.float32) for shape in shapes)
        out = qkv.new_empty(tokens, heads, width)
        _attend_windows(qkv, self.offsets, *scratch, out)
        return out
