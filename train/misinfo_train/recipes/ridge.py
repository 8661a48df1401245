"""A head's last layer, fitted in closed form."""

from dataclasses import dataclass, replace
from typing import Self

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
_SPREAD_ROWS = 50
"""With this many rows, a column is scaled half by its own spread and half by the usual one."""
LOGIT_SCALE = 4.0
"""A logistic curve's slope at its middle is 1/4, so this makes a ridge's output logit-sized."""


@dataclass(frozen=True)
class Solution:
    slopes: Floats  # [labels, inputs]
    biases: Floats  # [labels]

    def __call__(self, x: Floats) -> Floats:
        return x @ self.slopes.T + self.biases


@dataclass(frozen=True)
class Problem:
    """Weighted least squares from what a head's last layer reads to each label's share of a row."""

    head: Head
    x: Floats  # [rows, inputs]
    y: Floats  # [rows, labels]
    weights: Floats  # [rows]
    penalty: float
    noise: Floats
    """[any, inputs], already weighted: changes that should move the logits little."""

    @classmethod
    def of(
        cls, head: Head, embeddings: Floats, features: Floats, targets: Ints, shares: Shares
    ) -> Self:
        """Standardises the embedding too. The rows are weighed so that the labels have `shares`."""
        fit_scale(head.embedding_scale, embeddings)
        spread, trust = head.embedding_scale.spread, len(targets) / (len(targets) + _SPREAD_ROWS)
        spread.copy_(spread**trust * spread.median() ** (1 - trust))
        x = inputs(head, embeddings, features)
        weights = shares[targets] * len(targets) / np.bincount(targets)[targets]
        y = np.eye(len(shares), dtype=np.float32)[targets]
        penalty = _PENALTY * max(float(x[:, : embeddings.shape[1]].var(0).sum()), 1)
        return cls(head, x, y, weights.astype(np.float32), penalty, x[:0])

    def with_noise(self, changes: Floats, weight: float = _NOISE_WEIGHT) -> Self:
        """changes: [any, width], in an embedding. The head must be linear."""
        worth = weight * min(len(self.x), _NOISE_ROWS) / len(changes)
        scaled = changes * worth**0.5 / self.head.embedding_scale.spread.cpu().numpy()
        padded = np.pad(scaled, ((0, 0), (0, self.x.shape[1] - changes.shape[1])))
        return replace(self, noise=np.vstack([self.noise, padded]))

    def with_rows(self, x: Floats, y: Floats, worth: float) -> Self:
        """Further rows, which together count for `worth` labelled ones."""
        weights = np.append(self.weights, np.full(len(x), worth / len(x), np.float32))
        y = np.vstack([self.y, np.broadcast_to(y, (len(x), self.y.shape[1]))])
        return replace(self, x=np.vstack([self.x, x]), y=y, weights=weights)

    def solve(self) -> Solution:
        y = LOGIT_SCALE / 2 * self.y
        x_mean, y_mean = np.average(self.x, 0, self.weights), np.average(y, 0, self.weights)
        root = np.sqrt(self.weights)[:, None]
        ridge = Ridge(self.penalty, fit_intercept=False, copy_X=False).fit(
            np.vstack([root * (self.x - x_mean), self.noise]),
            np.pad(root * (y - y_mean), ((0, len(self.noise)), (0, 0))),
        )
        return Solution(ridge.coef_, y_mean - ridge.coef_ @ x_mean)


def _emphasis(head: Head) -> Floats:
    width, features = len(head.embedding_scale.mean), len(head.feature_scale.mean)
    return np.repeat([1, np.sqrt(_FEATURE_WEIGHT * width)], [width, features]).astype(np.float32)


@torch.no_grad()
def inputs(head: Head, embeddings: Floats, features: Floats) -> Floats:
    on_device = (torch.from_numpy(x).to(head.out.weight.device) for x in (embeddings, features))
    return np.asarray(head.hidden(*on_device).cpu().numpy() * _emphasis(head))


@torch.no_grad()
def install(head: Head, solution: Solution) -> None:
    head.out.weight.copy_(torch.from_numpy(solution.slopes * _emphasis(head)))
    head.out.bias.copy_(torch.from_numpy(solution.biases))
