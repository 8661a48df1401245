"""Records to batches of prepared posts: most of the CPU's work on a post."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

from misinfo_model.records import Layout
from misinfo_stream import metrics
from misinfo_stream.pipeline.batching import Batch, Batcher
from misinfo_stream.pipeline.decode import decode
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.record import Record, sizes_of
from misinfo_stream.pipeline.scoring import Scorer

TOKENS_A_RECORD = 64  # a guess, until some are prepared
MOST_A_PART = 1024  # records
FEWEST_TO_SHARE = 128  # records; an engine that takes fewer at a time is slow, and needs no help


class Preparer:
    def __init__(self, scorer: Scorer, layout: Layout, batcher: Batcher) -> None:
        self._scorer, self._layout, self._batcher = scorer, layout, batcher
        self._tokens_a_record = TOKENS_A_RECORD
        # Features and tokens, half of the work, need no GIL. So a second thread pays, and no third.
        self._helper = ThreadPoolExecutor(1, "prepare")

    def part_size(self) -> int:
        """The records that fill a batch, if they are like the last."""
        return min(1 + self._batcher.budget // self._tokens_a_record, MOST_A_PART)

    def step(
        self, records: list[Record], start: int, model: Model, withdrawn: Event
    ) -> Iterator[Batch]:
        """The next part of `records`, and the one after it if the engine is short of work."""
        size = self.part_size()
        first, second = records[start : start + size], records[start + size : start + 2 * size]
        helped = None
        if len(second) >= FEWEST_TO_SHARE and self._batcher.queue.is_empty:
            helped = self._helper.submit(self._batch_of, second, model, withdrawn)
        batch = self._batch_of(first, model, withdrawn)
        self._tokens_a_record = max(1, batch.weight // len(first))
        yield batch
        if helped:
            yield helped.result()

    def close(self) -> None:
        self._helper.shutdown()

    def _batch_of(self, records: list[Record], model: Model, withdrawn: Event) -> Batch:
        layout = self._layout
        with self._scorer.watched("decode"):
            outcomes = [decode(record, layout) for record in records]
        posts = [post for outcome in outcomes for post in outcome.posts]
        prepared = self._scorer.prepare(model, [post.text for post in posts])
        if prepared is not None:
            metrics.REPEATS.inc(prepared.repeats)
        tokens = [TOKENS_A_RECORD] * len(posts) if prepared is None else prepared.tokens
        return Batch(
            posts=posts,
            owners=[outcome for outcome in outcomes for _ in outcome.posts],
            tokens=np.asarray(tokens, np.int64),
            prepared=prepared,
            outcomes=outcomes,
            ends=np.cumsum([len(outcome.posts) for outcome in outcomes]),
            sizes=np.array(sizes_of(records), np.int64),
            model=model,
            withdrawn=withdrawn,
        )
