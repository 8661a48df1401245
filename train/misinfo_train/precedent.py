"""What a new model takes from the one that it is to be `--like`."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from misinfo_model.errors import InputError
from misinfo_model.folder.storage import read_model
from misinfo_model.terminal import notes
from misinfo_train.recalibration import FOR_A_GOAL


def settings_like(folder: Path, given: Collection[str]) -> dict[str, Any]:
    """Fields of a `Request`, but for the options that are `given`."""
    model = read_model(folder)
    old = model.manifest
    by_option: dict[str, dict[str, Any]] = {
        "task": {"task": old.task},
        "positive": {"positive": old.positive, "labels": old.labels},
        "backbone": {"backbone": old.backbone.id, "revision": old.backbone.revision},
        "flag_rate": {"flag_rate": old.flag_rate},
    }
    if old.prevalence_is_the_streams and "positive" not in given:
        by_option["prevalence"] = {"prevalence": old.prevalence}
    if old.flag_rate and not {"flag_rate", "unlabelled"} & set(given):
        raise InputError(
            f"{folder} flags {100 * old.flag_rate:.3g}% of its stream: to do the same, add "
            "--unlabelled FILE with posts to measure that on, or else --flag-rate none"
        )
    if old.flag_rate is None and old.threshold_reason.startswith(FOR_A_GOAL):
        notes.print(
            f"The threshold of {folder} was {old.threshold_reason}. That takes labels that the "
            "new model has not seen: `misinfo-train calibrate` sets it again.",
            style="yellow",
        )
    if model.cascade:
        notes.print(
            f"The cascade of {folder} fits its weights alone: `misinfo-train cascade` adds one.",
            style="yellow",
        )
    return {
        name: value
        for option, settings in by_option.items()
        if option not in given
        for name, value in settings.items()
    }
