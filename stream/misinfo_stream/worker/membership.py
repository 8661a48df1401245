"""The worker's place in its group: taking partitions, committing them, and handing them over."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError, KafkaError

from misinfo_model.errors import MisinfoError
from misinfo_stream import metrics
from misinfo_stream.worker.consumer import Consumer
from misinfo_stream.worker.delivery import Delivery
from misinfo_stream.worker.health import Health, Wait
from misinfo_stream.worker.intake import QUIET_WAIT_MS, Emit, Intake
from misinfo_stream.worker.ledger import Assignment
from misinfo_stream.worker.settings import Settings
from misinfo_stream.worker.supervision import Supervisor

log = logging.getLogger(__name__)

# All in seconds. A handover, with its commit, ends well inside the rebalance timeout.
COMMIT_INTERVAL = 0.5
HANDOVER = 10.0
LAST_COMMIT = 5.0
REBALANCE_TIMEOUT = 30.0


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        settings: Settings,
        delivery: Delivery,
        health: Health,
        supervisor: Supervisor,
        gathering_time: Callable[[], float],
    ) -> None:
        self._settings, self._delivery, self._health = settings, delivery, health
        self.supervisor, self._gathering_time = supervisor, gathering_time
        self.client = Consumer(
            **settings.connection.aiokafka_settings(),
            group_id=settings.group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # so that deleted offsets are an error, not a silent skip
            isolation_level="read_committed",
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=int(min(1, settings.session_timeout / 10) * 1000),
            rebalance_timeout_ms=int(REBALANCE_TIMEOUT * 1000),
            # Past this, aiokafka would leave the group for good. Hangs have their own watchdog.
            max_poll_interval_ms=2**62,
            fetch_max_wait_ms=QUIET_WAIT_MS,
            metadata_max_age_ms=5000,  # how soon a new partition is noticed
        )
        self._tasks: list[asyncio.Task[None]] = []
        self._releasing = asyncio.Lock()
        self._leaving = False
        self._starting = health.begin(f"joining group {settings.group}", 0, quiet=True)
        self._rebalance: Wait | None = None

    def join(self, topics: Iterable[str], emit: Emit) -> None:
        self._emit = emit
        self.client.subscribe(list(topics), listener=self)
        self._await_assignment()

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        if self._leaving:
            return
        assignment = Assignment(sorted(address.partition for address in assigned))
        self._delivery.assignment = assignment
        settings = self._settings
        intake = Intake(
            self.client,
            settings.topic,
            assignment,
            self._health,
            self.supervisor,
            self._gathering_time,
        )

        async def read() -> None:
            await intake.identify_topic()
            await intake.read(self._emit)

        work = (
            read(),
            intake.watch_topic(),
            intake.watch_lag(settings.stall_timeout),
            self._keep_committing(assignment),
        )
        self._tasks = [self.supervisor.spawn(job) for job in work]
        for wait in filter(None, (self._starting, self._rebalance)):
            self._health.end(wait)
        self._rebalance = None
        metrics.ASSIGNMENTS.inc()
        extra = {"event": "assigned", "partitions": assignment.partitions}
        log.info("reading %s, partitions %s", settings.topic, assignment.partitions, extra=extra)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        with self.supervisor.watching():  # aiokafka would swallow an error
            await self._release(HANDOVER, LAST_COMMIT)
        self._await_assignment()

    async def leave(self, *, finish: bool) -> None:
        """Commits what is confirmed; with `finish`, after the batch that is in the engine."""
        self._leaving = True
        await self._release(*((None, None) if finish else (0, 1)))

    def _await_assignment(self) -> None:
        # A rebalance may have to wait out a dead member's session, and then a handover.
        patience = self._settings.session_timeout + HANDOVER
        reason = f"waiting for group {self._settings.group} to share out its partitions"
        self._rebalance = self._rebalance or self._health.begin(reason, patience)

    async def _release(self, handover: float | None, last_commit: float | None) -> None:
        """What is not confirmed and committed in time is simply the next owner's to do."""
        async with self._releasing:
            if (assignment := self._delivery.assignment) is None:
                return
            for task in self._tasks:
                task.cancel()
            assignment.withdrawn.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._delivery.settle(), handover)
            self._delivery.forget()
            metrics.LAG.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(last_commit):
                    while await self._commit(assignment) and assignment.uncommitted():
                        await asyncio.sleep(COMMIT_INTERVAL)
            if self._leaving and assignment.uncommitted():
                self.supervisor.fail(
                    MisinfoError(
                        f"group {self._settings.group} moved on without the last commit; "
                        "the next worker will repeat what is uncommitted"
                    )
                )

    async def _keep_committing(self, assignment: Assignment) -> None:
        while True:
            await asyncio.sleep(COMMIT_INTERVAL)
            await self._commit(assignment)

    async def _commit(self, assignment: Assignment) -> bool:
        """False if the group has refused, so that it is no use to try again."""
        if not (positions := assignment.uncommitted()):
            return True
        offsets = {
            TopicPartition(self._settings.topic, partition): (offset, assignment.topic_id)
            for partition, offset in positions.items()
        }
        try:
            with (
                self._health.waiting(f"waiting to commit for group {self._settings.group}"),
                metrics.STAGE_SECONDS.labels("commit").time(),
            ):
                await self.client.commit(offsets)
        except CommitFailedError:
            message = "the group moved on before a commit, so some verdicts will be repeated"
            log.warning(message, extra={"event": "commit_refused"})
            return False
        except KafkaError as error:
            self.supervisor.stumble(error)
        else:
            assignment.committed |= positions
        return True
