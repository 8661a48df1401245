"""The torch engine on a GPU: compiled layers, replayed as one CUDA graph for each batch size."""

import os
import shutil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.engines.packing import MEAN_WINDOW, Pack
from misinfo_model.network.attention import FlashAttention
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats

SIZES = (16_384, 12_288, 8_192, 6_144, 4_096, 3_072, 2_048, 1_024, 512, 256, 128)
"""Tokens. Largest first, so that the smaller graphs reuse its memory."""


class FixedBatch:
    """The network's inputs at one fixed size, which a smaller pack is padded to.

    Spare tokens lie in no window and belong to one spare post, whose result is dropped.
    """

    def __init__(self, tokens: int, features: int, device: str) -> None:
        self.tokens = tokens
        self.windows = tokens // MEAN_WINDOW
        posts = self.windows + 1

        def pair(*shape: int, dtype: torch.dtype = torch.int64) -> tuple[Tensor, Tensor]:
            host = torch.zeros(shape, dtype=dtype, pin_memory=device == "cuda")
            return host, torch.zeros_like(host, device=device)

        self._buffers = (
            pair(tokens),
            pair(tokens),
            pair(tokens),
            pair(posts),
            pair(posts, features, dtype=torch.float32),
            pair(posts, dtype=torch.int32),
        )

    def holds(self, pack: Pack) -> bool:
        return len(pack.ids) <= self.tokens and len(pack.lengths) <= self.windows

    def fill(self, pack: Pack, features: Floats) -> None:
        contents: tuple[tuple[np.ndarray[Any, Any], int], ...] = (
            (pack.ids, 0),
            (pack.positions, 0),
            (pack.owners, self.windows),
            (pack.sizes, 1),
            (features, 0),
            (np.cumsum(np.append(0, pack.lengths)), len(pack.ids)),
        )
        for (host, device), (values, spare) in zip(self._buffers, contents, strict=True):
            staged = host.numpy()
            staged[: len(values)] = values
            staged[len(values) :] = spare
            device.copy_(host, non_blocking=True)

    def run(self, network: Network) -> list[Tensor]:
        *inputs, offsets = (device for _, device in self._buffers)
        outputs: list[Tensor] = network(*inputs, FlashAttention(offsets))
        return outputs


def obstacle(network: Network) -> str | None:
    """Why this network cannot run as graphs here, if it cannot."""
    shape = network.encoder.shape
    if torch.cuda.get_device_capability() < (8, 0):
        return "this GPU has no flash attention"
    if shape.hidden_size // shape.num_attention_heads % 8:
        return "flash attention needs heads whose width is a multiple of 8"
    if not any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang"))):
        return "compiling needs gcc or clang"
    return None


def compile_layers(network: Network, backend: Any = "inductor") -> None:
    """Layers share their compiled code, where compiling the whole network would take minutes."""
    for layer in network.encoder.layers:
        layer.compile(dynamic=True, fullgraph=True, backend=backend)


class GraphEngine(Engine):
    """Everything is compiled and captured here, so that no live batch pays for it."""

    @torch.no_grad()
    def __init__(self, spec: EngineSpec, network: Network) -> None:
        super().__init__(spec, [branch.outputs for branch in network.branches])
        self._network = network  # the graphs point into its weights
        compile_layers(network)
        features = sum(branch.features for branch in network.branches)
        memory = torch.cuda.graph_pool_handle()
        self._graphs: list[tuple[FixedBatch, torch.cuda.CUDAGraph, list[Tensor]]] = []
        # Graphs captured on one stream share a cuBLAS workspace, which dies with any one of them.
        # So an engine has its own stream, or retiring the old model would break the new one.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        for tokens in SIZES:
            with torch.cuda.stream(stream):
                batch = FixedBatch(tokens, features, spec.device)
                batch.run(network)  # compilation and autotuning cannot happen inside a capture
            graph = torch.cuda.CUDAGraph()
            # Thread-local, because during a reload the old model is serving on another thread.
            with torch.cuda.graph(graph, memory, stream, capture_error_mode="thread_local"):
                outputs = batch.run(network)
            self._graphs.insert(0, (batch, graph, outputs))
        stream.synchronize()

    def _run_pack(self, pack: Pack, features: Floats) -> list[Floats]:
        batch, graph, outputs = next(entry for entry in self._graphs if entry[0].holds(pack))
        batch.fill(pack, features)
        graph.replay()
        return [output[: len(features)].cpu().numpy() for output in outputs]
