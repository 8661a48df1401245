"""The torch engine on a GPU: fused kernels, replayed as one CUDA graph for each batch size."""

import gc
from itertools import accumulate
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from misinfo_model.engines.engine import Engine, EngineSpec, Pending
from misinfo_model.engines.fixed_batch import SIZES, FixedBatch
from misinfo_model.engines.kernels.attention import WindowAttention
from misinfo_model.engines.kernels.fusing import fuse
from misinfo_model.engines.packing import Pack
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats

_POOLED_STREAMS = 32
"""torch hands out this many of each priority, in turn."""
_STREAMS: WeakKeyDictionary[Engine, torch.cuda.Stream] = WeakKeyDictionary()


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
                batch.run(network, WindowAttention)  # compilation cannot happen inside a capture
            graph = torch.cuda.CUDAGraph()
            # Thread-local, because during a reload the old model is serving on another thread.
            with torch.cuda.graph(graph, memory, self._stream, capture_error_mode="thread_local"):
                output = batch.run(network, WindowAttention)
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
