"""`manifest.json`: everything about a model but its weights."""

from typing import Annotated

import msgspec

from misinfo_model.engines.fidelity import Fidelity
from misinfo_model.judgement import TASK_NAME
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design

FORMAT = 1
BUNDLE = "backbone"
"""The subfolder that holds the backbone, in a model that is bundled with it."""


class Golden(msgspec.Struct, frozen=True):
    """What the fp32 network gave a built-in text when the model was written."""

    text: str
    probabilities: tuple[float, ...]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    task: Annotated[str, msgspec.Meta(pattern=TASK_NAME)]
    labels: Annotated[tuple[str, ...], msgspec.Meta(min_length=2)]
    positive: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]
    threshold_reason: str
    flag_rate: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    """The share of its stream that the threshold was set to flag, if it was set so."""
    prevalence: float
    """The share of positives that the scores assume."""
    prevalence_is_the_streams: bool = False
    """It was stated, or measured by `calibrate`. Otherwise training chose it."""
    recipe: str
    seed: int
    rows: dict[str, int]
    """Training rows, by label."""
    is_example: bool
    languages: tuple[str, ...]
    backbone: Backbone
    design: Design
    features: tuple[str, ...]
    citable: tuple[str, ...] = ()
    """The features that go with the positive labels beyond chance. Only these become reasons."""
    golden: Annotated[tuple[Golden, ...], msgspec.Meta(min_length=1)]
    fidelity: tuple[Fidelity, ...] = ()
    """The 8-bit precisions that have passed `export`'s gate."""
    files: dict[str, str] = {}
    """SHA-256, by file name."""

    def __post_init__(self) -> None:
        if not set(self.positive) < set(self.labels):
            raise ValueError("`positive` must name some of the labels, and not all")
