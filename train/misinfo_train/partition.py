"""Which of the user's rows are fitted, and which are held out to judge the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from misinfo_model.errors import InputError
from misinfo_model.records import LabelledRow, Split
from misinfo_model.terminal import note_unused
from misinfo_model.text.windows import Ints
from misinfo_train.labels import Labels, without_strays
from misinfo_train.recipes.catalogue import are_few_articles
from misinfo_train.recipes.names import RecipeName
from misinfo_train.request import Request
from misinfo_train.splits import draw_shots, folds, group_numbers, set_aside

MIN_HELD_OUT = 30
MAX_HELD_OUT = 500
_TEST_SHARE = 0.15


@dataclass(frozen=True)
class Partition:
    labels: Labels
    training: list[LabelledRow]
    validation: list[LabelledRow]
    """The file's own dev rows, which `finetune` stops and calibrates on."""
    held_out: list[LabelledRow]
    """Empty where the figures are cross-validated."""
    held_out_file: Path
    held_out_name: str


def _pick(rows: Sequence[LabelledRow], places: Ints) -> list[LabelledRow]:
    return [rows[place] for place in places]


def partition(
    request: Request, rows: Sequence[LabelledRow], test: list[LabelledRow] | None
) -> Partition:
    pool = [row for row in rows if row.split in (None, Split.TRAIN)]
    dev, own_test = ([r for r in rows if r.split == split] for split in (Split.DEV, Split.TEST))
    files = " and ".join(map(str, request.files))
    if not pool:
        raise InputError(
            f"the split column of {files} marks no row as train: mark some, or remove it"
        )
    if request.labels:
        Labels(request.labels, request.positive).check_covered(pool, request.data)
    pool = without_strays(pool, request.data)
    labels = Labels.of(pool, request.positive, files)
    targets, groups = labels.numbers(pool, request.data), group_numbers(pool)
    rng = np.random.default_rng(request.seed)
    training = np.arange(len(pool))
    if request.shots is not None:
        if any(row.group for row in pool) and test is None and not (own_test or dev):
            # Shots from every group would leave no row to measure on.
            count = min((len(pool) - request.shots) // 2, MAX_HELD_OUT)
            kept, _ = set_aside(targets, groups, count, rng)
            training = kept if len(kept) >= request.shots else training
        training = training[draw_shots(targets[training], request.shots, rng)]

    if test is not None:
        held_out, name = test, f"rows of {request.test}"
        if own_test:
            note_unused(request.data, {"marked as test": len(own_test)})
    elif own_test:
        held_out, name = own_test, "test rows"
    elif dev:
        held_out, name, dev = dev, "dev rows", []
    else:
        if request.few_shot:
            unrelated = np.flatnonzero(~np.isin(groups, groups[training]))
            kept, aside = training, np.sort(rng.permutation(unrelated)[:MAX_HELD_OUT])
        elif request.recipe == RecipeName.BEST and are_few_articles([row.text for row in pool]):
            kept, aside = training, training[:0]  # it is cross-validated anyway, to calibrate
        else:
            count = min(round(_TEST_SHARE * len(pool)), MAX_HELD_OUT)
            kept, aside = set_aside(targets, groups, count, rng)
        held_out, name = [], "rows left over"
        if len(aside) >= MIN_HELD_OUT:
            training, held_out = kept, _pick(pool, aside)

    file = request.test or request.data
    validation = [] if request.few_shot else dev
    labels.numbers(held_out, file)  # an unknown label is refused before the work, not after it
    labels.numbers(validation, request.data)
    if not validation:  # as is a label that cannot be calibrated
        folds(targets[training], groups[training], 2, rng, labels.names)
    return Partition(labels, _pick(pool, training), validation, held_out, file, name)
