"""Our own recipes, as entries in a comparison."""

from collections.abc import Sequence

import numpy as np
from rich.progress import Progress

from misinfo_model.decision import apply_threshold
from misinfo_model.errors import InputError
from misinfo_model.network.backbone import Backbone
from misinfo_model.text.windows import Ints
from misinfo_train.comparison.entries import ModelName
from misinfo_train.corpus import Corpus
from misinfo_train.deciding import Lesson, fit_decider
from misinfo_train.recipes.catalogue import recipe_for
from misinfo_train.recipes.learner import Material
from misinfo_train.recipes.names import RecipeName

_PUBLISHED = {ModelName.ADAPTER_F: RecipeName.ADAPTER_F, ModelName.ADAPTER_V: RecipeName.ADAPTER_V}


class RecipeModel:
    """Encodes the texts once, for every fold."""

    def __init__(
        self,
        model: ModelName,
        backbone: Backbone,
        texts: Sequence[str],
        targets: Ints,
        groups: Ints,
        seed: int,
        progress: Progress,
    ) -> None:
        name, layers = _PUBLISHED.get(model, RecipeName.BEST), backbone.shape().num_hidden_layers
        self._few_shot = model == ModelName.FEWSHOT
        self._recipe = recipe = recipe_for(name, self._few_shot, layers, texts[: len(targets)])
        corpus = Corpus.for_design(texts, backbone, recipe.design)
        labels = int(targets.max()) + 1
        self._material = Material(backbone, corpus, targets, groups, labels, seed, progress)
        self._learner = recipe.learner(self._material)

    def predict(self, fitted: Ints, targets: Ints, wanted: Ints) -> Ints:
        """As a served model would. The label that it names hardly depends on which it flags."""
        groups = self._material.groups[fitted]
        if min(len(np.unique(groups[targets == k])) for k in range(self._material.labels)) < 2:
            raise InputError(
                "a fold leaves the rarest label one row or group, and our recipes need two to "
                "calibrate: add rows of it, or compare the other models"
            )
        positive = np.arange(self._material.labels) == 1
        lesson = Lesson(
            training=fitted, positive=positive, few_shot=self._few_shot, folds=self._recipe.folds
        )
        decider = fit_decider(self._learner, self._material, lesson)
        probabilities = decider.calibration.probabilities(self._learner.logits(decider.fit, wanted))
        return apply_threshold(probabilities, positive, decider.threshold)[2]
