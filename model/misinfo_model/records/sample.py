"""A uniform sample of any number of items, in the memory of the sample."""

import heapq
import random
from collections.abc import Iterable
from typing import NamedTuple


class Sample(NamedTuple):
    size: int
    seed: int

    def of[T](self, items: Iterable[T]) -> list[T]:
        """In the order in which they came."""
        draw = random.Random(self.seed).random
        kept = heapq.nsmallest(self.size, enumerate(items), key=lambda _: draw())
        return [item for _, item in sorted(kept, key=lambda numbered: numbered[0])]
