"""The stages at work: one thread prepares, one runs the engine, and one makes the verdicts."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, get_args

from misinfo_model.judgement import Audit, Judgement, Stage
from misinfo_model.records import Layout
from misinfo_stream import metrics
from misinfo_stream.pipeline.batching import Batch, Batcher
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.preparing import Preparer
from misinfo_stream.pipeline.queues import BoundedQueue, Closed
from misinfo_stream.pipeline.record import DeadLetter, Outcome, Record, sizes_of
from misinfo_stream.pipeline.scoring import Scorer, Withdrawn
from misinfo_stream.pipeline.trials import Trial, Trials
from misinfo_stream.pipeline.verdicts import add_verdicts

QUEUE_BYTES = 1 << 20
HEAD_START = 0.002  # seconds
LONGEST_GATHERING = 0.05  # seconds


@dataclass(frozen=True, slots=True)
class Chunk:
    """Records that arrived together. Setting `withdrawn` drops those not yet in the engine."""

    records: list[Record]
    withdrawn: threading.Event


@dataclass(slots=True)
class _Ran:
    batch: Batch
    dropped: bool
    probabilities: Any = None  # None if the model failed
    trial: Trial | None = None


@dataclass(frozen=True, slots=True)
class Judged:
    outcomes: list[Outcome]
    withdrawn: threading.Event  # its chunks'


class Pipeline:
    """Every record gets one outcome, in the order of submission, unless it is withdrawn first.

    Every queue is bounded, so `submit` waits while the engine or the taker is behind.
    """

    def __init__(self, model: Model, layout: Layout, shadow: Trials | None = None) -> None:
        self.model = model  # may be replaced at any time; no batch mixes two models
        self.scorer = Scorer()
        self.begun = 0  # batches; each comes out of `take` as one `Judged`
        self._shadow = shadow
        self._head_start_ends = 0.0
        self._submitted = self._passed = 0  # records; the difference is yet to be prepared
        self._chunks: BoundedQueue[Chunk] = BoundedQueue(QUEUE_BYTES)
        self._batcher = Batcher()
        self._preparer = Preparer(self.scorer, layout, self._batcher)
        self._ran: BoundedQueue[_Ran] = BoundedQueue(QUEUE_BYTES)
        self._judged: BoundedQueue[Judged] = BoundedQueue(4 * QUEUE_BYTES)
        self._cut_short: threading.Event | None = None  # the chunks' whose batch was given up
        self._error: BaseException | None = None
        self._threads = [
            self._start(self._prepare, self._batcher.queue),
            self._start(self._run, self._ran),
            self._start(self._decide, self._judged),
        ]

    def submit(self, chunk: Chunk) -> None:
        """Raises `Closed` once the pipeline has ended."""
        self._submitted += len(chunk.records)
        self._chunks.put(chunk, sum(sizes_of(chunk.records)))

    def gathering_time(self) -> float:
        """Seconds for which the next chunk may grow, while a CPU's engine is in a long batch.

        Fetching and preparing posts one by one would take its cores, only for them to wait for it.
        """
        if self.model.engine.device != "cpu":
            return 0
        return min(LONGEST_GATHERING, self.scorer.seconds_in("engine") / 4)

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
        for queue in (self._chunks, self._batcher.queue, self._ran, self._judged):
            queue.close()
        for thread in self._threads:
            thread.join()
        self._preparer.close()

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
        queue = self._batcher.queue
        for withdrawn, chunks in groupby(self._chunks.take(), lambda chunk: chunk.withdrawn):
            records = [record for chunk in chunks for record in chunk.records]
            start = 0
            while start < len(records) and not withdrawn.is_set():
                for batch in self._preparer.step(records, start, self.model, withdrawn):
                    start += len(batch.outcomes)
                    self._passed += len(batch.outcomes)
                    queue.put(batch, batch.weight)
                self._give_the_engine_a_head_start()
            self._passed += len(records) - start

    def _run(self) -> None:
        """As little as can be, since the engine idles while this thread is not in it."""
        batch = self._batcher.take()
        # Counted before the check, so whoever withdraws and then reads `begun` misses no batch.
        self.begun += 1
        ran = _Ran(batch, dropped=batch.withdrawn.is_set())
        if not ran.dropped and batch.prepared is not None:
            if self._shadow:
                crowded = self._submitted - self._passed > self._preparer.part_size()
                ran.trial = self._shadow.offer(batch.posts, crowded=crowded)
            started = time.perf_counter()
            ran.probabilities = self.scorer.run(batch.model, batch.prepared)
            seconds = time.perf_counter() - started
            self._head_start_ends = started + seconds + min(HEAD_START, seconds / 10)
            self._batcher.pace(batch, seconds)
        # A batch that failed has all its engine time ahead of it, so it fills the queue.
        failed = batch.posts and not ran.dropped and ran.probabilities is None
        self._ran.put(ran, QUEUE_BYTES if failed else int(batch.sizes.sum()))

    def _give_the_engine_a_head_start(self) -> None:
        """The end of a batch wakes the other stages, just as the next needs the GIL to start."""
        if (seconds := self._head_start_ends - time.perf_counter()) > 0:
            time.sleep(seconds)

    def _decide(self) -> None:
        for ran in self._ran.take(1):
            self._give_the_engine_a_head_start()
            batch = ran.batch
            # Past a gap nothing can be committed, so its verdicts would only be repeated.
            ran.dropped |= batch.withdrawn is self._cut_short
            if batch.posts and not ran.dropped:
                try:
                    results = self.scorer.judge(batch, ran.probabilities)
                except Withdrawn:
                    ran.dropped, self._cut_short = True, batch.withdrawn
                else:
                    add_verdicts(batch, results, ran.trial.meet(results) if ran.trial else {})
                    _count(batch, results)
            judged = Judged([] if ran.dropped else batch.outcomes, batch.withdrawn)
            self._judged.put(judged, int(batch.sizes.sum()))


def _count(batch: Batch, results: Sequence[Judgement | DeadLetter]) -> None:
    metrics.BATCH_POSTS.observe(len(batch.posts))
    metrics.BATCH_TOKENS.observe(int(batch.tokens.sum()))
    for task in (task.name for task in batch.model.tasks if task.cascaded):
        judged = [result for result in results if not isinstance(result, DeadLetter)]
        stages = [each.stages.get(task) for each in judged if each.stages]
        audits = [each.audits.get(task) for each in judged if each.audits]
        for stage in get_args(Stage):
            metrics.CASCADE_POSTS.labels(task, stage).inc(stages.count(stage))
        for audit in get_args(Audit):
            metrics.CASCADE_AUDITS.labels(task, audit).inc(audits.count(audit))
