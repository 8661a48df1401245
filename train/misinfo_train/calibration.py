"""Turning a head's logits into probabilities, from rows that it did not fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from torch import nn

from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints

Shares = NDArray[np.float64]

_SHIFT_PRECISION = 20.0
"""Of the prior that holds the shifts at zero: a few dozen rows say little about them."""
_SCALE_PRECISION = 0.5
"""Of the prior on the scale's logarithm, which keeps a few rows from flattening every score."""


@dataclass(frozen=True)
class Calibration:
    """probabilities = softmax(scale × logits + shifts), with scale > 0, so the ranking stays."""

    scale: float
    shifts: NDArray[np.float64]

    @classmethod
    def fit(cls, logits: Floats, targets: Ints, shares: Shares) -> Self:
        """`shares` are the labels' shares that the head was fitted to assume."""
        labels = len(shares)
        counts = np.bincount(targets, minlength=labels)[targets]
        weights = shares[targets] * len(targets) / counts
        # Platt's targets: n rows can vouch for a label up to (n + 1) / (n + 2), never to 1.
        sure = ((counts + 1) / (counts + 2))[:, None]
        soft = np.where(np.eye(labels, dtype=bool)[targets], sure, (1 - sure) / (labels - 1))

        def loss(x: NDArray[np.float64]) -> float:
            misfit = -weights @ (soft * log_softmax(np.exp(x[0]) * logits + x[1:], axis=1)).sum(1)
            return float(
                misfit + (_SCALE_PRECISION * x[0] ** 2 + _SHIFT_PRECISION * x[1:] @ x[1:]) / 2
            )

        best = minimize(loss, np.zeros(labels + 1), method="L-BFGS-B").x
        return cls(float(np.exp(best[0])), best[1:])

    def shifted(self, assumed: Shares, wanted: Shares) -> Self:
        return type(self)(self.scale, self.shifts + np.log(wanted / assumed))

    def probabilities(self, logits: Floats) -> Floats:
        return np.asarray(softmax(self.scale * logits + self.shifts, axis=1), np.float32)

    @torch.no_grad()
    def fold_into(self, layer: nn.Linear) -> None:
        layer.weight *= self.scale
        layer.bias.mul_(self.scale).add_(torch.from_numpy(self.shifts).to(layer.bias))


def with_prevalence(shares: Shares, positive: NDArray[np.bool_], prevalence: float) -> Shares:
    """The same shares within the positive labels and within the rest, at another balance."""
    now = float(shares[positive].sum())
    return np.where(positive, shares * prevalence / now, shares * (1 - prevalence) / (1 - now))
