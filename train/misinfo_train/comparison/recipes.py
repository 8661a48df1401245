"""Our own recipes, as entries in a comparison."""

from collections.abc import Sequence

import numpy as np
from rich.progress import Progress

from misinfo_model.features.compiler import current_table
from misinfo_model.network.backbone import Backbone
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import Ints
from misinfo_train.comparison.entries import ModelName
from misinfo_train.corpus import Corpus
from misinfo_train.recipes.adapter_model import tokenizer_definition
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
        groups: Ints,
        labels: int,
        rows: int,
        seed: int,
        progress: Progress,
    ) -> None:
        name, layers = _PUBLISHED.get(model, RecipeName.BEST), backbone.shape().num_hidden_layers
        recipe = recipe_for(name, model == ModelName.FEWSHOT, layers, rows)
        tokenizer = Tokenizer(tokenizer_definition(backbone))
        corpus = Corpus.of(texts, tokenizer, current_table(), recipe.design.windows)
        self._targets = np.zeros(len(texts), np.int64)
        material = Material(backbone, corpus, self._targets, groups, labels, seed, progress)
        self._learner = recipe.learner(material)

    def predict(self, fitted: Ints, targets: Ints, wanted: Ints) -> Ints:
        self._targets.fill(0)  # the learner is never shown another row's label
        self._targets[fitted] = targets
        logits = self._learner.logits(self._learner.fit(fitted), wanted)
        return np.asarray(logits.argmax(1), np.int64)
