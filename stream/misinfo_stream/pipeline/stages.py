"""The stages at work: one thread decodes and prepares while another runs the engine."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from misinfo_model.records import Layout
from misinfo_stream import metrics
from misinfo_stream.pipeline.batching import Batch, Batcher
from misinfo_stream.pipeline.decode import decode
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.queues import BoundedQueue, Closed
from misinfo_stream.pipeline.record import Outcome, Record
from misinfo_stream.pipeline.scoring import Scorer
from misinfo_stream.pipeline.verdicts import add_verdicts

QUEUE_BYTES = 1 << 20
RECORD_OVERHEAD = 256  # bytes; so that a flood of empty records is bounded too
TOKENS_A_RECORD = 64  # a guess, to prepare about one batch at a time
BYTES_A_TOKEN = 256  # what waits for the engine is weighed by size too: a dead record has no tokens


def weigh(records: list[Record]) -> int:
    """About the bytes of memory that they hold."""
    sizes = [len(record.value or b"") + len(record.key or b"") for record in records]
    return sum(sizes) + RECORD_OVERHEAD * len(records)


@dataclass(frozen=True, slots=True)
class Chunk:
    """Records that arrived together. Setting `withdrawn` drops those not yet in the engine."""

    records: list[Record]
    withdrawn: threading.Event


@dataclass(frozen=True, slots=True)
class Judged:
    outcomes: list[Outcome]
    withdrawn: threading.Event  # its chunks'


class Pipeline:
    """Every record gets one outcome, in the order of submission, unless it is withdrawn first.

    Every queue is bounded, so `submit` waits while the engine or the taker is behind.
    """

    def __init__(self, model: Model, layout: Layout) -> None:
        self.model = model  # may be replaced at any time; no batch mixes two models
        self.scorer = Scorer()
        self.begun = 0  # batches; each comes out of `take` as one `Judged`
        self._layout = layout
        self._chunks: BoundedQueue[Chunk] = BoundedQueue(QUEUE_BYTES)
        self._batcher = Batcher()
        self._judged: BoundedQueue[Judged] = BoundedQueue(4 * QUEUE_BYTES)
        self._error: BaseException | None = None
        self._threads = [
            self._start(self._prepare, self._batcher.queue),
            self._start(self._judge, self._judged),
        ]

    def submit(self, chunk: Chunk) -> None:
        """Raises `Closed` once the pipeline has ended."""
        self._chunks.put(chunk, weigh(chunk.records))

    def take(self) -> list[Judged]:
        """Waits for results. After the last, raises what stopped a stage, or else `Closed`."""
        try:
            return self._judged.take()
        except Closed:
            if self._error:
                raise self._error from None
            raise

    def finish(self) -> None:
        """No more chunks will come."""
        self._chunks.close()

    def close(self) -> None:
        """Drops the work that is left, and waits for the model's calls in progress."""
        for queue in (self._chunks, self._batcher.queue, self._judged):
            queue.close()
        for thread in self._threads:
            thread.join()

    def _start(self, step: Callable[[], None], output: BoundedQueue[Any]) -> threading.Thread:
        def repeat() -> None:
            try:
                while True:
                    step()
            except Closed:
                pass
            except BaseException as error:
                self._error = error
            output.close()

        thread = threading.Thread(target=repeat, name=step.__name__.strip("_"), daemon=True)
        thread.start()
        return thread

    def _prepare(self) -> None:
        for withdrawn, chunks in groupby(self._chunks.take(), lambda chunk: chunk.withdrawn):
            records = [record for chunk in chunks for record in chunk.records]
            start = 0
            while start < len(records) and not withdrawn.is_set():
                part = records[start : start + 1 + self._batcher.budget // TOKENS_A_RECORD]
                batch = self._batch_of(part, withdrawn)
                weight = max(int(batch.tokens.sum()), weigh(part) // BYTES_A_TOKEN)
                self._batcher.queue.put(batch, weight)
                start += len(part)

    def _batch_of(self, records: list[Record], withdrawn: threading.Event) -> Batch:
        model, layout = self.model, self._layout
        with metrics.STAGE_SECONDS.labels("decode").time():
            outcomes = [decode(record, layout) for record in records]
        posts = [post for outcome in outcomes for post in outcome.posts]
        prepared = self.scorer.prepare(model, [post.text for post in posts])
        tokens = [TOKENS_A_RECORD] * len(posts) if prepared is None else prepared.tokens
        return Batch(
            posts=posts,
            owners=[outcome for outcome in outcomes for _ in outcome.posts],
            tokens=np.asarray(tokens, np.int64),
            prepared=prepared,
            outcomes=outcomes,
            ends=np.cumsum([len(outcome.posts) for outcome in outcomes]),
            model=model,
            withdrawn=withdrawn,
        )

    def _judge(self) -> None:
        batch = self._batcher.take()
        # Counted before the check, so whoever withdraws and then reads `begun` misses no batch.
        self.begun += 1
        outcomes = [] if batch.withdrawn.is_set() else self._outcomes_of(batch)
        weight = weigh([outcome.record for outcome in outcomes])
        self._judged.put(Judged(outcomes, batch.withdrawn), weight)

    def _outcomes_of(self, batch: Batch) -> list[Outcome]:
        if batch.posts:
            started = time.perf_counter()
            texts = [post.text for post in batch.posts]
            results = self.scorer.judge(batch.model, texts, batch.prepared)
            self._batcher.pace(batch, time.perf_counter() - started)
            add_verdicts(batch, results)
            metrics.BATCH_POSTS.observe(len(batch.posts))
            metrics.BATCH_TOKENS.observe(int(batch.tokens.sum()))
        return batch.outcomes
