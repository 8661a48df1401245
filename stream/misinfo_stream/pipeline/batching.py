"""Prepared posts to batches that fit a token budget."""

from dataclasses import dataclass, replace
from itertools import chain
from threading import Event
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from misinfo_model.records import Post
from misinfo_stream.pipeline.model import Model, Prepared
from misinfo_stream.pipeline.queues import BoundedQueue
from misinfo_stream.pipeline.record import Outcome

# One batch in the engine and one waiting for it make about two seconds of admitted work.
BATCH_SECONDS = 1.0
SMALLEST_BUDGET = 256  # tokens; also the budget until the engine's speed is known
BYTES_A_TOKEN = 256


@dataclass(frozen=True, slots=True)
class Batch:
    """Posts in arrival order, and the outcomes that are complete once those are judged."""

    posts: list[Post]
    owners: list[Outcome]  # [posts]
    tokens: NDArray[np.int64]  # [posts]
    prepared: Prepared | None  # None if there are no posts, or preparing them failed
    outcomes: list[Outcome]
    ends: NDArray[np.int64]  # [outcomes]: complete after this many of the posts
    sizes: NDArray[np.int64]  # [outcomes]: about the bytes of memory that each holds
    model: Model
    withdrawn: Event

    @property
    def weight(self) -> int:
        """In tokens, or by size if that is more: dead, settled and repeated posts have none."""
        return max(int(self.tokens.sum()), int(self.sizes.sum()) // BYTES_A_TOKEN)

    def joins(self, other: Batch) -> bool:
        return (
            self.model is other.model
            and self.withdrawn is other.withdrawn
            and (self.prepared is None) == (other.prepared is None)
        )

    def split(self, budget: int) -> tuple[Batch, Batch | None]:
        """The head fits the budget, or is one post."""
        fit = max(1, int(np.searchsorted(self.tokens.cumsum(), budget, side="right")))
        if fit >= len(self.posts):
            return self, None
        complete = int(np.searchsorted(self.ends, fit, side="right"))
        return self._part(0, fit, slice(complete)), self._part(fit, None, slice(complete, None))

    def _part(self, start: int, stop: int | None, outcomes: slice) -> Batch:
        return replace(
            self,
            posts=self.posts[start:stop],
            owners=self.owners[start:stop],
            tokens=self.tokens[start:stop],
            prepared=None if self.prepared is None else self.prepared[start:stop],
            outcomes=self.outcomes[outcomes],
            ends=self.ends[outcomes] - start,
            sizes=self.sizes[outcomes],
        )


def _join(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    starts = np.cumsum([0] + [len(batch.posts) for batch in batches[:-1]])
    prepared = [batch.prepared for batch in batches if batch.prepared is not None]
    return replace(
        batches[0],
        posts=list(chain.from_iterable(batch.posts for batch in batches)),
        owners=list(chain.from_iterable(batch.owners for batch in batches)),
        tokens=np.concatenate([batch.tokens for batch in batches]),
        prepared=type(prepared[0]).concat(prepared) if prepared else None,
        outcomes=list(chain.from_iterable(batch.outcomes for batch in batches)),
        ends=np.concatenate([b.ends + start for b, start in zip(batches, starts, strict=True)]),
        sizes=np.concatenate([batch.sizes for batch in batches]),
    )


class Batcher:
    """A batch closes when the engine asks for one: full if enough is waiting, else at once."""

    def __init__(self) -> None:
        self.budget = SMALLEST_BUDGET
        self.queue: BoundedQueue[Batch] = BoundedQueue(self.budget)
        self._left_over: list[Batch] = []
        self._paced: ref[Model] | None = None

    def take(self) -> Batch:
        room = self.budget - sum(batch.weight for batch in self._left_over)
        # While two kinds of batch wait, more would only pile up behind them.
        if len(self._left_over) > 1:
            room = 0
        waiting = self._left_over + self.queue.take(room, wait=not self._left_over)
        if self._paced is None or self._paced() is not waiting[0].model:  # it may be far slower
            self._paced = ref(waiting[0].model)
            self.budget = self.queue.limit = SMALLEST_BUDGET
        alike = next((i for i, b in enumerate(waiting) if not b.joins(waiting[0])), len(waiting))
        batch, rest = _join(waiting[:alike]).split(self.budget)
        self._left_over = ([rest] if rest else []) + waiting[alike:]
        return batch

    def pace(self, batch: Batch, seconds: float) -> None:
        """Fits the budget to the engine's speed, so that a slow engine gets short batches."""
        if tokens := int(batch.tokens.sum()):
            affordable = max(SMALLEST_BUDGET, int(tokens * BATCH_SECONDS / max(seconds, 1e-6)))
            # A copy of a text just scored counts but costs nothing, so one batch can mislead.
            limit = min(max(self.budget, 2 * batch.weight), batch.model.engine.token_budget)
            self.budget = self.queue.limit = min(affordable, limit)
