"""A trained model, in memory."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from misinfo_model.cascade.stored import Cascade
from misinfo_model.errors import InputError
from misinfo_model.features import FeatureTable
from misinfo_model.features.layout import Scale
from misinfo_model.folder.manifest import BUNDLE, Manifest
from misinfo_model.judgement import Task
from misinfo_model.network.ablation import Ablation
from misinfo_model.network.backbone import WEIGHTS, Backbone
from misinfo_model.network.fused import Branch
from misinfo_model.text.copies import have_copies


def _without_defaults(value: object) -> object:
    """So that a field which a later release adds to the manifest changes no stored model's id."""
    if not isinstance(value, msgspec.Struct):
        return value
    return {
        field.name: _without_defaults(getattr(value, field.name))
        for field in msgspec.structs.fields(value)
        if getattr(value, field.name) != field.default
    }


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    weights: bytes  # safetensors
    tokenizer: str
    table: FeatureTable
    seen: NDArray[np.int64]
    """The sorted `copy_keys` of the texts that it was fitted or calibrated on."""
    bundle: Path | None = None
    """The folder with the backbone's files, if they travel with the model."""
    cascade: Cascade | None = None
    scales: bytes | None = None
    """Safetensors: the activations' statistics, which the 8-bit precisions need."""

    @property
    def backbone(self) -> Backbone:
        return Backbone(str(self.bundle), None) if self.bundle else self.manifest.backbone

    def has_seen(self, texts: Iterable[str]) -> NDArray[np.bool_]:
        return have_copies(texts, self.seen)

    @cached_property
    def id(self) -> str:
        """Changes with anything that can change a verdict, since the manifest holds the hashes."""
        own = {n: sha for n, sha in self.manifest.files.items() if not n.startswith(f"{BUNDLE}/")}
        unbundled = msgspec.structs.replace(self.manifest, files=own)
        stated = msgspec.json.encode(_without_defaults(unbundled), order="sorted")
        return hashlib.sha256(stated).hexdigest()[:12]

    @property
    def task(self) -> Task:
        m = self.manifest
        return Task(m.task, self.id, m.labels, m.positive, m.threshold, m.is_example)

    @property
    def positive(self) -> NDArray[np.bool_]:
        """[labels]"""
        return np.isin(self.manifest.labels, self.manifest.positive)

    @cached_property
    def citable(self) -> set[str]:
        return set(self.manifest.citable) & set(self.manifest.features)

    @property
    def network_id(self) -> str:
        """Changes with the network's arithmetic, but not with the threshold."""
        backbone = self.manifest.backbone
        version = backbone.revision or self.backbone.file(WEIGHTS).stat().st_mtime_ns
        m = self.manifest
        for_reasons = (m.labels, m.positive, m.features, m.citable)
        described = msgspec.json.encode((backbone.id, version, m.design, for_reasons))
        return hashlib.sha256(described + self.weights).hexdigest()

    @cached_property
    def feature_columns(self) -> list[int]:
        columns = {feature.name: column for column, feature in enumerate(self.table.features)}
        if unknown := set(self.manifest.features) - set(columns):
            raise self._mismatch(f"features ({min(unknown)})")
        return [columns[name] for name in self.manifest.features]

    def branch(self, width: int) -> Branch:
        manifest = self.manifest
        with torch.device("meta"):
            branch = Branch(manifest.design, width, len(manifest.features), len(manifest.labels))
        try:
            branch.load_state_dict(safetensors.torch.load(self.weights), assign=True)
        except RuntimeError as error:
            raise self._mismatch("weights") from error
        return branch

    def add_ablation(self, branch: Branch, columns: Sequence[int]) -> None:
        """Has a branch that reads these columns of the table give what reasons are made of."""
        counted = self.table.arrays.column_scales[list(columns)] >= Scale.RATE
        citable = [self.table.features[column].name in self.citable for column in columns]
        branch.ablation = Ablation(
            branch.head.eval(), self.positive.tolist(), counted.tolist(), citable
        )

    def _mismatch(self, part: str) -> InputError:
        return InputError(
            f"the {part} of the model {self.manifest.task!r} do not fit its manifest and backbone: "
            "restore the folder from a copy, or retrain"
        )
