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
from misinfo_model.text.windows import Ints, Windows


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
    backbone: Backbone, layers: tuple[int, ...], windows: Windows, progress: Progress
) -> Floats:
    """[texts, width], pooled over `layers`."""
    pooled = np.empty((len(windows.sizes), backbone.shape().hidden_size), np.float32)
    for texts, pack, states in layer_states(backbone, max(layers), windows, progress):
        owners, sizes = (
            torch.from_numpy(a).to(states[0].device) for a in (pack.owners, pack.sizes)
        )
        pooled[texts] = pool([states[n] for n in layers], owners, sizes).cpu().numpy()
    return pooled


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
