"""From rows to a calibrated model, whatever the recipe."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
from rich.progress import Progress

from misinfo_model.features.compiler import current_table
from misinfo_model.folder.manifest import Manifest
from misinfo_model.folder.model import Model
from misinfo_model.prepared import Floats
from misinfo_model.text.copies import copy_keys
from misinfo_model.text.identity import text_hashes
from misinfo_model.text.language import main_languages
from misinfo_model.text.tokens import Tokenizer
from misinfo_train.citable import citable_features
from misinfo_train.corpus import Corpus
from misinfo_train.deciding import Lesson, fit_decider
from misinfo_train.partition import Partition
from misinfo_train.recipes.adapter_model import tokenizer_definition
from misinfo_train.recipes.catalogue import recipe_for
from misinfo_train.recipes.learner import STREAM_ROWS, Material
from misinfo_train.request import Request
from misinfo_train.splits import group_numbers


@dataclass(frozen=True)
class Fitted:
    model: Model
    cross_validated: Floats | None
    """Each training row's probabilities from a fit without it, where those had to be made."""


def fit_model(
    request: Request, rows: Partition, unlabelled: list[str], keep: Path, progress: Progress
) -> Fitted:
    backbone = request.resolve_backbone()
    layers = backbone.shape().num_hidden_layers
    labelled = rows.training + rows.validation
    texts = [row.text for row in labelled]
    recipe = recipe_for(request.recipe, request.few_shot, layers, texts[: len(rows.training)])
    tokenizer, table = tokenizer_definition(backbone, recipe.design.prompted), current_table()
    unlabelled = _distinct(unlabelled, texts)[:STREAM_ROWS] if recipe.reads_stream else []
    corpus = Corpus.of(texts + unlabelled, Tokenizer(tokenizer), table, recipe.design.windows)
    targets, groups = rows.labels.numbers(labelled, request.data), group_numbers(labelled)
    labels, positive = len(rows.labels.names), rows.labels.is_positive
    material = Material(backbone, corpus, targets, groups, labels, request.seed, progress, keep)

    training, validation, stream = np.split(
        np.arange(len(corpus.languages)), [len(rows.training), len(labelled)]
    )
    lesson = Lesson(
        training=training,
        validation=validation if len(validation) else None,
        unlabelled=stream if len(stream) else None,
        positive=positive,
        few_shot=request.few_shot,
        folds=recipe.folds,
        prevalence=request.prevalence,
        cross_validate=not rows.held_out,
    )
    decider = fit_decider(recipe.learner(material), material, lesson)
    fit = decider.fit
    decider.calibration.fold_into(fit.branch)
    citable = citable_features(corpus.features[training], positive[targets[training]], request.seed)

    fitted = [labelled[row] for row in np.union1d(training, fit.fitted)]
    manifest = Manifest(
        task=request.task,
        labels=rows.labels.names,
        positive=rows.labels.positive,
        threshold=decider.threshold,
        threshold_reason=decider.threshold_reason,
        prevalence=decider.prevalence,
        prevalence_is_the_streams=request.prevalence is not None,
        recipe=f"{'fewshot' if request.few_shot else 'finetune'} {request.recipe}",
        seed=request.seed,
        rows=dict(sorted(Counter(row.label for row in fitted).items())),
        is_example=request.is_example,
        languages=tuple(main_languages(corpus.languages[: len(training)])),
        backbone=backbone,
        design=recipe.design,
        features=tuple(table.features[column].name for column in fit.columns),
        citable=tuple(table.features[c].name for c in citable if c in fit.columns),
        golden=(),
    )
    weights = safetensors.torch.save(fit.branch.cpu().state_dict())
    model = Model(manifest, weights, tokenizer, table, np.unique(copy_keys(texts)))
    return Fitted(model, decider.cross_validated)


def _distinct(posts: list[str], labelled: list[str]) -> list[str]:
    """A viral post would otherwise pass for a whole topic."""
    hashes, firsts = np.unique(text_hashes(posts), return_index=True)
    return [posts[n] for n in np.sort(firsts[~np.isin(hashes, text_hashes(labelled))])]
