"""A seeded Bayesian bootstrap over rows, done on their counts so that its cost is fixed."""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_DRAWS = 2000
_PRIOR_ROWS = 2.0
"""Spread over all outcomes, so that ten right answers do not give an interval of no width."""
_STRATUM_PRIOR_ROWS = 0.8
"""The same within each of several strata, in every other draw. Their priors add up, and in all
draws would pull both ends of an interval under a good model's true recall."""


class Estimate(msgspec.Struct, frozen=True):
    """A figure, and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: Array, draws: Array) -> Self | None:
        if np.isnan(value):
            return None
        low, high = np.nanquantile(draws, [0.025, 0.975]).tolist()
        return cls(float(value), min(low, float(value)), max(high, float(value)))

    def times(self, factor: float) -> Self:
        return type(self)(self.value * factor, self.low * factor, self.high * factor)


@dataclass(frozen=True)
class Tally:
    counts: Array  # [true label, *outcome]
    draws: Array  # [draw, true label, *outcome]


def tally(
    cells: tuple[Ints | Mask, ...],
    shape: tuple[int, ...],
    weights: Array | None,
    is_subset: bool = False,
) -> Tally:
    """`cells` index each row's place in `shape`: its true label, then its outcome.

    Rows of like weight form a stratum. Its total is known, and so stays fixed, unless the rows
    are only a subset of the sample.
    """
    places = np.ravel_multi_index(tuple(index.astype(np.intp) for index in cells), shape)
    size, rng = int(np.prod(shape)), np.random.default_rng(0)
    counts = np.bincount(places, weights, size).astype(np.float64).reshape(shape)
    if weights is None or not len(weights):
        return Tally(counts, rng.gamma(counts + _PRIOR_ROWS / size, size=(_DRAWS, *shape)))

    draws = np.zeros((_DRAWS, size))
    strata = np.round(8 * np.log2(weights))
    for stratum in (numbers := np.unique(strata)):
        inside = strata == stratum
        unit = weights[inside].mean()
        rows = np.bincount(places[inside], weights[inside] / unit, size).reshape(shape)
        if len(numbers) == 1:
            prior = np.full((1, size), _PRIOR_ROWS / size)
        else:
            # A stratum's labels are in doubt, but not its outcomes: low scores are never flagged.
            possible = np.broadcast_to(rows.any(0), shape)
            prior = np.outer(np.arange(_DRAWS) % 2, possible) * _STRATUM_PRIOR_ROWS / possible.sum()
        drawn = rng.gamma(rows.ravel() + prior, size=(_DRAWS, size))
        draws += unit * (drawn if is_subset else drawn * rows.sum() / drawn.sum(1, keepdims=True))
    return Tally(counts, draws.reshape(_DRAWS, *shape))
