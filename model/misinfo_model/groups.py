"""Tasks that read the same windows through the same backbone, and so share one network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate

import numpy as np
import torch

from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.engines.fidelity import GATED
from misinfo_model.engines.selection import start
from misinfo_model.folder.model import Model
from misinfo_model.network.ablation import ablation_width
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats, Keys, Mask
from misinfo_model.repeats import Repeats
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import Windows

_Kind = tuple[Backbone, bytes | None]
"""Models of one kind can share an encoder."""


def only(windows: Windows, wanted: Mask) -> Windows:
    """The same texts, of which the others are not read."""
    if wanted.all():
        return windows
    return Windows(windows[np.flatnonzero(wanted)].ids, windows.sizes * wanted)


def backbone_files(model: Model, loaded: Sequence[Model]) -> Backbone:
    """One model's bundle serves all that have its backbone."""
    kin = (other for other in loaded if other.manifest.backbone == model.manifest.backbone)
    return next((other for other in kin if other.bundle), model).backbone


@dataclass(frozen=True)
class Group:
    members: list[int]
    widths: list[int]
    """Of each member's outputs."""
    tokenizer: Tokenizer
    windows: int
    engine: Engine
    repeats: Repeats

    def run(self, keys: Keys, windows: Windows, features: Floats) -> list[Floats]:
        """For each member, [texts, outputs]; NaN for a text that is not read."""

        def compute(new: Mask) -> Floats:
            return np.hstack(self.engine.run(only(windows, new), features))

        results = self.repeats.run(keys, windows.sizes > 0, compute)
        return np.hsplit(results, list(accumulate(self.widths[:-1])))


def start_groups(
    models: Sequence[Model], spec: EngineSpec, capacity: int, reasons: bool
) -> list[Group]:
    def kind(model: Model) -> _Kind:
        # In 8 bits, a model has passed its gate with its own scales only.
        return model.manifest.backbone, model.scales if spec.precision in GATED else None

    members: dict[tuple[_Kind, str, int], list[int]] = {}
    for index, model in enumerate(models):
        key = (kind(model), model.tokenizer, model.manifest.design.windows)
        members.setdefault(key, []).append(index)

    @cache
    def shared_encoder(wanted: _Kind, device: str, dtype: torch.dtype) -> Encoder:
        kin = [model for model in models if kind(model) == wanted]
        depth = max(model.manifest.design.depth for model in kin)
        return Encoder.load(backbone_files(kin[0], models), depth, device, dtype)

    def network(sharing: list[Model], device: str, dtype: torch.dtype) -> Network:
        encoder = shared_encoder(kind(sharing[0]), device, dtype)
        branches = [model.branch(encoder.shape.hidden_size) for model in sharing]
        if reasons:
            for model, branch in zip(sharing, branches, strict=True):
                model.add_ablation(branch, model.feature_columns)
        return Network(encoder, branches)

    groups = []
    for ((_, scales), tokenizer, windows), indices in members.items():
        sharing = [models[index] for index in indices]
        widths = [
            len(model.manifest.labels) + reasons * ablation_width(len(model.citable))
            for model in sharing
        ]
        identity = " ".join([*(model.network_id for model in sharing), f"{reasons=}"])
        engine = start(spec, widths, identity, partial(network, sharing), scales)
        groups.append(
            Group(indices, widths, Tokenizer(tokenizer), windows, engine, Repeats(capacity))
        )
    return groups
