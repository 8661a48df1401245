"""Which posts the labelled ones can stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import kolmogorov

from misinfo_report.bootstrap import Array, Mask

_CHANCE = 0.01
"""How often each check takes a truly random choice of posts for a biased one."""
_Z = 2.576
_ONLY = 0.97
"""Scored again on other hardware, a few flags fall just under the threshold."""


class Reach(StrEnum):
    ALL = "all"
    FLAGS = "flags"
    NONE = "none"


@dataclass(frozen=True)
class Labelling:
    """How the labels lie among the posts."""

    labelled: Mask  # [posts]
    weights: Array | None  # [labelled posts]
    scores: Sequence[Array]  # [models][posts]; labels may follow any of them
    flags: Sequence[Mask]  # [models][posts]
    is_audit: bool = False
    is_whole_audit: bool = False
    """Every band has a label, and every label its post."""

    @property
    def is_only_a_sample(self) -> bool:
        """Weighted rows without their stream. Far more of them are flagged than of it."""
        return self.weights is not None and bool(self.labelled.all())

    def reach(self, flagged: Mask) -> Reach:
        if not self.is_only(flagged) and self._stands_for(np.ones_like(flagged)):
            return Reach.ALL
        return Reach.FLAGS if self._stands_for(flagged) else Reach.NONE

    def is_only(self, flagged: Mask) -> bool:
        """A file of reviewed flags is fully labelled, and still says nothing of the rest."""
        rows = flagged[self.labelled]
        return bool(len(rows) and np.average(rows, weights=self.weights) > _ONLY)

    def _stands_for(self, group: Mask) -> bool:
        inside = group[self.labelled]
        if not inside.any():
            return False
        weights = np.ones(inside.sum()) if self.weights is None else self.weights[inside]
        if self.is_audit:
            return self.is_whole_audit or (
                not group.all() and bool(np.isclose(weights.sum(), group.sum(), rtol=1e-6))
            )
        if inside.sum() == group.sum():
            return True
        sample = group & self.labelled
        size = weights.sum() ** 2 / (weights**2).sum()
        if self.weights is None:
            size /= 1 - size / group.sum()  # a large share of the group leaves less to chance
        return all(
            _same_spread(scores[sample], weights, scores[group], size) for scores in self.scores
        ) and all(_same_share(flags[sample], weights, flags[group], size) for flags in self.flags)


def _same_spread(sample: Array, weights: Array, group: Array, size: float) -> bool:
    """Kolmogorov's test, for a weighted sample of effective `size`."""
    values, places = np.unique(sample, return_inverse=True)
    steps = np.bincount(places, weights) / weights.sum()
    group, upto = np.sort(group), steps.cumsum()
    gap = max(
        np.abs(upto - np.searchsorted(group, values, "right") / len(group)).max(),
        np.abs(upto - steps - np.searchsorted(group, values, "left") / len(group)).max(),
    )
    return bool(kolmogorov(gap * np.sqrt(size)) >= _CHANCE)


def _same_share(sample: Mask, weights: Array, group: Mask, size: float) -> bool:
    """Kolmogorov's test is weak in the tails, and that is where the flags are."""
    share = group.mean()
    allowed = _Z * np.sqrt(share * (1 - share) / size) + 0.5 / size
    return bool(abs(np.average(sample, weights=weights) - share) <= allowed)
