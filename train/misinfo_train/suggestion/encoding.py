"""Posts as the few-shot head will see them, so that alike means alike to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from rich.progress import Progress

from misinfo_model.folder.model import Model
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.prepared import Floats
from misinfo_model.text.reading import Reading
from misinfo_model.text.tokens import Tokenizer
from misinfo_train import frozen
from misinfo_train.recipes.adapter_model import tokenizer_definition
from misinfo_train.recipes.catalogue import recipe_for
from misinfo_train.recipes.learner import Recipe
from misinfo_train.recipes.names import RecipeName

_OPENING = 1000
"""Characters that a post is chosen by, which bounds the time that a pool of articles takes."""


def openings(texts: Sequence[str]) -> list[str]:
    return [text.lstrip()[:_OPENING] for text in texts]


def few_shot_recipe(backbone: Backbone) -> Recipe:
    return recipe_for(RecipeName.BEST, True, backbone.shape().num_hidden_layers, texts=())


@dataclass(frozen=True)
class Encoding:
    backbone: Backbone
    design: Design
    tokenizer: Tokenizer

    @classmethod
    def of_backbone(cls, backbone: Backbone) -> Self:
        design = few_shot_recipe(backbone).design
        return cls(backbone, design, Tokenizer(tokenizer_definition(backbone, design.prompted)))

    @classmethod
    def of_model(cls, model: Model) -> Self:
        return cls(model.backbone, model.manifest.design, Tokenizer(model.tokenizer))

    def embed(self, texts: Sequence[str], progress: Progress, keep: Path | None = None) -> Floats:
        every = np.ones(len(texts), bool)
        windows, _ = Reading.of(openings(texts)).windows(self.tokenizer, self.design.windows, every)
        return frozen.embeddings(self.backbone, self.design, windows, 0, progress, keep)[0]
