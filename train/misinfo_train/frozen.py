"""One pass through the layers that training leaves alone, by the serving encoder."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor

from misinfo_model.cache import cache_folder
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.packing import Pack, split_by_budget
from misinfo_model.engines.selection import DTYPES, choose
from misinfo_model.network.attention import GroupedAttention
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.heads import pool
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints, Windows, starts_of


def hardware() -> EngineSpec:
    return replace(choose(EngineChoice.TORCH, PrecisionChoice.AUTO), compiled=False)


def layer_states(
    backbone: Backbone, depth: int, windows: Windows, progress: Progress
) -> Iterator[tuple[Ints, Pack, list[Tensor]]]:
    """For each batch: its texts, its pack, and its tokens' states by layer number."""
    spec = hardware()
    encoder = Encoder.load(backbone, depth, spec.device, DTYPES[spec.precision])
    bar = progress.add_task(f"encoding {len(windows.sizes):,} texts", total=len(windows.ids))
    for texts in split_by_budget(windows, spec.token_budget):
        pack = Pack.of(windows[texts])
        attend = GroupedAttention.over(pack.lengths)
        ids, positions = (torch.from_numpy(a).to(spec.device) for a in (pack.ids, pack.positions))
        states = [encoder.embed(ids, positions)]
        for layer in encoder.layers:
            states.append(layer(states[-1], attend, None))
        yield texts, pack, states
        progress.advance(bar, len(pack.ids))


def embeddings(
    backbone: Backbone, layers: tuple[int, ...], windows: Windows, parts: int, progress: Progress
) -> tuple[Floats, Floats]:
    """Pooled over `layers`: [texts, width], and [texts, parts, width] for its stretches."""
    wholes = np.empty((len(windows.sizes), backbone.shape().hidden_size), np.float32)
    stretches = np.empty((len(wholes), parts, wholes.shape[1]), np.float32)

    def pooled(states: list[Tensor], owners: Ints, sizes: Ints) -> Floats:
        on_device = (torch.from_numpy(array).to(states[0].device) for array in (owners, sizes))
        return pool([states[n] for n in layers], *on_device).cpu().numpy()

    for texts, pack, states in layer_states(backbone, max(layers), windows, progress):
        wholes[texts] = pooled(states, pack.owners, pack.sizes)
        within = pack.places - starts_of(pack.sizes)[pack.owners]
        owners = (pack.owners * parts + within * parts // pack.sizes[pack.owners]).astype(np.int64)
        sizes = np.bincount(owners, minlength=len(texts) * parts)
        found = pooled(states, owners, np.maximum(sizes, 1)).reshape(len(texts), parts, -1)
        # A text with fewer tokens than parts stands in for its empty ones.
        stretches[texts] = np.where(sizes.reshape(-1, parts, 1), found, wholes[texts, None])
    return wholes, stretches


def token_states(
    backbone: Backbone, depth: int, windows: Windows, progress: Progress
) -> NDArray[np.float16]:
    """[tokens, width] after layer `depth`. They can outgrow memory, so they lie in a file."""
    with tempfile.TemporaryFile(dir=cache_folder("activations")) as file:
        shape = (len(windows.ids), backbone.shape().hidden_size)
        cached = np.memmap(file, np.float16, "w+", shape=shape)
    for texts, pack, states in layer_states(backbone, depth, windows, progress):
        cached[windows.token_places(texts)[pack.places]] = states[-1].half().cpu().numpy()
    return cached
