"""Posts' windows packed end to end into batches that fit a budget."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from misinfo_model.text.windows import Ints, Windows, ranges, starts_of

MEAN_WINDOW = 8
"""A batch holds at most one window for this many tokens of its budget, which bounds its shapes."""


def split_by_budget(windows: Windows, budget: int) -> Iterator[Ints]:
    """The texts that are read, shortest first, in batches of at most `budget` tokens.

    A text's windows stay together, so one that exceeds the budget has a batch to itself.
    """
    order = np.argsort(windows.sizes, kind="stable")[np.count_nonzero(windows.sizes == 0) :]
    tokens, counts = np.cumsum(windows.sizes[order]), np.cumsum(windows.counts[order])
    first = 0
    while first < len(order):
        used_tokens, used_windows = (tokens[first - 1], counts[first - 1]) if first else (0, 0)
        fits = min(
            int(np.searchsorted(tokens, used_tokens + budget, "right")),
            int(np.searchsorted(counts, used_windows + budget // MEAN_WINDOW, "right")),
        )
        last = max(fits, first + 1)
        yield order[first:last]
        first = last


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
        order = np.argsort(lengths, kind="stable")
        places = ranges(starts_of(lengths)[order], lengths[order])
        lengths = lengths[order]
        return cls(
            ids=windows.ids[places],
            positions=ranges(np.zeros_like(lengths), lengths),
            owners=np.repeat(texts[order], lengths),
            sizes=windows.sizes,
            lengths=lengths,
            places=places,
        )

    def filled_cells(self) -> np.ndarray[tuple[int, int], np.dtype[np.bool_]]:
        """[windows, longest]: which cells hold a token when each window is padded to a row."""
        return np.arange(self.lengths.max()) < self.lengths[:, None]
