"""One pass through the layers that training leaves alone, by the serving encoder."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor

from misinfo_model.cache import cache_folder
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.packing import Pack, split_by_budget
from misinfo_model.engines.selection import DTYPES, choose, speed_up
from misinfo_model.errors import MisinfoError
from misinfo_model.network.attention import Attention
from misinfo_model.network.backbone import WEIGHTS, Backbone
from misinfo_model.network.design import Design
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.pooling import blank_emphasis, pool
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints, Windows, ranges, starts_of
from misinfo_train.workspace import digest

Array = NDArray[Any]
Store = Callable[[Array, Ints, Pack, list[Tensor]], None]
"""Puts a batch in its place, given its texts, its pack, and its states by layer number."""


def hardware() -> EngineSpec:
    return replace(choose(EngineChoice.TORCH, PrecisionChoice.AUTO), compiled=False)


@contextmanager
def repeatably() -> Iterator[None]:
    """A GPU would otherwise add in whatever order its threads finish."""
    with ExitStack() as afterwards:
        if hardware().device == "cuda" and not torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(True)
            afterwards.callback(torch.use_deterministic_algorithms, False)
        yield


@repeatably()
def embeddings(
    backbone: Backbone,
    design: Design,
    windows: Windows,
    parts: int,
    progress: Progress,
    keep: Path | None = None,
) -> tuple[Floats, Floats]:
    """[texts, width] as the design pools them, and [texts, parts, width]: how each of a text's
    stretches differs from their plain mean.
    """

    def store(found: Array, texts: Ints, pack: Pack, states: list[Tensor]) -> None:
        def on_device(array: Ints) -> Tensor:
            return torch.from_numpy(array).to(states[0].device)

        def pooled(owners: Ints, sizes: Ints, emphasis: Tensor | None = None) -> Floats:
            layers = [states[n] for n in design.pooled_layers]
            return pool(layers, on_device(owners), on_device(sizes), emphasis).cpu().numpy()

        emphasis = blank_emphasis(on_device(pack.positions)) if design.prompted else None
        found[texts, 0] = pooled(pack.owners, pack.sizes, emphasis)
        if parts:
            within = pack.places - starts_of(pack.sizes)[pack.owners]
            owners = np.asarray(
                pack.owners * parts + within * parts // pack.sizes[pack.owners], int
            )
            sizes = np.bincount(owners, minlength=len(texts) * parts)
            stretches = pooled(owners, np.maximum(sizes, 1)).reshape(len(texts), parts, -1)
            changes = stretches - pooled(pack.owners, pack.sizes)[:, None]
            found[texts, 1:] = changes * (sizes > 0).reshape(-1, parts, 1)

    shape = (len(windows.sizes), 1 + parts, backbone.shape().hidden_size)
    layers = design.pooled_layers
    found = _encode(backbone, layers, windows, shape, np.float32, store, progress, keep)
    return found[:, 0], found[:, 1:]


def token_states(
    backbone: Backbone, depth: int, windows: Windows, progress: Progress, keep: Path | None = None
) -> NDArray[np.float16]:
    """[tokens, width] after layer `depth`."""
    starts = starts_of(windows.sizes)

    def store(found: Array, texts: Ints, pack: Pack, states: list[Tensor]) -> None:
        found[ranges(starts[texts], pack.sizes)[pack.places]] = states[-1].half().cpu().numpy()

    shape = (len(windows.ids), backbone.shape().hidden_size)
    return _encode(backbone, (depth,), windows, shape, np.float16, store, progress, keep)


def _encode(
    backbone: Backbone,
    layers: tuple[int, ...],
    windows: Windows,
    shape: tuple[int, ...],
    dtype: type[np.floating[Any]],
    store: Store,
    progress: Progress,
    keep: Path | None,
) -> Array:
    """The result can outgrow memory, so it lies in a file. One in `keep` is resumed and reused."""
    if keep is None:
        with tempfile.TemporaryDirectory(dir=cache_folder("training")) as folder:
            return _encode(backbone, layers, windows, shape, dtype, store, progress, Path(folder))
    spec = hardware()
    version = backbone.revision or backbone.file(WEIGHTS).stat().st_mtime_ns
    name = digest(backbone.id, version, spec.precision, layers, shape, windows.ids, windows.sizes)
    path = keep / f"{name}.states"
    with FileLock(path.with_suffix(".lock")):
        # The file ends in the number of tokens encoded. Texts are taken shortest first.
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if not path.exists() and shutil.disk_usage(keep).free < size:
            raise MisinfoError(
                f"the activations need {size / 1e9:.1f} GB in {keep}: "
                "free some space, or set MISINFO_CACHE to a folder on a larger disk"
            )
        path.touch(0o600)
        done = np.memmap(path, np.int64, "r+", offset=size, shape=1)
        found = np.memmap(path, dtype, "r+", shape=shape)
        if done[0] < len(windows.ids):
            encoder = Encoder.load(backbone, max(layers), spec.device, DTYPES[spec.precision])
            attention = speed_up(spec, encoder)
            bar = progress.add_task(
                f"encoding {len(windows.sizes):,} texts", total=len(windows.ids)
            )
            reached = 0
            for texts in split_by_budget(windows, spec.pack_tokens):
                reached += int(windows.sizes[texts].sum())
                if reached > done[0]:
                    pack = Pack.of(windows[texts])
                    store(found, texts, pack, _states(encoder, pack, attention(pack.lengths)))
                    found.flush()  # a power cut must not leave the count ahead of the states
                    done[0] = reached
                progress.update(bar, completed=reached)
    return np.asarray(found)


def _states(encoder: Encoder, pack: Pack, attend: Attention) -> list[Tensor]:
    inputs = (torch.from_numpy(a).to(encoder.words.device) for a in (pack.ids, pack.positions))
    states = [encoder.embed(*inputs)]
    for layer in encoder.layers:
        states.append(layer(states[-1], attend, None))
    return states
