"""Before the first fetch: that the topic is there, and where a new group starts in it."""

import logging
from contextlib import suppress
from datetime import datetime

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import CommitFailedError, UnknownTopicOrPartitionError

from misinfo_stream.worker.settings import Settings

log = logging.getLogger(__name__)


async def await_topic(producer: AIOKafkaProducer, topic: str) -> None:
    while True:
        with suppress(UnknownTopicOrPartitionError):
            await producer.partitions_for(topic)  # keeps asking, until its own timeout
            return


async def commit_start(settings: Settings) -> None:
    """Commits `--start` for every partition, if the group has committed nothing for this topic.

    From then on a partition without a commit is a new one, and is read from its beginning. Left to
    the client, "latest" would skip posts at each crash before a commit, and in each new partition.
    """
    if settings.start == "earliest":
        return
    options = {**settings.connection.aiokafka_settings(), "isolation_level": "read_committed"}
    async with AIOKafkaConsumer(settings.topic, **options) as reader:
        partitions = list(reader.assignment())  # without a group, all of them
        reader.pause(*partitions)
        offsets = await _offsets(reader, partitions, settings)
    async with AIOKafkaConsumer(
        **options, group_id=settings.group, enable_auto_commit=False
    ) as group:
        group.assign(partitions)
        group.pause(*partitions)
        if any([await group.committed(partition) is not None for partition in partitions]):
            return
        try:
            await group.commit(offsets)
        except CommitFailedError:
            message = "--start has no effect, because group %s already has members"
            log.warning(message, settings.group, extra={"event": "start_ignored"})


async def _offsets(
    reader: AIOKafkaConsumer, partitions: list[TopicPartition], settings: Settings
) -> dict[TopicPartition, int]:
    offsets: dict[TopicPartition, int] = await reader.end_offsets(partitions)
    if isinstance(settings.start, datetime):
        times = dict.fromkeys(partitions, max(0, int(settings.start.timestamp() * 1000)))
        found = await reader.offsets_for_times(times)
        offsets |= {partition: first.offset for partition, first in found.items() if first}
    return offsets
