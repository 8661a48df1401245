"""A model for each entry. What several of them read is worked out once."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from rich.progress import Progress

from misinfo_model.network.backbone import Backbone
from misinfo_model.text.windows import Ints
from misinfo_train.comparison.baseline import Baseline
from misinfo_train.comparison.entries import (
    GRAMS,
    NETWORKS,
    NGRAM_MODELS,
    RECIPES,
    Entry,
    ModelName,
)
from misinfo_train.comparison.ngram import NgramModel, count_grams
from misinfo_train.comparison.preparation import prepared
from misinfo_train.comparison.settings import PAPER_BACKBONE, Settings
from misinfo_train.comparison.stylometry import Stylometry
from misinfo_train.request import DEFAULT_BACKBONE

if TYPE_CHECKING:
    from misinfo_train.comparison.sequences import Sequences


class Contender(Protocol):
    def predict(self, fitted: Ints, targets: Ints, wanted: Ints) -> Ints:
        """Labels for the `wanted` rows. All that it learns comes from the `fitted` ones."""


class Majority:
    def predict(self, fitted: Ints, targets: Ints, wanted: Ints) -> Ints:
        return np.full(len(wanted), np.bincount(targets).argmax())


class Contenders:
    """`texts` are the labelled rows', whose labels are `targets`, and then the test rows'."""

    def __init__(
        self,
        settings: Settings,
        texts: Sequence[str],
        targets: Ints,
        groups: Ints,
        progress: Progress,
    ) -> None:
        self._settings, self._progress = settings, progress
        self._texts, self._targets, self._groups = texts, targets, groups
        self._grams = cache(lambda kind: count_grams(kind, self._prepared))
        # A wrong name or file is refused now, and not after the first models have run.
        models = {entry.model for entry in settings.entries}
        if models & {*RECIPES}:
            self._backbone = Backbone.resolve(settings.backbone or DEFAULT_BACKBONE)
            self._backbone.shape()
        if models & {*NETWORKS}:
            self._sequences = self._embedded()

    def of(self, entry: Entry) -> Contender:
        settings = self._settings
        if entry.model == ModelName.MAJORITY:
            return Majority()
        if entry.model == ModelName.TFIDF:
            return Baseline(self._texts)
        style = self._stylometry if {*entry.features} - {*GRAMS} else None
        if entry.model in NGRAM_MODELS:
            grams = [self._grams(part) for part in entry.features if part in GRAMS]
            return NgramModel(entry, grams, style, settings.balanced, settings.seed)
        # The rest import torch, which takes longer than a small n-gram comparison does.
        if entry.model in NETWORKS:
            from misinfo_train.comparison.networks import NetworkModel

            return NetworkModel(
                entry, self._sequences, style, self._groups, settings.balanced, settings.seed
            )
        from misinfo_train.comparison.recipes import RecipeModel

        return RecipeModel(
            entry.model,
            self._backbone,
            self._texts,
            self._targets,
            self._groups,
            settings.seed,
            self._progress,
        )

    @cached_property
    def _prepared(self) -> Sequence[str]:
        return self._texts if self._settings.raw else [prepared(text) for text in self._texts]

    @cached_property
    def _stylometry(self) -> Stylometry:
        return Stylometry(self._prepared)

    def _embedded(self) -> Sequences:
        from misinfo_train.comparison.sequences import Sequences

        if self._settings.vectors:
            return Sequences.of_vectors(self._prepared, self._settings.vectors)
        backbone = Backbone.resolve(self._settings.backbone or PAPER_BACKBONE)
        return Sequences.of_backbone(self._prepared, backbone, self._progress)
