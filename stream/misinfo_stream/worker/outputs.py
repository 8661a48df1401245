"""Writing to the output topics, for as long as it takes the broker to confirm."""

import asyncio
import random
from collections import defaultdict

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError, RecordListTooLargeError
from aiokafka.producer.message_accumulator import BatchBuilder
from confluent_kafka import murmur2

from misinfo_stream import metrics
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.logs import first_line
from misinfo_stream.pipeline.dead_letters import abridge
from misinfo_stream.pipeline.record import Message
from misinfo_stream.worker.health import Health

BATCH_BYTES = 256 * 1024
LARGEST_MESSAGE = 16 * 1024 * 1024  # far above this, a broker hangs up instead of refusing
REQUEST_TIMEOUT_MS = 15_000  # after this a silent broker is dropped, and its successor sought
LIMIT_MEMORY = 60.0  # seconds; someone may raise a topic's limit
SHORTEST_BACKOFF, LONGEST_BACKOFF = 0.05, 2.0  # seconds


class Outputs:
    def __init__(self, connection: Connection, health: Health) -> None:
        self._connection, self._health = connection, health
        self._producer: AIOKafkaProducer | None = None
        # The smallest batch that each topic has refused: its limit needs no permission to learn.
        self._too_large: dict[str, int] = defaultdict(lambda: LARGEST_MESSAGE)

    async def connect(self) -> AIOKafkaProducer:
        if self._producer is None:
            self._producer = self._new_producer()
            await self._producer.start()
        return self._producer

    def _new_producer(self) -> AIOKafkaProducer:
        return AIOKafkaProducer(
            **self._connection.aiokafka_settings(),
            enable_idempotence=True,
            request_timeout_ms=REQUEST_TIMEOUT_MS,
        )

    async def write(self, messages: dict[str, list[Message]]) -> None:
        """Returns once every in-sync replica has every message, and never before."""
        if not messages:
            return
        backoff, left = SHORTEST_BACKOFF, 0
        with (
            self._health.waiting(f"waiting to write to {', '.join(messages)}") as wait,
            metrics.STAGE_SECONDS.labels("write").time(),
        ):
            while refusals := await self._attempt(messages):
                for topic, error in refusals.items():
                    metrics.REFUSED_WRITES.labels(topic).inc()
                    wait.reason = f"cannot write to {topic} ({first_line(error)}); trying again"
                # A failed batch has used up its sequence numbers, so this producer is spent.
                await self._disconnect()
                before, left = left, sum(map(len, messages.values()))
                backoff = min(2 * backoff, LONGEST_BACKOFF) if left == before else SHORTEST_BACKOFF
                await asyncio.sleep(backoff)

    async def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            await producer.stop()

    async def _attempt(self, messages: dict[str, list[Message]]) -> dict[str, KafkaError]:
        """Leaves in `messages` those that are not confirmed, and returns each topic's error."""
        refusals: dict[str, KafkaError] = {}
        lanes: dict[tuple[str, int], list[Message]] = {}
        for topic in messages:
            try:
                partitions = len(await (await self.connect()).partitions_for(topic))
            except KafkaError as error:
                return {topic: error}
            for partition, lane in enumerate(_by_partition(messages[topic], partitions)):
                if lane:
                    lanes[topic, partition] = lane

        async def send(topic: str, partition: int, lane: list[Message]) -> None:
            try:
                await self._send(topic, partition, lane)
            except KafkaError as error:
                refusals[topic] = error

        await asyncio.gather(*(send(*address, lane) for address, lane in lanes.items()))
        messages.clear()
        for (topic, _), lane in lanes.items():
            if lane:
                messages.setdefault(topic, []).extend(lane)
        return refusals

    async def _send(self, topic: str, partition: int, lane: list[Message]) -> None:
        """Takes each message off `lane` once it is confirmed."""
        producer = await self.connect()
        while lane:
            batch = _fill(lane, self._too_large[topic])
            size, count = batch.size(), batch.record_count()
            try:
                await (await producer.send_batch(batch, topic, partition=partition))
            except MessageSizeTooLargeError, RecordListTooLargeError:
                self._too_large[topic] = min(size, self._too_large[topic])
                asyncio.get_running_loop().call_later(LIMIT_MEMORY, self._forget_limit, topic)
                if count == 1 and (abridged := abridge(lane[0])) is not lane[0]:
                    await self._send_at_once(topic, partition, abridged)
                    del lane[0]
                raise
            if size >= self._too_large[topic]:
                self._forget_limit(topic)
            del lane[:count]

    async def _send_at_once(self, topic: str, partition: int, message: Message) -> None:
        """On a producer of its own: by the next round, the topic might take the whole letter."""
        producer = self._new_producer()
        try:
            await producer.start()
            batch = _batch_of([message], BATCH_BYTES)
            await (await producer.send_batch(batch, topic, partition=partition))
        finally:
            await producer.stop()

    def _forget_limit(self, topic: str) -> None:
        self._too_large.pop(topic, None)


def _fill(lane: list[Message], too_large: int) -> BatchBuilder:
    batch = _batch_of(lane, min(BATCH_BYTES, too_large // 2))
    return batch if batch.size() < LARGEST_MESSAGE else _batch_of([abridge(lane[0])], BATCH_BYTES)


def _batch_of(messages: list[Message], size: int) -> BatchBuilder:
    """As many as fit. The first always does."""
    batch = BatchBuilder(size, compression_type=0)
    append = batch.append
    for m in messages:
        if append(timestamp=None, key=m.key, value=m.value, headers=m.headers) is None:
            break
    return batch


def _by_partition(messages: list[Message], partitions: int) -> list[list[Message]]:
    """Where Kafka's default partitioner would put each; `send_batch` ignores keys."""
    lanes: list[list[Message]] = [[] for _ in range(partitions)]
    anywhere = random.randrange(partitions)
    for message in messages:
        lanes[anywhere if message.key is None else murmur2(message.key, partitions)].append(message)
    return lanes
