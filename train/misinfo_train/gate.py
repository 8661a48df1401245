"""The fidelity gate: whether a model decides in eight bits as it does in fp32."""

import hashlib
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from msgspec.structs import replace as with_fields
from numpy.typing import NDArray

from misinfo_model.classifier import Classifier
from misinfo_model.engines import hardware
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.eight_bits.scales import measure_scales
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.fidelity import EightBits, Fidelity
from misinfo_model.engines.prepacked import prepack
from misinfo_model.engines.selection import check_backbone, choose
from misinfo_model.errors import InputError, MisinfoError
from misinfo_model.folder.model import Model
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Network
from misinfo_model.terminal import progress_bars
from misinfo_model.text.reading import Reading
from misinfo_train.splits import copy_groups

AGREEMENT = 0.995
FOR_SCALES = 100
LEAST_TEXTS = 600
"""With fewer, not even perfect agreement would show 99.5% at 95% confidence."""
LEAST_FLAGS = 50
RARER_FOR_A_CHANGE = 20
"""Where 1 post in 200 is flagged, 99.5% agreement alone would let every flag be lost."""
_BATCH = 256


@dataclass(frozen=True)
class Decisions:
    scores: NDArray[np.float64]
    flagged: NDArray[np.bool_]
    labels: NDArray[np.str_]

    @property
    def rarer(self) -> int:
        """The flagged posts, or the others if they are fewer."""
        return int(min(self.flagged.sum(), (~self.flagged).sum()))


def gated(model: Model, precisions: Sequence[EightBits], texts: Sequence[str]) -> Model:
    """The model with its scales and its records, if it passes in every precision."""
    specs = [_spec(precision) for precision in precisions]
    for spec in specs:
        check_backbone(spec, model.backbone.shape())
    texts = _usable(model, texts)
    scaling, checked = texts[:FOR_SCALES], texts[FOR_SCALES:]
    spec = choose(EngineChoice.TORCH, PrecisionChoice.FP32)
    reference = decisions(_classifier(model, spec), checked)
    if reference.rarer < LEAST_FLAGS:
        raise InputError(
            f"the model flags {reference.flagged.sum():,} of {len(checked):,} texts, and the gate "
            f"needs {LEAST_FLAGS} flagged and {LEAST_FLAGS} not: give more, or raise --limit"
        )
    model = replace(model, scales=scales_for(model, scaling, spec))
    records, faults = [], {}
    for precision, spec in zip(precisions, specs, strict=True):
        classifier = _classifier(model, spec)
        record, fault = _compare(model, precision, reference, decisions(classifier, checked))
        records.append(record)
        if fault:
            faults[precision] = fault
        else:
            classifier.check_golden_scores()
    if faults:
        raise MisinfoError(_refusal(records, faults))
    return replace(model, manifest=with_fields(model.manifest, fidelity=tuple(records)))


def _spec(precision: EightBits) -> EngineSpec:
    if precision == "fp8" and not hardware.gpu_has_fp8():
        return EngineSpec("torch", "cpu", "fp8")  # emulated
    return choose(EngineChoice.TORCH, PrecisionChoice(precision))


def _classifier(model: Model, spec: EngineSpec) -> Classifier:
    return Classifier([model], spec, cache=0, cascade=False, reasons=False)


def _usable(model: Model, texts: Sequence[str]) -> list[str]:
    """Repeats and training rows would flatter the agreement, and so would posts never scored."""
    texts = list(dict(zip(copy_groups(texts).tolist(), texts, strict=True)).values())
    reading = Reading.of(texts)
    unfit = model.has_seen(texts) | reading.blank | reading.foreign(model.manifest.languages)
    usable = [text for text, left_out in zip(texts, unfit, strict=True) if not left_out]
    if len(usable) < FOR_SCALES + LEAST_TEXTS:
        raise InputError(
            f"the gate needs {FOR_SCALES + LEAST_TEXTS} different texts that the model scores and "
            f"was not trained on, and --texts gave {len(usable):,}: give more"
        )
    random.Random(0).shuffle(usable)
    return usable


def scales_for(model: Model, texts: Sequence[str], spec: EngineSpec) -> bytes:
    prepared = _classifier(model, spec).prepare(texts, skip=False)
    encoder = Encoder.load(model.backbone, model.manifest.design.depth, spec.device, torch.float32)
    engine = EagerEngine(spec, Network(encoder, [model.branch(encoder.shape.hidden_size)]))
    return measure_scales(
        prepack(encoder), lambda: engine.run(prepared.windows[0], prepared.features[0])
    )


def decisions(classifier: Classifier, texts: Sequence[str]) -> Decisions:
    task, found = classifier.tasks[0].name, []
    with progress_bars() as progress:
        doing = f"scoring {len(texts):,} texts in {classifier.engine.precision}"
        for first in progress.track(range(0, len(texts), _BATCH), description=doing):
            found += classifier.score(texts[first : first + _BATCH])
    columns = zip(*((j.scores[task], j.flagged, j.labels[task]) for j in found), strict=True)
    return Decisions(*map(np.array, columns))


def _compare(
    model: Model, precision: EightBits, fp32: Decisions, found: Decisions
) -> tuple[Fidelity, str | None]:
    """The record, and the rule that it breaks, if any."""
    moved = found.flagged != fp32.flagged
    record = Fidelity(
        precision,
        texts=len(moved),
        flags=int(fp32.flagged.sum()),
        changed=int((moved | (found.labels != fp32.labels)).sum()),
        largest_gap=round(float(np.abs(found.scores - fp32.scores).max()), 4),
        threshold=model.manifest.threshold,
        weights=hashlib.sha256(model.weights).hexdigest(),
    )
    if record.agreement < AGREEMENT:
        return record, f"needs {AGREEMENT:.1%}"
    if moved.sum() > (allowed := fp32.rarer // RARER_FOR_A_CHANGE):
        rarer = "flags" if fp32.rarer == record.flags else "unflagged texts"
        return record, f"allows {allowed:,} changed flags with only {fp32.rarer:,} {rarer}"
    return record, None


def _refusal(records: Sequence[Fidelity], faults: Mapping[EightBits, str]) -> str:
    results, passed = [], []
    for record in records:
        if fault := faults.get(record.precision):
            results.append(f"{describe(record)} That fails the gate, which {fault}.")
        else:
            results.append(f"{describe(record)} That passes the gate.")
            passed.append(record.precision)
    remedy = (
        f"export again with --precision {passed[0]} alone"
        if passed
        else "serve this model with the default precision"
    )
    return f"{' '.join(results)} Nothing was written: {remedy}"


def describe(record: Fidelity) -> str:
    return (
        f"In {record.precision}, {record.percentage} of decisions equal fp32's: "
        f"{record.changed:,} changed among {record.texts:,} texts with {record.flags:,} flags, and "
        f"no score moved by more than {record.largest_gap}."
    )
