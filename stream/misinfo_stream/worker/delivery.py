"""From outcomes to confirmed outputs. Only then are their records confirmed in the ledger."""

import asyncio
import time
from collections import Counter, defaultdict
from itertools import groupby
from operator import attrgetter
from typing import get_args

import numpy as np

from misinfo_model.judgement import Skip
from misinfo_model.records import Fault
from misinfo_stream import metrics
from misinfo_stream.pipeline.record import Outcome, Verdict
from misinfo_stream.pipeline.routing import route
from misinfo_stream.pipeline.scoring import POISON
from misinfo_stream.pipeline.stages import Pipeline
from misinfo_stream.worker.dead_share import WINDOW, DeadShare
from misinfo_stream.worker.health import Health, Wait
from misinfo_stream.worker.ledger import Assignment
from misinfo_stream.worker.outputs import Outputs
from misinfo_stream.worker.settings import Settings

# Every record in a worker has a `KafkaSource`.
_partition = attrgetter("record.source.partition")
_offset = attrgetter("record.source.offset")
_timestamp = attrgetter("record.source.timestamp")


class Delivery:
    def __init__(
        self, settings: Settings, pipeline: Pipeline, outputs: Outputs, health: Health
    ) -> None:
        self.assignment: Assignment | None = None
        self._settings, self._pipeline = settings, pipeline
        self._outputs, self._health = outputs, health
        self._delivered = 0  # batches
        self._pauses: list[Wait] = []
        self._dead_shares: dict[int, DeadShare] = defaultdict(
            lambda: DeadShare(settings.max_dead_share)
        )
        # Prometheus sees no increase in a series' first sample, so each starts at 0.
        for outcome in ("scored", "skipped", "ignored", "dead"):
            metrics.RECORDS.labels(outcome)
        for reason in get_args(Skip):
            metrics.SKIPPED.labels(reason)
        for kind in (*Fault, POISON):
            metrics.DEAD_LETTERS.labels(kind)
        metrics.OLDEST.set_function(self._oldest_age)

    async def run(self) -> None:
        """Whatever was judged during one write goes out together in the next."""
        while True:
            batches = await asyncio.to_thread(self._pipeline.take)
            if assignment := self.assignment:
                current = [batch for batch in batches if batch.withdrawn is assignment.withdrawn]
                await self._deliver([o for batch in current for o in batch.outcomes], assignment)
            self._delivered += len(batches)

    async def settle(self) -> None:
        """Waits until the batches that the engine has begun are confirmed."""
        begun = self._pipeline.begun
        while self._delivered < begun:
            await asyncio.sleep(0.01)

    def forget(self) -> None:
        """The assignment is over. Its outcomes that are still to come are dropped."""
        self.assignment = None
        while self._pauses:
            self._health.end(self._pauses.pop())
        metrics.PAUSED.clear()

    def _oldest_age(self) -> float:
        ledgers = self.assignment.ledgers.values() if self.assignment else ()
        ages = [time.time() - each.timestamp / 1000 for each in ledgers if each.timestamp >= 0]
        return max([0, *ages])

    async def _deliver(self, judged: list[Outcome], assignment: Assignment) -> None:
        runs: list[tuple[int, list[Outcome]]] = []
        names: Counter[str] = Counter()
        for partition, group in groupby(judged, _partition):
            if partition not in assignment.paused:
                run = list(group)
                run_names = [outcome.name for outcome in run]
                admitted = self._dead_shares[partition].admit(run_names)
                if admitted < len(run):
                    self._pause(assignment, run[admitted])
                runs.append((partition, run[:admitted]))
                names.update(run_names[:admitted])
        outcomes = [outcome for _, run in runs for outcome in run]
        for messages in route(outcomes, self._settings.outputs):
            await self._outputs.write(messages)
        for partition, run in runs:
            assignment.ledgers[partition].confirm(map(_offset, run))
        _count(outcomes, names)

    def _pause(self, assignment: Assignment, first: Outcome) -> None:
        assert first.letter
        partition = _partition(first)
        assignment.paused.add(partition)
        metrics.PAUSED.labels(partition).set(1)
        reason = (
            f"paused {self._settings.topic}[{partition}] at offset {_offset(first)}: over "
            f"{self._settings.max_dead_share:.0%} of its last {WINDOW} records cannot be judged "
            f"({first.letter.reason}); start again with a layout that fits them, or with "
            "--max-dead-share 1 to send them to the dead topic"
        )
        self._pauses.append(self._health.begin(reason, 0))


def _count(outcomes: list[Outcome], names: Counter[str]) -> None:
    for name, records in names.items():
        metrics.RECORDS.labels(name).inc(records)
    _count_verdicts([verdict for outcome in outcomes for verdict in outcome.verdicts])
    if names["dead"]:
        for kind, letters in Counter(o.letter.kind for o in outcomes if o.letter).items():
            metrics.DEAD_LETTERS.labels(kind).inc(letters)
    stamps = np.array([_timestamp(outcome) for outcome in outcomes if outcome.verdicts], float)
    # A producer's clock may be ahead of ours, and a record may have no timestamp.
    metrics.VERDICT_LATENCY.observe(np.maximum(0, time.time() - stamps[stamps >= 0] / 1000))


def _count_verdicts(verdicts: list[Verdict]) -> None:
    metrics.VERDICTS.inc(len(verdicts))
    metrics.TRUNCATED.inc(sum([verdict.truncated for verdict in verdicts]))
    for reason, skipped in Counter([each.skipped for each in verdicts if each.skipped]).items():
        metrics.SKIPPED.labels(reason).inc(skipped)
    for task, flags in Counter([task for verdict in verdicts for task in verdict.flags]).items():
        metrics.FLAGS.labels(task).inc(flags)
    scores = [verdict.scores for verdict in verdicts]
    for task in set[str]().union(*scores):
        metrics.SCORES.observe(np.array([each[task] for each in scores if task in each]), task)
