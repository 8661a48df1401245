"""The ONNX Runtime engine. The network is exported once, into the cache."""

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
import onnxruntime
import torch
from torch import Tensor, nn

from misinfo_model.cache import cache_folder
from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.engines.packing import Pack
from misinfo_model.errors import MisinfoError
from misinfo_model.network.attention import PaddedAttention
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Windows

_KEPT_EXPORTS = 4
"""Each is as large as its backbone, and every retrained model makes another."""
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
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


def _inputs(pack: Pack, features: Floats) -> dict[str, np.ndarray[Any, Any]]:
    filled = pack.filled_cells()
    # A padding cell repeats its own window's last token, so that one post's NaN reaches no other.
    grid = np.cumsum(filled).reshape(filled.shape) - 1
    bias = np.where(filled, 0, -1e9).astype(np.float32)[:, None, None]
    arrays = (pack.ids, pack.positions, pack.owners, pack.sizes, features)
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
    with warnings.catch_warnings(action="ignore"):  # the tracer remarks on every fixed size
        torch.onnx.export(
            _TensorsOnly(network).eval(),
            tuple(map(torch.from_numpy, _inputs(pack, features).values())),
            str(path),
            input_names=list(_AXES),
            dynamic_axes=_AXES,
            opset_version=17,
            dynamo=False,
        )


def _exported(identity: str, build: Callable[[], Network]) -> Path:
    digest = hashlib.sha256(identity.encode() + Path(__file__).read_bytes())
    for source in sorted(files("misinfo_model.network").iterdir(), key=str):
        if source.name.endswith(".py"):
            digest.update(source.read_bytes())
    folder = cache_folder("onnx") / digest.hexdigest()[:24]
    if not folder.exists():
        # A network above 2 GB is exported as several files, so a whole folder is moved into place.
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


class OnnxEngine(Engine):
    def __init__(
        self, spec: EngineSpec, labels: list[int], identity: str, build: Callable[[], Network]
    ) -> None:
        """`identity` names the weights. `build` is called only when they are not in the cache."""
        super().__init__(spec, labels)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = torch.get_num_threads()
        # Spinning threads would take the cores that prepare the next batch.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        provider = _PROVIDERS[spec.device]
        # TF32, the CUDA provider's default, has too few digits for the fp32 bound.
        settings = {"use_tf32": "0"} if spec.device == "cuda" else {}
        self._session = onnxruntime.InferenceSession(
            _exported(identity, build), options, [(provider, settings)]
        )
        if provider not in self._session.get_providers():
            raise MisinfoError("ONNX Runtime cannot use this GPU: run with --engine torch")
        self._session.disable_fallback()
        self._names = [entry.name for entry in self._session.get_inputs()]

    def _run_pack(self, pack: Pack, features: Floats) -> list[Floats]:
        inputs = _inputs(pack, features)
        outputs: list[Floats] = self._session.run(None, {n: inputs[n] for n in self._names})
        return outputs
