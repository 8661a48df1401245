"""The one scoring path: prepare on the CPU, run on the engine, decide."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from msgspec.structs import replace

from misinfo_model.cascade.first_stage import FirstStage
from misinfo_model.decision import judge
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.fidelity import check_passed
from misinfo_model.engines.selection import choose
from misinfo_model.errors import InputError, MisinfoError
from misinfo_model.folder.model import Model
from misinfo_model.folder.storage import read_model
from misinfo_model.groups import backbone_files, only, start_groups
from misinfo_model.judgement import Judgement, Task
from misinfo_model.prepared import Outputs, Prepared
from misinfo_model.reasons.citing import Citer
from misinfo_model.repeats import CAPACITY, keys_of
from misinfo_model.text.identity import fingerprints
from misinfo_model.text.reading import Reading

_log = logging.getLogger(__name__)

_SLICE = 1024
"""Texts that `score` prepares at a time, which bounds its memory."""
_GOLDEN_COPIES = 32
"""Of the golden texts, which then make a pack of several thousand tokens."""
_GOLDEN_TOLERANCE = {
    "fp32": 1e-3,
    "int16": 0.01,
    "fp16": 0.05,
    "bf16": 0.05,
    "int8": 0.1,
    "fp8": 0.1,
}


class Classifier:
    """One or several tasks. Any threads may `prepare` and `decide` while one calls `run`."""

    def __init__(
        self,
        models: Sequence[Model],
        engine: EngineSpec,
        thresholds: Mapping[str, float] | None = None,
        *,
        cache: int = CAPACITY,
        cascade: bool = True,
        audit: float = 0.0,
        reasons: bool = True,
    ) -> None:
        """`cache` counts texts. `audit` is the share of settled posts that the model checks."""
        if cache < 0 or not 0 <= audit <= 1:
            raise InputError("give a cache of 0 texts or more, and an audit share from 0 to 1")
        tasks = _tasks(models, thresholds or {})
        self._first_stages = [
            FirstStage.of(model, task.threshold, reasons) if cascade else None
            for model, task in zip(models, tasks, strict=True)
        ]
        self.engine = engine
        self.tasks = tuple(
            replace(task, cascaded=stage is not None)
            for task, stage in zip(tasks, self._first_stages, strict=True)
        )
        self._models = models
        self._tables = {model.table.digest: model.table for model in models}
        self._groups = start_groups(models, engine, cache, reasons)
        self._citers = {
            m.manifest.task: Citer(m.table, m.feature_columns) for m in models if reasons
        }
        self._caches, self._audit, self._random = cache > 0, audit, np.random.default_rng()

    @classmethod
    def load(
        cls,
        *folders: str | PathLike[str],
        engine: EngineChoice | str = EngineChoice.AUTO,
        precision: PrecisionChoice | str = PrecisionChoice.AUTO,
        thresholds: Mapping[str, float] | None = None,
        cache: int = CAPACITY,
        cascade: bool = True,
        audit: float = 0.0,
        reasons: bool = True,
    ) -> Self:
        """Load model folders, check their hashes and golden scores, and so warm the engine."""
        models = [read_model(Path(folder)) for folder in folders]
        shapes = (backbone_files(model, models).shape() for model in models)
        spec = choose(EngineChoice(engine), PrecisionChoice(precision), shapes)
        for model, task in zip(models, _tasks(models, thresholds or {}), strict=True):
            check_passed(spec.precision, task, model.manifest.fidelity, model.weights)
        classifier = cls(
            models, spec, thresholds, cache=cache, cascade=cascade, audit=audit, reasons=reasons
        )
        classifier.check_golden_scores()
        _log.info("scoring with %s", spec)
        return classifier

    def score(self, texts: Sequence[str]) -> list[Judgement]:
        if isinstance(texts, str):
            raise TypeError("score takes a list of texts: write score([text])")
        slices = (self.prepare(texts[at : at + _SLICE]) for at in range(0, len(texts), _SLICE))

        def run(prepared: Prepared) -> tuple[Prepared, Outputs]:
            return prepared, self.run(prepared)

        with ThreadPoolExecutor(1, "engine") as thread:
            # A GPU runs one slice while this thread decides the last and prepares the next.
            overlaps = self.engine.device == "cuda" and len(texts) > _SLICE
            ran = thread.map(run, slices, buffersize=1) if overlaps else map(run, slices)
            return [judgement for both in ran for judgement in self.decide(*both)]

    def prepare(self, texts: Sequence[str], *, skip: bool = True) -> Prepared:
        """Without `skip` the engine reads every text: blank, foreign, clear or repeated."""
        reading, count = Reading.of(texts), len(texts)
        empty = reading.blank
        applies = np.ones((count, len(self._models)), bool)
        if skip:
            for column, model in enumerate(self._models):
                applies[:, column] = ~empty & ~reading.foreign(model.manifest.languages)
        by_table = {digest: table.extract(reading.folded) for digest, table in self._tables.items()}
        values = [by_table[model.table.digest] for model in self._models]
        cuts = [
            reading.windows(g.tokenizer, g.windows, np.asarray(applies[:, g.members].any(1)))
            for g in self._groups
        ]

        settled = np.zeros_like(applies)
        first = [np.empty((count, 0), np.float32)] * len(self._models)
        for group, (windows, _) in zip(self._groups, cuts, strict=True):
            for member in group.members:
                if skip and (stage := self._first_stages[member]):
                    first[member], settled[:, member] = stage.run(windows, values[member])
        settled &= applies
        audited = settled & (self._random.random((count, 1)) < self._audit)
        for_engine = (applies & ~settled) | audited

        is_read = np.asarray(for_engine.any(1))
        keys = keys_of(texts, is_read & (skip and self._caches))
        needed, tokens = [], np.zeros(count, np.int64)
        for group, (windows, _) in zip(self._groups, cuts, strict=True):
            needed.append(only(windows, wanted := np.asarray(for_engine[:, group.members].any(1))))
            tokens += needed[-1].sizes * ~group.repeats.expected(keys, wanted)
        return Prepared(
            texts=np.fromiter(texts, object, count),
            fingerprints=fingerprints(reading.folded),
            languages=np.array(reading.languages, str),
            empty=empty,
            truncated=np.any([lost for _, lost in cuts], axis=0),
            keys=keys,
            repeated=is_read & (tokens == 0),
            tokens=tokens,
            applies=applies,
            settled=settled,
            audited=audited,
            first=tuple(first),
            windows=tuple(needed),
            features=tuple(
                np.hstack([values[m][:, self._models[m].feature_columns] for m in group.members])
                for group in self._groups
            ),
        )

    def run(self, prepared: Prepared) -> Outputs:
        """Blocks until the engine is done, and takes one caller at a time."""
        outputs = Outputs({}, {}, {})
        for number, group in enumerate(self._groups):
            found = group.run(prepared.keys, prepared.windows[number], prepared.features[number])
            for member, rows in zip(group.members, found, strict=True):
                name, labels = self.tasks[member].name, len(self.tasks[member].labels)
                outputs.modelled[name] = rows[:, :labels]
                # Even where the model has read a settled post, for an audit or for another task.
                if (settled := prepared.settled[:, member, None]).any():
                    rows = np.where(settled, prepared.first[member], rows)
                outputs.probabilities[name], outputs.effects[name] = np.hsplit(rows, [labels])
        return outputs

    def decide(self, prepared: Prepared, outputs: Outputs) -> list[Judgement]:
        return judge(self.tasks, self._citers, prepared, outputs)

    def check_golden_scores(self) -> None:
        # A GPU runs a large pack with other kernels than a small one.
        sizes = (1, _GOLDEN_COPIES) if self.engine.device == "cuda" else (1,)
        for model, copies in product(self._models, sizes):
            golden, task = model.manifest.golden * copies, model.manifest.task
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
