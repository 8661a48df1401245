"""The closed-form head and a wording term, for long texts that are too few to tune adapters on."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train.recipes.learner import Fit, Material, Unlabelled
from misinfo_train.recipes.probe import Prober, Probing
from misinfo_train.recipes.wording import add_wording, wording_logits


@dataclass(frozen=True)
class ArticleProbing(Probing):
    folds: int = 5

    def learner(self, material: Material) -> ArticleProber:
        return ArticleProber(self.design, material)


class ArticleProber(Prober):
    firmness = 4.0

    @torch.no_grad()
    def fit(
        self, rows: Ints, validation: Ints | None = None, stream: Unlabelled | None = None
    ) -> Fit:
        """It has no epoch to choose, so it learns from the validation rows too."""
        rows = rows if validation is None else np.append(rows, validation)
        shares = np.bincount(self._material.targets[rows]) / len(rows)
        fit = replace(super().fit(rows, None, stream), shares=shares)
        fit.branch.head.out.bias.add_(torch.from_numpy(np.log(shares)))
        add_wording(fit, self._material, fit.validation_logits)
        return fit

    def logits(self, fit: Fit, rows: Ints) -> Floats:
        assert fit.branch.wording is not None
        windows = self._material.corpus.windows[rows]
        return super().logits(fit, rows) + wording_logits(fit.branch.wording, windows)
