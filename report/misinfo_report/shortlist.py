"""The few posts that are kept out of any number."""

import heapq

SHOWN = 10
"""Posts in each of a report's lists."""
_SHOWN_CHARS = 600


def shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…"


class Shortlist[T]:
    """Keeps the `size` items of highest rank; among equals, the earliest."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._heap: list[tuple[float, int, T]] = []
        self._arrivals = 0

    def wants(self, rank: float) -> bool:
        return len(self._heap) < self._size or rank > self._heap[0][0]

    def add(self, rank: float, item: T) -> None:
        self._arrivals += 1
        push = heapq.heappush if len(self._heap) < self._size else heapq.heappushpop
        push(self._heap, (rank, -self._arrivals, item))

    def best_first(self) -> list[T]:
        return [item for *_, item in sorted(self._heap, key=lambda entry: entry[:2], reverse=True)]
