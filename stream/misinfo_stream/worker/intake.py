"""Fetching one assignment's records as chunks. Each is in the ledger before anyone sees it."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError, OffsetOutOfRangeError

from misinfo_model.errors import MisinfoError
from misinfo_stream import metrics
from misinfo_stream.logs import first_line
from misinfo_stream.pipeline.record import KafkaSource, Record, sizes_of
from misinfo_stream.pipeline.stages import QUEUE_BYTES, Chunk
from misinfo_stream.worker.consumer import Consumer, are_different_topics
from misinfo_stream.worker.health import Health, Wait
from misinfo_stream.worker.ledger import Assignment, Ledger
from misinfo_stream.worker.supervision import Supervisor

log = logging.getLogger(__name__)

Emit = Callable[[Chunk], Awaitable[None]]

# A compressed fetch can unpack to gigabytes, so it is unpacked this many records at a time.
RECORDS_A_STEP = 128
LAG_INTERVAL = 1.0  # seconds
# While posts flow, the broker gathers them briefly. Taken singly, they would fill the GIL with
# each batch's fixed costs, and so wait longer. After a lull the first post comes at once, and an
# empty fetch is held for longer, or an idle worker would never rest. The busy wait stays short,
# since a fetch that waits on quiet partitions holds up that broker's busy ones.
BUSY_WAIT_MS, QUIET_WAIT_MS = 10, 100
LULL_MS = 20  # beyond the busy wait
IDLE_PATIENCE_MS = 500
ENOUGH_BYTES = 64 * 1024


class Intake:
    def __init__(
        self,
        client: Consumer,
        topic: str,
        assignment: Assignment,
        health: Health,
        supervisor: Supervisor,
        gathering_time: Callable[[], float],
    ) -> None:
        """`gathering_time` gives the seconds for which posts could wait at no cost."""
        self._client, self._topic, self._assignment = client, topic, assignment
        self._health, self._supervisor = health, supervisor
        self._gathering_time = gathering_time
        self._partitions = {p: TopicPartition(topic, p) for p in assignment.partitions}
        # A spare worker asks about one partition, only to know that the broker is there.
        self._asked = list(self._partitions.values()) or [TopicPartition(topic, 0)]
        self._patience_ms = IDLE_PATIENCE_MS  # for a fetch's first record
        self._ran_dry = False  # whether a fetch lately took all that the client had
        self._high_water: dict[TopicPartition, int] = {}
        self._held: dict[tuple[int, int], Wait] = {}  # by (partition, offset)

    async def identify_topic(self) -> None:
        self._assignment.topic_id = await self._topic_id()

    async def read(self, emit: Emit) -> None:
        await self._find_starts()
        while True:
            if records := await self._fetch_until_answered():
                await emit(Chunk(records, self._assignment.withdrawn))

    async def watch_topic(self) -> None:
        """Follows its high-water marks. If it is made anew, this assignment must end."""
        while not are_different_topics(await self._topic_id(), self._assignment.topic_id):
            self._high_water = await self._ask(lambda: self._client.high_water_marks(self._asked))
            await asyncio.sleep(LAG_INTERVAL)
        message = "%s was deleted and made anew; reading it from its beginning"
        log.error(message, self._topic, extra={"event": "offsets_reset"})
        self._client.rejoin()

    async def watch_lag(self, stall_timeout: float) -> None:
        """Also notices a broker that is away, and a partition that has records but yields none."""
        try:
            await self._watch_lag(stall_timeout)
        finally:
            self._note_held([], stall_timeout)

    async def _watch_lag(self, stall_timeout: float) -> None:
        starved: Counter[tuple[int, int]] = Counter()  # (partition, offset) -> rounds
        while True:
            marks = self._high_water  # older than `ends`, so only a transaction puts them higher
            ends = await self._ask(lambda: self._client.end_offsets(self._asked))
            behind, held = [], []
            for partition, ledger in self._assignment.ledgers.items():
                end = ends[self._partitions[partition]]
                mark = marks.get(self._partitions[partition], end)
                metrics.LAG.labels(partition).set(max(0, max(mark, end) - ledger.position))
                if end < mark:
                    held.append((partition, end))
                if ledger.fetched < end and partition not in self._assignment.paused:
                    behind.append((partition, ledger.fetched))
            self._note_held(held, stall_timeout)
            starved = Counter({place: starved[place] + self._ran_dry for place in behind})
            self._ran_dry = False
            for (partition, offset), rounds in starved.items():
                if rounds * LAG_INTERVAL > stall_timeout:
                    raise MisinfoError(
                        f"{self._topic}[{partition}] has records past offset {offset}, but none "
                        f"has arrived for {stall_timeout:g} s; check its leader's log"
                    )
            await asyncio.sleep(LAG_INTERVAL)

    def _note_held(self, places: list[tuple[int, int]], patience: float) -> None:
        for place in self._held.keys() - places:
            self._health.end(self._held.pop(place))
        for partition, offset in places - self._held.keys():
            reason = (
                f"an open transaction holds {self._topic}[{partition}] at offset {offset}; "
                "every later post waits until its producer commits or aborts it"
            )
            self._held[partition, offset] = self._health.begin(reason, patience)

    async def _topic_id(self) -> str:
        return await self._ask(lambda: self._client.topic_id(self._asked[0]))

    async def _find_starts(self) -> None:
        for partition, address in self._partitions.items():
            start = await self._ask(lambda: self._client.committed(address))  # noqa: B023
            if start is None:
                start = await self._beginning(address)
            else:
                self._assignment.committed[partition] = start
            self._assignment.ledgers[partition] = Ledger(start)
            self._client.seek(address, start)
            metrics.PAUSED.labels(partition)

    async def _fetch_until_answered(self) -> list[Record]:
        reason = f"waiting to fetch from {self._topic}"
        with self._health.waiting(reason) as wait:
            while True:
                try:
                    return await self._fetch()
                except KafkaError as error:
                    wait.reason = f"{reason}: {first_line(error)}"
                    await self._recover(error)

    async def _fetch(self) -> list[Record]:
        records: list[Record] = []
        timestamps: dict[int, dict[int, int]] = {partition: {} for partition in self._partitions}
        self._client.pause(*(self._partitions[partition] for partition in self._assignment.paused))
        size = 0
        while size < QUEUE_BYTES:
            wait_ms = 0 if records else self._patience_ms
            step = await self._client.getmany(timeout_ms=wait_ms, max_records=RECORDS_A_STEP)
            if not step:
                self._ran_dry = True
                break
            for (topic, partition), fetched in step.items():
                new = [
                    Record(r.value, r.key, KafkaSource(topic, partition, r.offset, r.timestamp))
                    for r in fetched
                ]
                timestamps[partition] |= {r.offset: r.timestamp for r in fetched}
                records += new
                size += sum(sizes_of(new))
        self._pace(is_busy=bool(records))
        for partition, ledger in self._assignment.ledgers.items():
            # The client's position is past transaction markers and aborted records too.
            ledger.open(
                timestamps[partition], await self._client.position(self._partitions[partition])
            )
        return records

    def _pace(self, *, is_busy: bool) -> None:
        if is_busy:
            wait_ms = max(BUSY_WAIT_MS, round(1000 * self._gathering_time()))
            self._client.set_fetch_wait(wait_ms, ENOUGH_BYTES)
            self._patience_ms = wait_ms + LULL_MS
        else:
            self._client.set_fetch_wait(QUIET_WAIT_MS, 1)
            self._patience_ms = IDLE_PATIENCE_MS

    async def _recover(self, error: KafkaError) -> None:
        if isinstance(error, OffsetOutOfRangeError):
            for address, offset in error.args[0].items():
                await self._skip_missing(address, offset)
        else:
            self._supervisor.stumble(error)
            await asyncio.sleep(0.2)
        # The failed fetch may have moved the client past records that it never returned.
        for partition, ledger in self._assignment.ledgers.items():
            self._client.seek(self._partitions[partition], ledger.fetched)

    async def _skip_missing(self, address: TopicPartition, offset: int) -> None:
        ledger = self._assignment.ledgers[address.partition]
        if ledger.fetched != offset:
            return  # the failed fetch had records before the gap; they come first
        first = await self._beginning(address)
        place = f"{self._topic}[{address.partition}]"
        if offset < first:
            metrics.DELETED_OFFSETS.inc(first - offset)
            message = "offsets %d to %d of %s were deleted before they were read: no verdicts"
            log.error(message, offset, first - 1, place, extra={"event": "offsets_deleted"})
        else:
            message = "%s ends before offset %d, so it was cut or made anew; reading it all again"
            log.error(message, place, offset, extra={"event": "offsets_reset"})
            while not ledger.settled and address.partition not in self._assignment.paused:
                await asyncio.sleep(0.05)  # offsets in a ledger only grow
        ledger.open({}, first)

    async def _beginning(self, address: TopicPartition) -> int:
        return int((await self._ask(lambda: self._client.beginning_offsets([address])))[address])

    async def _ask[Answer](self, question: Callable[[], Awaitable[Answer]]) -> Answer:
        reason = f"waiting for a broker that leads {self._topic}"
        with self._health.waiting(reason) as wait:
            while True:
                try:
                    return await question()
                except KafkaError as error:
                    wait.reason = f"{reason}: {first_line(error)}"
                    if not (error.retriable or isinstance(error, KafkaTimeoutError)):
                        self._supervisor.stumble(error)
                    await asyncio.sleep(0.5)
