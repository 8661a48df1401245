"""Turning a head's logits into probabilities, from rows that it did not fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from misinfo_model.network.fused import Branch
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints

Shares = NDArray[np.float64]

_SHIFT_PRECISION = 20.0
"""Of the prior that holds the shifts at zero: a few dozen rows say little about them."""
_FREE_SHIFT_PRECISION = 0.01
"""Where the shares are what is to be learnt. It only keeps the optimum finite."""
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
        if len(shares) > 2 and np.ptp(shares):
            # Small shifts could not undo what a scale does to the prior of a rare label.
            prior, equal = np.log(shares), np.full(len(shares), 1 / len(shares))
            evidence = cls.fit((logits - prior).astype(np.float32), targets, equal)
            return cls(evidence.scale, evidence.shifts + (1 - evidence.scale) * prior)
        counts = np.bincount(targets, minlength=len(shares))[targets]
        weights = shares[targets] * len(targets) / counts
        # Platt's targets: n rows can vouch for a label up to (n + 1) / (n + 2), never to 1.
        return cls._fit(logits, targets, weights, 1 / (counts + 2), _SHIFT_PRECISION)

    @classmethod
    def refit(cls, logits: Floats, targets: Ints, weights: Shares) -> Self:
        """To a stream's own shares, from rows that each stand for `weights` of its posts."""
        # A heavy row's doubt is spread over its posts, or it would swamp a rare label.
        doubt = weights.min() / weights / (np.bincount(targets)[targets] + 2)
        return cls._fit(logits, targets, weights / weights.mean(), doubt, _FREE_SHIFT_PRECISION)

    @classmethod
    def _fit(
        cls, logits: Floats, targets: Ints, weights: Shares, doubt: Shares, shift_precision: float
    ) -> Self:
        labels, doubt = logits.shape[1], doubt[:, None]
        soft = np.where(np.eye(labels, dtype=bool)[targets], 1 - doubt, doubt / (labels - 1))

        def loss(x: NDArray[np.float64]) -> float:
            misfit = -weights @ (soft * log_softmax(np.exp(x[0]) * logits + x[1:], axis=1)).sum(1)
            return float(
                misfit + (_SCALE_PRECISION * x[0] ** 2 + shift_precision * x[1:] @ x[1:]) / 2
            )

        best = minimize(loss, np.zeros(labels + 1), method="L-BFGS-B").x
        return cls(float(np.exp(best[0])), best[1:])

    def shifted(self, assumed: Shares, wanted: Shares) -> Self:
        return type(self)(self.scale, self.shifts + np.log(wanted / assumed))

    def probabilities(self, logits: Floats) -> Floats:
        return np.asarray(softmax(self.scale * logits + self.shifts, axis=1), np.float32)

    @torch.no_grad()
    def fold_into(self, branch: Branch) -> None:
        layer = branch.head.out
        if branch.wording is not None:
            branch.wording.weights *= self.scale
        layer.weight *= self.scale
        layer.bias.mul_(self.scale).add_(torch.from_numpy(self.shifts).to(layer.bias))


def with_prevalence(shares: Shares, positive: NDArray[np.bool_], prevalence: float) -> Shares:
    """The same shares within the positive labels and within the rest, at another balance."""
    now = float(shares[positive].sum())
    return np.where(positive, shares * prevalence / now, shares * (1 - prevalence) / (1 - now))
