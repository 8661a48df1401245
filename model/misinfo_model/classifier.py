"""The one scoring path: prepare on the CPU, run on the engine, decide."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import torch
from msgspec.structs import replace

from misinfo_model.decision import judge
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.engines.selection import choose, start
from misinfo_model.errors import InputError, MisinfoError
from misinfo_model.folder.model import Model
from misinfo_model.folder.storage import read_model
from misinfo_model.judgement import Judgement, Task
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Prepared, Probabilities
from misinfo_model.text.reading import Reading
from misinfo_model.text.tokens import Tokenizer

_log = logging.getLogger(__name__)

_SLICE = 1024
"""Texts that `score` prepares at a time, which bounds its memory."""
_GOLDEN_TOLERANCE = {"fp32": 1e-3, "fp16": 0.05, "bf16": 0.05}


@dataclass(frozen=True)
class _Group:
    """Tasks that read the same windows through the same backbone, and so share one network."""

    members: list[int]
    tokenizer: Tokenizer
    windows: int
    engine: Engine


class Classifier:
    """One or several tasks. `prepare` may run on one thread while `run` does on another."""

    def __init__(
        self,
        models: Sequence[Model],
        engine: EngineSpec,
        thresholds: Mapping[str, float] | None = None,
    ) -> None:
        self.engine = engine
        self.tasks = _tasks(models, thresholds or {})
        self._models = models
        self._tables = {model.table.digest: model.table for model in models}
        self._groups = _groups(models, engine)

    @classmethod
    def load(
        cls,
        *folders: str | PathLike[str],
        engine: EngineChoice | str = EngineChoice.AUTO,
        precision: PrecisionChoice | str = PrecisionChoice.AUTO,
        thresholds: Mapping[str, float] | None = None,
    ) -> Self:
        """Load model folders, check their hashes and golden scores, and so warm the engine."""
        models = [read_model(Path(folder)) for folder in folders]
        spec = choose(EngineChoice(engine), PrecisionChoice(precision))
        classifier = cls(models, spec, thresholds)
        classifier._check_golden_scores()
        _log.info("scoring with %s", spec)
        return classifier

    def score(self, texts: Sequence[str]) -> list[Judgement]:
        if isinstance(texts, str):
            raise TypeError("score takes a list of texts: write score([text])")
        judgements = []
        for first in range(0, len(texts), _SLICE):
            prepared = self.prepare(texts[first : first + _SLICE])
            judgements += self.decide(prepared, self.run(prepared))
        return judgements

    def prepare(self, texts: Sequence[str], *, skip: bool = True) -> Prepared:
        """Without `skip`, blank and foreign texts are read like any other."""
        reading = Reading.of(texts)
        empty = reading.blank
        applies = np.ones((len(texts), len(self._models)), bool)
        if skip:
            for column, model in enumerate(self._models):
                applies[:, column] = ~empty & ~reading.foreign(model.manifest.languages)
        values = {
            digest: table.extract(reading.originals, reading.folded)
            for digest, table in self._tables.items()
        }
        selected = [values[model.table.digest][:, model.feature_columns] for model in self._models]
        cuts = [
            reading.windows(
                group.tokenizer, group.windows, np.asarray(applies[:, group.members].any(1))
            )
            for group in self._groups
        ]
        return Prepared(
            languages=np.array(reading.languages, str),
            empty=empty,
            truncated=np.any([lost for _, lost in cuts], axis=0),
            applies=applies,
            windows=tuple(windows for windows, _ in cuts),
            features=tuple(np.hstack([selected[m] for m in g.members]) for g in self._groups),
        )

    def run(self, prepared: Prepared) -> Probabilities:
        """Blocks until the engine is done, and takes one caller at a time."""
        probabilities: Probabilities = {}
        for group, windows, features in zip(
            self._groups, prepared.windows, prepared.features, strict=True
        ):
            names = [self.tasks[member].name for member in group.members]
            probabilities.update(zip(names, group.engine.run(windows, features), strict=True))
        return probabilities

    def decide(self, prepared: Prepared, probabilities: Probabilities) -> list[Judgement]:
        return judge(self.tasks, prepared, probabilities)

    def _check_golden_scores(self) -> None:
        for model in self._models:
            golden, task = model.manifest.golden, model.manifest.task
            found = self.run(self.prepare([entry.text for entry in golden], skip=False))[task]
            gap = np.abs(found - [entry.probabilities for entry in golden]).max()
            if not gap <= _GOLDEN_TOLERANCE[self.engine.precision]:
                raise MisinfoError(
                    f"with {self.engine}, the model {task!r} misses its golden scores by "
                    f"{gap:.3f}: try --engine torch --precision fp32, and if that fails too, "
                    f"restore the backbone {model.manifest.backbone.id}"
                )


def _tasks(models: Sequence[Model], thresholds: Mapping[str, float]) -> tuple[Task, ...]:
    names = [model.manifest.task for model in models]
    if not names:
        raise InputError("no model was given: name a model folder")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two models have the task {name!r}: retrain one with another --task")
    for name, threshold in thresholds.items():
        if name not in names:
            raise InputError(f"no model has the task {name!r}: set a threshold for one of {names}")
        if not 0 <= threshold <= 1:
            raise InputError(f"the threshold of {name!r} is {threshold}: give one from 0 to 1")
    return tuple(
        replace(task, threshold=thresholds.get(task.name, task.threshold))
        for task in (model.task for model in models)
    )


def _groups(models: Sequence[Model], spec: EngineSpec) -> list[_Group]:
    members: dict[tuple[Backbone, str, int], list[int]] = {}
    for index, model in enumerate(models):
        key = (model.manifest.backbone, model.tokenizer, model.manifest.design.windows)
        members.setdefault(key, []).append(index)
    load_once = cache(Encoder.load)

    def network(sharing: list[Model], device: str, dtype: torch.dtype) -> Network:
        kin = [m for m in models if m.manifest.backbone == sharing[0].manifest.backbone]
        source = next((model for model in kin if model.bundle), kin[0]).backbone
        encoder = load_once(source, max(m.manifest.design.depth for m in kin), device, dtype)
        return Network(encoder, [model.branch(encoder.shape.hidden_size) for model in sharing])

    groups = []
    for (_, tokenizer, windows), indices in members.items():
        sharing = [models[index] for index in indices]
        labels = [len(model.manifest.labels) for model in sharing]
        identity = " ".join(model.network_id for model in sharing)
        engine = start(spec, labels, identity, partial(network, sharing))
        groups.append(_Group(indices, Tokenizer(tokenizer), windows, engine))
    return groups
