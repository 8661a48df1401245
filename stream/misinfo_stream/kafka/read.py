"""Reading a topic up to fixed offsets, without joining a consumer group."""

import time
from collections.abc import Iterator, Mapping

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from misinfo_model.errors import MisinfoError
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection


def retained_offsets(consumer: KafkaConsumer, topic: str) -> dict[TopicPartition, range]:
    """What each partition holds now. Compaction and transactions leave gaps inside a range."""
    numbers = consumer.partitions_for_topic(topic)
    if not numbers:
        raise MisinfoError(
            f"The topic {topic} does not exist, or this user may not read it. Check its name."
        )
    partitions = [TopicPartition(topic, number) for number in sorted(numbers)]
    starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
    return {partition: range(starts[partition], ends[partition]) for partition in partitions}


def read_offsets(
    consumer: KafkaConsumer, offsets: Mapping[TopicPartition, range]
) -> Iterator[ConsumerRecord]:
    """The records in those ranges, each partition's in order."""
    positions = {partition: wanted.start for partition, wanted in offsets.items() if wanted}
    consumer.assign(list(positions))
    for partition, start in positions.items():
        consumer.seek(partition, start)
    progress_at = time.monotonic()
    while positions:
        for partition, records in consumer.poll(200).items():
            yield from (record for record in records if record.offset in offsets[partition])
        for partition, before in list(positions.items()):
            positions[partition] = consumer.position(partition, clients.TIMEOUT_MS) or before
            if positions[partition] > before:
                progress_at = time.monotonic()
            if positions[partition] >= offsets[partition].stop:
                consumer.pause(partition)
                del positions[partition]
        if time.monotonic() - progress_at > clients.TIMEOUT_MS / 1000:
            raise MisinfoError(
                f"Kafka sent no records for {clients.TIMEOUT_MS // 1000} s. "
                "Check the cluster with `misinfo-stream doctor`, then try again."
            )


def read_topic(connection: Connection, topic: str) -> Iterator[ConsumerRecord]:
    """Everything that the topic holds when reading starts."""
    with clients.consumer(connection) as consumer:
        yield from read_offsets(consumer, retained_offsets(consumer, topic))
