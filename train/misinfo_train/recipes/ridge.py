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
_NOISE_WEIGHT = 0.2
_NOISE_ROWS = 50
"""Noise counts for that weight a row, up to this many rows: more labels need it less."""
_LOGIT_SCALE = 4.0
"""A logistic curve's slope at its middle is 1/4, so this makes a ridge's output logit-sized."""


@torch.no_grad()
def fit_ridge(
    head: Head,
    embeddings: Floats,
    features: Floats,
    targets: Ints,
    shares: Shares,
    noise: Floats | None = None,
) -> None:
    """Standardises the embedding too. The rows are weighed so that the labels have `shares`.

    noise: [any, width], changes in an embedding that should move a linear head's logits little.
    """
    fit_scale(head.embedding_scale, embeddings)
    device, width = head.out.weight.device, embeddings.shape[1]
    inputs = (torch.from_numpy(x).to(device) for x in (embeddings, features))
    hidden = head.hidden(*inputs).cpu().numpy()
    penalty = _PENALTY * max(hidden[:, :width].var(0).sum(), 1)
    emphasis = np.repeat([1, np.sqrt(_FEATURE_WEIGHT * width)], [width, features.shape[1]])
    weights = shares[targets] * len(targets) / np.bincount(targets)[targets]
    x, y = hidden * emphasis, _LOGIT_SCALE / 2 * np.eye(len(shares))[targets]
    x_mean, y_mean = np.average(x, 0, weights), np.average(y, 0, weights)
    x, y = x - x_mean, y - y_mean
    if noise is not None:
        scaled = noise / head.embedding_scale.spread.cpu().numpy()
        x = np.vstack([x, np.pad(scaled, ((0, 0), (0, features.shape[1])))])
        y = np.pad(y, ((0, len(noise)), (0, 0)))
        worth = _NOISE_WEIGHT * min(len(targets), _NOISE_ROWS)
        weights = np.append(weights, np.full(len(noise), worth / len(noise)))
    slopes = Ridge(penalty, fit_intercept=False).fit(x, y, weights).coef_
    head.out.weight.copy_(torch.from_numpy(slopes * emphasis))
    head.out.bias.copy_(torch.from_numpy(y_mean - slopes @ x_mean))
