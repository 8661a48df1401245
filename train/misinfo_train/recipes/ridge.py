"""A head's last layer, fitted in closed form."""

import numpy as np
import torch
from sklearn.linear_model import Ridge

from misinfo_model.network.heads import Head
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train.calibration import Shares
from misinfo_train.recipes.learner import fit_scale

_PENALTY = 0.5
_FEATURE_WEIGHT = 0.002
"""Like the penalty, a feature's variance is set beside that of the whole embedding."""
_LOGIT_SCALE = 4.0
"""A logistic curve's slope at its middle is 1/4, so this makes a ridge's output logit-sized."""


@torch.no_grad()
def fit_ridge(
    head: Head, embeddings: Floats, features: Floats, targets: Ints, shares: Shares
) -> None:
    """Standardises the embedding too. The rows are weighed so that the labels have `shares`."""
    fit_scale(head.embedding_scale, embeddings)
    device, width = head.out.weight.device, embeddings.shape[1]
    hidden = (
        head.hidden(*(torch.from_numpy(x).to(device) for x in (embeddings, features))).cpu().numpy()
    )
    emphasis = np.repeat([1, np.sqrt(_FEATURE_WEIGHT * width)], [width, features.shape[1]])
    weights = shares[targets] * len(targets) / np.bincount(targets)[targets]
    ridge = Ridge(_PENALTY * max(hidden[:, :width].var(0).sum(), 1)).fit(
        hidden * emphasis, _LOGIT_SCALE / 2 * np.eye(len(shares))[targets], weights
    )
    head.out.weight.copy_(torch.from_numpy(ridge.coef_ * emphasis))
    head.out.bias.copy_(torch.from_numpy(ridge.intercept_))
