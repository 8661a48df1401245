"""Posts' windows packed end to end into batches that fit a budget.

As in `text.windows`, the loops are compiled so that they keep the GIL.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from misinfo_model.text.windows import Ints, Windows, starts_of


@njit(cache=True)
def most_windows(budget: int) -> int:
    """In a batch. A CUDA graph runs its heads for this many posts, however few there are."""
    return min(budget // 8, 1024)


def split_by_budget(windows: Windows, budget: int) -> list[Ints]:
    """The texts that are read, shortest first, in batches of at most `budget` tokens.

    A text's windows stay together, so one that exceeds the budget has a batch to itself.
    """
    order, ends = _split(windows.sizes, windows.counts, budget)
    return np.split(order, ends)[:-1]


@njit(cache=True)
def _by_length(lengths: Ints) -> Ints:
    """A stable sort's order. numba's own takes seconds to compile."""
    free = np.zeros(lengths.max() + 2 if len(lengths) else 0, np.int64)
    for length in lengths:
        free[length + 1] += 1
    free, order = free.cumsum(), np.empty(len(lengths), np.int64)
    for place, length in enumerate(lengths):
        order[free[length]] = place
        free[length] += 1
    return order


@njit(cache=True)
def _split(sizes: Ints, counts: Ints, budget: int) -> tuple[Ints, list[int]]:
    order, ends = _by_length(sizes)[(sizes == 0).sum() :], []
    tokens = windows = 0
    for place, text in enumerate(order):
        tokens, windows = tokens + sizes[text], windows + counts[text]
        if place and (tokens > budget or windows > most_windows(budget)):
            ends.append(place)
            tokens, windows = sizes[text], counts[text]
    if len(order):
        ends.append(len(order))
    return order, ends


@njit(cache=True, boundscheck=True)
def _pack(
    ids: Ints, starts: Ints, lengths: Ints, texts: Ints
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    positions, owners, places = np.empty_like(ids), np.empty_like(ids), np.empty_like(ids)
    order, at = _by_length(lengths), 0
    for window in order:
        for position in range(lengths[window]):
            positions[at], owners[at] = position, texts[window]
            places[at] = starts[window] + position
            at += 1
    return ids[places], positions, owners, lengths[order], places


@dataclass(frozen=True)
class Pack:
    """One batch as the network takes it. Windows are sorted by length, so equal ones adjoin."""

    ids: Ints  # [tokens]
    positions: Ints  # [tokens]
    owners: Ints  # [tokens]
    sizes: Ints  # [posts]
    lengths: Ints  # [windows]
    places: Ints  # [tokens] where each lay in the windows that were packed

    @classmethod
    def of(cls, windows: Windows) -> Self:
        lengths, texts = windows.layout()
        ids, positions, owners, lengths, places = _pack(
            windows.ids, starts_of(lengths), lengths, texts
        )
        return cls(ids, positions, owners, windows.sizes, lengths, places)

    def filled_cells(self) -> np.ndarray[tuple[int, int], np.dtype[np.bool_]]:
        """[windows, longest]: which cells hold a token when each window is padded to a row."""
        return np.arange(self.lengths.max()) < self.lengths[:, None]
