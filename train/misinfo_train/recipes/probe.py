"""A closed-form head over frozen middle layers and the features, for very few labels."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import Ridge

from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train import frozen
from misinfo_train.recipes.learner import Fit, Material, fit_scale
from misinfo_train.selection import select_features

_LOGIT_SCALE = 4.0
"""A logistic curve's slope at its middle is 1/4, so this makes a ridge's output logit-sized."""


@dataclass(frozen=True, kw_only=True)
class Probing:
    design: Design
    penalty: float
    """The ridge's, for each dimension of the embedding."""
    feature_weight: float
    """A feature's variance beside the whole embedding's."""
    folds: int = 10

    def learner(self, material: Material) -> "Prober":
        return Prober(self, material)


class Prober:
    def __init__(self, recipe: Probing, material: Material) -> None:
        self._recipe, self._material = recipe, material
        self._embeddings = frozen.embeddings(
            material.backbone,
            recipe.design.pooled_layers,
            material.corpus.windows,
            material.progress,
        )

    @torch.no_grad()
    def fit(self, rows: Ints, validation: Ints | None = None) -> Fit:
        recipe, material = self._recipe, self._material
        targets, features = material.targets[rows], material.corpus.features
        columns = select_features(features[rows], targets)
        width = self._embeddings.shape[1]
        branch = Branch(recipe.design, width, len(columns), material.labels)
        head = branch.head
        fit_scale(head.embedding_scale, self._embeddings[rows])
        fit_scale(head.feature_scale, features[np.ix_(rows, columns)])

        emphasis = np.repeat([1, np.sqrt(recipe.feature_weight * width)], [width, len(columns)])
        inputs = head.hidden(*self._inputs(rows, columns)).numpy() * emphasis
        balance = len(rows) / material.labels / np.bincount(targets)
        ridge = Ridge(recipe.penalty * width).fit(
            inputs, _LOGIT_SCALE / 2 * np.eye(material.labels)[targets], balance[targets]
        )
        head.out.weight.copy_(torch.from_numpy(ridge.coef_ * emphasis))
        head.out.bias.copy_(torch.from_numpy(ridge.intercept_))
        return Fit(branch, columns, np.full(material.labels, 1 / material.labels), rows, rows[:0])

    @torch.no_grad()
    def logits(self, fit: Fit, rows: Ints) -> Floats:
        logits: Floats = fit.branch.head(*self._inputs(rows, fit.columns)).numpy()
        return logits

    def _inputs(self, rows: Ints, columns: Ints) -> tuple[torch.Tensor, torch.Tensor]:
        features = self._material.corpus.features[np.ix_(rows, columns)]
        return torch.from_numpy(self._embeddings[rows]), torch.from_numpy(features)
