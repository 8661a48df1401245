"""The scores beyond which a first stage may settle a post, from how it did on held-out posts."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from misinfo_model.prepared import Mask

Scores = NDArray[np.float64]

TOLERANCE = 0.01
"""Of the model's flags: the share that may be lost, and the share that may be added."""
CONFIDENCE = 0.95
_RATE = TOLERANCE / (1 + TOLERANCE)
"""One flag added to a hundred is one wrong in 101. Lost flags are held to the same."""
FEWEST_FLAGS = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - _RATE))
"""With fewer, even no mistake at all would not show that mistakes are within the tolerance."""
_MARGIN = 1e-5
"""More than a score moves between batches, so a copy of the post that set a bound stays inside."""


def allowance(flags: int) -> int:
    """The most mistakes among these flags that still show the tolerance to hold; -1 if none do."""
    mistakes = np.arange(math.ceil(flags * _RATE))
    ratios = np.log((flags - mistakes) / (mistakes + 1) * _RATE / (1 - _RATE))
    binomial = np.exp(flags * math.log(1 - _RATE) + np.cumsum(ratios) - ratios)
    return int(np.sum(np.cumsum(binomial) <= 1 - CONFIDENCE)) - 1


@dataclass(frozen=True)
class Bounds:
    """The threshold lies between them, so a settled post's flag follows from its score."""

    low: float
    high: float

    @classmethod
    def of(cls, first: Scores, model: Scores, threshold: float) -> Self | None:
        """From both stages' scores of the held-out posts. None if those hold too few flags."""
        flagged = model >= threshold
        if (allowed := allowance(int(flagged.sum()))) < 0:
            return None
        lowest_flags, highest_others = np.sort(first[flagged]), np.sort(first[~flagged])[::-1]
        high = highest_others[allowed] + _MARGIN if allowed < len(highest_others) else 0
        return cls(
            min(threshold, float(lowest_flags[allowed]) - _MARGIN), max(threshold, float(high))
        )

    def settle(self, first: Scores) -> Mask:
        return (first < self.low) | (first >= self.high)
