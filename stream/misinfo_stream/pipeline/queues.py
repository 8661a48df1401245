"""The bounded queue that stands between any two stages."""

import math
import threading
from collections import deque


class Closed(Exception):
    """The queue will take nothing more, or has nothing more to give."""


class BoundedQueue[Item]:
    """First in, first out. It holds at most `limit` of weight, and one item more."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._items: deque[tuple[Item, int]] = deque()
        self._weight = 0
        self._closed = False
        self._changed = threading.Condition()

    @property
    def is_empty(self) -> bool:
        return not self._items

    def put(self, item: Item, weight: int) -> None:
        """Waits for room."""
        with self._changed:
            while self._weight >= self.limit and not self._closed:
                self._changed.wait()
            if self._closed:
                raise Closed
            self._items.append((item, weight))
            self._weight += weight
            self._changed.notify_all()

    def take(self, weight: float = math.inf, *, wait: bool = True) -> list[Item]:
        """What is there now, until `weight` is reached. It never waits for a second item."""
        with self._changed:
            while wait and not self._items:
                if self._closed:
                    raise Closed
                self._changed.wait()
            taken = []
            while self._items and weight > 0:
                item, item_weight = self._items.popleft()
                taken.append(item)
                weight -= item_weight
                self._weight -= item_weight
            self._changed.notify_all()
            return taken

    def close(self) -> None:
        """What is queued can still be taken."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
