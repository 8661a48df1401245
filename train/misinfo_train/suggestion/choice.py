"""Of the posts that the labels so far leave open, those that best stand for the others."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize, scale

from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints

_COMPONENTS = 60
"""Past the first few dozen, directions tell posts apart but are more than a few labels teach."""
_PENALTY = 0.5
_ENOUGH = 10
"""Rows of a label. With fewer, and under half of an equal share, more are sought."""
_SHORTLIST_SHARE = 0.25
_SHORTLIST_A_POST = 2
"""The least, and all that a scarce label gets. Having a choice keeps near-copies out of a sheet."""
_SURE = 1e-6


class Aim(StrEnum):
    TYPICAL = "the most typical"
    UNUSUAL = "unusual ones, in search of a second label"
    SCARCE = "the likeliest to have the scarce label"
    DOUBTFUL = "those in most doubt"


@dataclass(frozen=True)
class Interest:
    aim: Aim
    values: NDArray[np.float64]  # [posts]: the higher, the more its label is wanted

    @classmethod
    def of_scores(cls, scores: NDArray[np.float64], threshold: float, counts: Ints) -> Self:
        """By a model's scores. `counts` are its negative and its positive training rows."""
        odds = logit(np.append(scores, threshold).clip(_SURE, 1 - _SURE))
        margins = odds[:-1] - odds[-1]
        if _is_scarce(counts):
            return cls(Aim.SCARCE, margins if counts.argmin() else -margins)
        return cls(Aim.DOUBTFUL, -np.abs(margins))


@dataclass(frozen=True)
class Space:
    """Posts by their embeddings."""

    scaled: Floats  # [posts, width], of about unit length
    directions: Floats  # [posts, components], of unit length

    @classmethod
    def of(cls, embeddings: Floats) -> Self:
        scaled = (scale(embeddings.astype(float)) / embeddings.shape[1] ** 0.5).astype(np.float32)
        reduced = scaled
        if min(scaled.shape) > _COMPONENTS:
            reduced = PCA(_COMPONENTS, svd_solver="randomized", random_state=0).fit_transform(
                scaled
            )
        return cls(scaled, normalize(reduced))

    def interest(self, labelled: Ints, labels: NDArray[Any]) -> Interest | None:
        """By labels alone, which can point somewhere from a single row of each."""
        _, targets, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if not len(counts):
            return None
        if len(counts) == 1:
            # The common label sets the centre, so a rare one tends to lie far from it.
            return Interest(Aim.UNUSUAL, np.linalg.norm(self.scaled, axis=1).astype(float))
        ridge = RidgeClassifier(_PENALTY, class_weight="balanced")
        found = ridge.fit(self.scaled[labelled], targets).decision_function(self.scaled)
        by_label = np.stack([-found, found], 1) if len(counts) == 2 else found
        if _is_scarce(counts):
            return Interest(Aim.SCARCE, by_label[:, counts.argmin()])
        second, first = np.sort(by_label)[:, -2:].T
        return Interest(Aim.DOUBTFUL, second - first)

    def choose(self, count: int, free: Ints, labelled: Ints, interest: Interest | None) -> Ints:
        """Up to `count` of the `free` posts, the most useful first.

        Each in turn is the one that most raises the posts' likeness to their nearest labelled
        one: greedy facility location.
        """
        if interest:
            share = 0 if interest.aim == Aim.SCARCE else _SHORTLIST_SHARE
            size = max(_SHORTLIST_A_POST * count, round(share * len(free)))
            free = free[np.argsort(-interest.values[free], kind="stable")[:size]]
        points = self.directions[free]
        likeness = points @ points.T
        nearest = (points @ self.directions[labelled].T).max(1, initial=0)
        gains = np.maximum(likeness - nearest, 0).sum(1, np.float64)
        chosen = []
        for _ in range(min(count, len(free))):
            chosen.append(best := int(gains.argmax()))
            gains[best] = -np.inf
            served = np.flatnonzero(likeness[best] > nearest)
            old, new = nearest[served, None], likeness[best, served, None]
            gains -= (likeness[served].clip(old, new) - old).sum(0)
            nearest[served] = new[:, 0]
        return free[chosen]


def _is_scarce(counts: Ints) -> bool:
    return bool(counts.min() < min(_ENOUGH, counts.mean() / 2))
