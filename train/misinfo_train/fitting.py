"""From rows to a calibrated model, whatever the recipe."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import safetensors.torch
from rich.progress import Progress

from misinfo_model.decision import DIGITS
from misinfo_model.features.compiler import current_table
from misinfo_model.folder.manifest import Manifest
from misinfo_model.folder.model import Model
from misinfo_model.network.backbone import Backbone
from misinfo_model.prepared import Floats
from misinfo_model.text.identity import text_hashes
from misinfo_model.text.language import main_languages
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import Ints
from misinfo_train.calibration import Calibration, with_prevalence
from misinfo_train.corpus import Corpus
from misinfo_train.partition import Partition
from misinfo_train.recipes.adapter_model import tokenizer_definition
from misinfo_train.recipes.catalogue import recipe_for
from misinfo_train.recipes.learner import Learner, Material
from misinfo_train.request import Request
from misinfo_train.splits import folds, group_numbers


@dataclass(frozen=True)
class Fitted:
    model: Model
    cross_validated: Floats | None
    """Each training row's probabilities from a fit without it, where those had to be made."""


def out_of_fold(learner: Learner, material: Material, rows: Ints, count: int) -> Floats:
    """Each row's logits from a fit that saw neither it nor its group."""
    rng = np.random.default_rng(material.seed)
    logits = np.empty((len(rows), material.labels), np.float32)
    for fold in folds(material.targets[rows], material.groups[rows], count, rng):
        logits[fold] = learner.logits(learner.fit(np.delete(rows, fold)), rows[fold])
    return logits


def fit_model(request: Request, rows: Partition, progress: Progress) -> Fitted:
    backbone = Backbone.resolve(request.backbone)
    layers = backbone.shape().num_hidden_layers
    recipe = recipe_for(request.recipe, request.few_shot, layers, len(rows.training))
    tokenizer, table = tokenizer_definition(backbone, recipe.design.prompted), current_table()
    labelled = rows.training + rows.validation
    texts = [row.text for row in labelled]
    corpus = Corpus.of(texts, Tokenizer(tokenizer), table, recipe.design.windows)
    targets = rows.labels.numbers(labelled, request.data)
    labels = len(rows.labels.names)
    material = Material(
        backbone, corpus, targets, group_numbers(labelled), labels, request.seed, progress
    )

    learner = recipe.learner(material)
    training, validation = np.split(np.arange(len(labelled)), [len(rows.training)])
    fit = learner.fit(training, validation if len(validation) else None)
    must_fold = not rows.held_out or len(np.unique(targets[fit.validation])) < labels
    if must_fold:
        unseen, logits = training, out_of_fold(learner, material, training, recipe.folds)
    else:
        unseen, logits = fit.validation, fit.validation_logits

    shares = np.full(labels, 1 / labels) if request.few_shot else fit.shares
    if request.prevalence is not None:
        shares = with_prevalence(shares, rows.labels.is_positive, request.prevalence)
    calibration = Calibration.fit(logits, targets[unseen], fit.shares).shifted(fit.shares, shares)
    calibration.fold_into(fit.branch)

    prevalence = round(float(shares[rows.labels.is_positive].sum()), DIGITS)
    threshold, reason = 0.5, "a post is flagged when that is likelier right than wrong"
    if request.few_shot and request.prevalence is None and prevalence != threshold:
        # Among many equal labels, a few shots never lift one of them to a half.
        threshold, reason = prevalence, "a post is flagged when its wording favours the positives"

    manifest = Manifest(
        task=request.task,
        labels=rows.labels.names,
        positive=rows.labels.positive,
        threshold=threshold,
        threshold_reason=reason,
        prevalence=prevalence,
        recipe=f"{'fewshot' if request.few_shot else 'finetune'} {request.recipe}",
        seed=request.seed,
        rows=dict(sorted(Counter(row.label for row in rows.training).items())),
        is_example=request.is_example,
        languages=tuple(main_languages(corpus.languages[: len(training)])),
        backbone=backbone,
        design=recipe.design,
        features=tuple(table.features[column].name for column in fit.columns),
        golden=(),
    )
    weights = safetensors.torch.save(fit.branch.cpu().state_dict())
    model = Model(manifest, weights, tokenizer, table, np.unique(text_hashes(texts)))
    return Fitted(model, calibration.probabilities(logits) if must_fold else None)
