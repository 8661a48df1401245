"""The torch engine on a GPU: fused kernels, replayed as one CUDA graph for each batch size."""

import gc
from itertools import accumulate
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from misinfo_model.engines.engine import Engine, EngineSpec, Pending
from misinfo_model.engines.kernels.attention import WindowAttention
from misinfo_model.engines.kernels.fusing import fuse
from misinfo_model.engines.packing import MEAN_WINDOW, Pack
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints

SIZES = (*range(16_384, 2_047, -1_024), 1_536, 1_024, 768, 512, 256, 128)
"""Tokens. Largest first, so that the smaller graphs reuse its memory."""
_POOLED_STREAMS = 32
"""torch hands out this many of each priority, in turn."""
_STREAMS: WeakKeyDictionary[Engine, torch.cuda.Stream] = WeakKeyDictionary()


@njit(cache=True, boundscheck=True)
def _fill(
    words: NDArray[np.int32],
    ends: tuple[int, ...],
    numbers: tuple[Ints, ...],
    lengths: Ints,
    bits: NDArray[np.int32],
) -> None:
    """Each part's values, and then what stands for none. Compiled, so that it keeps the GIL."""
    spare_post, tokens = ends[3] - ends[2] - 1, len(numbers[0])
    first = 0
    for part, spare in enumerate((0, 0, spare_post, 1)):
        words[first : ends[part]] = spare
        for place, value in enumerate(numbers[part]):
            words[first + place] = value
        first = ends[part]
    words[first], words[first + 1 : ends[4]], words[ends[4] :] = 0, tokens, 0
    for window, length in enumerate(lengths):
        words[first + window + 1] = words[first + window] + length
    for place, value in enumerate(bits):
        words[ends[4] + place] = value


class FixedBatch:
    """The network's inputs at one fixed size, in one buffer, so that one copy fills them.

    Spare tokens lie in no window and belong to one spare post, whose result is dropped.
    """

    def __init__(self, tokens: int, features: int, device: str) -> None:
        self.tokens = tokens
        self.windows = tokens // MEAN_WINDOW
        posts = self.windows + 1
        self._table = (posts, features)
        # In words of 32 bits, which hold every id and offset. The features' bits come last.
        self._ends = tuple(accumulate((tokens, tokens, tokens, posts, posts)))
        self.buffer = torch.zeros(
            self._ends[-1] + posts * features, dtype=torch.int32, device=device
        )

    def holds(self, pack: Pack) -> bool:
        return len(pack.ids) <= self.tokens and len(pack.lengths) <= self.windows

    def stage(self, pack: Pack, features: Floats) -> Tensor:
        """The buffer's next contents. torch reuses pinned memory only once its copy is done."""
        staged = torch.empty(len(self.buffer), dtype=torch.int32, pin_memory=self.buffer.is_cuda)
        words, numbers = staged.numpy(), (pack.ids, pack.positions, pack.owners, pack.sizes)
        _fill(words, self._ends, numbers, pack.lengths, features.ravel().view(np.int32))
        return staged

    def run(self, network: Network) -> Tensor:
        """[posts, every branch's outputs side by side]"""
        *numbers, offsets, bits = self.buffer.tensor_split(self._ends)
        features = bits.view(torch.float32).view(self._table)
        inputs = (*(part.long() for part in numbers), features, WindowAttention(offsets))
        return torch.cat(network(*inputs), 1)


def _spare_stream() -> torch.cuda.Stream:
    """Graphs captured on one stream share a cuBLAS workspace, which dies with any one of them.

    So an engine has its own stream, or retiring one model would break another.
    """
    pool = [torch.cuda.Stream() for _ in range(_POOLED_STREAMS)]
    return min(pool, key=list(_STREAMS.values()).count)


class GraphEngine(Engine):
    """Everything is compiled and captured here, so that no live batch pays for it."""

    @torch.no_grad()
    def __init__(self, spec: EngineSpec, network: Network, scales: bytes | None) -> None:
        super().__init__(spec, [branch.outputs for branch in network.branches])
        self._network = network  # the graphs point into its weights
        fuse(network.encoder, scales if spec.precision == "fp8" else None)
        features = sum(branch.features for branch in network.branches)
        memory = torch.cuda.graph_pool_handle()
        self._graphs: list[tuple[FixedBatch, torch.cuda.CUDAGraph, Tensor]] = []
        gc.collect()  # a dead engine's graphs, if freed during a capture, would spoil it
        self._stream = _STREAMS[self] = _spare_stream()
        self._copies = torch.cuda.Stream(priority=-1)  # so never one that is being captured
        self._stream.wait_stream(torch.cuda.current_stream())
        for tokens in SIZES:
            with torch.cuda.stream(self._stream):
                batch = FixedBatch(tokens, features, spec.device)
                batch.run(network)  # compilation cannot happen inside a capture
            graph = torch.cuda.CUDAGraph()
            # Thread-local, because during a reload the old model is serving on another thread.
            with torch.cuda.graph(graph, memory, self._stream, capture_error_mode="thread_local"):
                output = batch.run(network)
            self._graphs.insert(0, (batch, graph, output))
        self._stream.synchronize()

    def _submit(self, pack: Pack, features: Floats) -> Pending:
        batch, graph, output = next(entry for entry in self._graphs if entry[0].holds(pack))
        with torch.cuda.stream(self._copies):  # while the pack before this one is computed
            arrived = batch.stage(pack, features).to(self.spec.device, non_blocking=True)
        self._stream.wait_stream(self._copies)
        arrived.record_stream(self._stream)
        with torch.cuda.stream(self._stream):
            batch.buffer.copy_(arrived)
            graph.replay()
            result = output[: len(features)].to("cpu", non_blocking=True)  # into pinned memory
        done = self._stream.record_event(torch.cuda.Event(blocking=True))

        def collect() -> list[Floats]:
            done.synchronize()
            return np.hsplit(result.numpy(), list(accumulate(self._widths[:-1])))

        return collect
