"""The network as an ONNX file, exported once into the cache."""

import hashlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from misinfo_model.cache import cache_folder
from misinfo_model.engines.packing import Pack
from misinfo_model.network.attention import PaddedAttention
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Windows

_KEPT_EXPORTS = 4
"""Each is as large as its backbone, and every retrained model makes another."""
_IN_THE_GRAPH = 65_536
"""Bytes. Smaller weights stay in the graph, where shape inference can read them."""
_AXES = {
    "ids": {0: "tokens"},
    "positions": {0: "tokens"},
    "owners": {0: "tokens"},
    "sizes": {0: "posts"},
    "features": {0: "posts"},
    "grid": {0: "windows", 1: "longest"},
    "bias": {0: "windows", 3: "longest"},
    "cells": {0: "tokens"},
}


def graph_inputs(pack: Pack, features: Floats) -> dict[str, np.ndarray[Any, Any]]:
    filled = pack.filled_cells()
    # A padding cell repeats its own window's last token, so that one post's NaN reaches no other.
    grid = np.cumsum(filled).reshape(filled.shape) - 1
    bias = np.where(filled, 0, -1e9).astype(np.float32)[:, None, None]
    arrays = (pack.ids, pack.positions, pack.owners, pack.sizes, np.ascontiguousarray(features))
    return dict(zip(_AXES, (*arrays, grid, bias, np.flatnonzero(filled)), strict=True))


class _TensorsOnly(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(*inputs[:-3], PaddedAttention(*inputs[-3:])))


def _export(network: Network, path: Path) -> None:
    pack = Pack.of(Windows(np.zeros(8, np.int64), np.array([3, 5])))
    features = np.zeros((2, sum(branch.features for branch in network.branches)), np.float32)
    wrapped = _TensorsOnly(network).eval()
    with warnings.catch_warnings(action="ignore"):  # the tracer remarks on every fixed size
        torch.onnx.export(
            wrapped,
            tuple(map(torch.from_numpy, graph_inputs(pack, features).values())),
            str(path),
            input_names=list(_AXES),
            dynamic_axes=_AXES,
            opset_version=17,
            dynamo=False,
            export_params=False,
            do_constant_folding=False,
        )
    _attach(wrapped.state_dict(), path)


def _attach(weights: dict[str, Tensor], path: Path) -> None:
    """Streams the weights to a file beside the graph. The exporter would hold three copies."""
    model = onnx.load(path)
    with path.with_name("weights").open("wb") as file:
        for entry in [entry for entry in model.graph.input if entry.name in weights]:
            model.graph.input.remove(entry)
            values = weights[entry.name].contiguous().numpy()
            if values.nbytes < _IN_THE_GRAPH:
                model.graph.initializer.append(onnx.numpy_helper.from_array(values, entry.name))
                continue
            kind = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
            tensor = model.graph.initializer.add(name=entry.name, dims=values.shape, data_type=kind)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            place = {"location": "weights", "offset": file.tell(), "length": values.nbytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            file.write(values.data)
    onnx.save(model, path)


def exported(identity: str, build: Callable[[], Network]) -> Path:
    digest = hashlib.sha256(identity.encode() + Path(__file__).read_bytes())
    for source in sorted(files("misinfo_model.network").iterdir(), key=str):
        if source.name.endswith(".py"):
            digest.update(source.read_bytes())
    folder = cache_folder("onnx") / digest.hexdigest()[:24]
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            _export(build(), draft / "network.onnx")
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another worker got there first
                    raise
    with suppress(OSError):  # another worker may be pruning too
        os.utime(folder)
        for stale in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-_KEPT_EXPORTS]:
            shutil.rmtree(stale)
    return folder / "network.onnx"
