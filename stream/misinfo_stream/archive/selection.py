"""The records of a topic that lie in a range, in order of time. It uses no consumer group."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from kafka import KafkaConsumer, TopicPartition

from misinfo_model.errors import InputError
from misinfo_model.whole_file import whole_file
from misinfo_stream.archive.file import Archived, write_archive
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.reach import reach
from misinfo_stream.kafka.read import read_offsets, retained_offsets
from misinfo_stream.pipeline.record import KafkaSource

_TURN_BYTES = 2 << 20  # of memory, for each partition
_RECORD_OVERHEAD = 400  # bytes


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Each range includes its start and not its end. No partitions means all."""

    topic: str
    partitions: Sequence[int] = ()
    since: datetime | None = None
    until: datetime | None = None
    from_offset: int | None = None
    to_offset: int | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since >= self.until:
            raise InputError("--since is not before --until; swap them")
        if self.to_offset is not None and (self.from_offset or 0) >= self.to_offset:
            raise InputError("--to-offset is the first offset to leave out; give a larger one")

    def save(
        self,
        connection: Connection,
        path: Path,
        overwrite: bool,
        warn: Callable[[str], None],
        advance: Callable[[int, int], None],
    ) -> int:
        """Returns the number of records. `advance` hears of offsets read, and their total."""
        # Left to itself, the client would skip whatever retention deletes while we read.
        with (
            whole_file(path, overwrite) as stream,
            clients.consumer(connection, auto_offset_reset="none") as consumer,
        ):
            offsets = self._offsets(consumer, reach(connection).has_admin_api, warn)
            total = sum(map(len, offsets.values()))
            partitions = [
                self._partition(consumer, partition, wanted, lambda read: advance(read, total))
                for partition, wanted in offsets.items()
            ]
            merged = heapq.merge(*partitions, key=lambda record: record.source.timestamp)
            if not (count := write_archive(stream, self.topic, merged)):
                raise InputError(f"the topic {self.topic} has no record in that range; widen it")
        return count

    def _offsets(
        self, consumer: KafkaConsumer, knows_times: bool, warn: Callable[[str], None]
    ) -> dict[TopicPartition, range]:
        held = retained_offsets(consumer, self.topic)
        if missing := set(self.partitions) - {place.partition for place in held}:
            raise InputError(
                f"the topic {self.topic} has no partition {min(missing)}; "
                f"give one from 0 to {len(held) - 1}"
            )
        held = {p: r for p, r in held.items() if p.partition in (self.partitions or [p.partition])}
        starts = {place: kept.start for place, kept in held.items()}
        if self.since and knows_times:
            times = dict.fromkeys(held, max(0, _milliseconds(self.since)))
            for place, first in consumer.offsets_for_times(times, clients.TIMEOUT_MS).items():
                starts[place] = first.offset if first else held[place].stop
        offsets = {}
        for place, kept in held.items():
            is_asked = self.since is not None or self.from_offset is not None
            if is_asked and (self.from_offset or 0) < kept.start == starts[place]:
                warn(
                    f"{self.topic}[{place.partition}] now starts at offset {kept.start}; "
                    "whatever the range had before that is deleted"
                )
            # Producers set timestamps, so a record before `until` may follow any number after it.
            stop = kept.stop if self.to_offset is None else min(kept.stop, self.to_offset)
            offsets[place] = range(max(starts[place], self.from_offset or 0), stop)
        return offsets

    def _partition(
        self,
        consumer: KafkaConsumer,
        partition: TopicPartition,
        wanted: range,
        advance: Callable[[int], None],
    ) -> Iterator[Archived]:
        """The partitions take turns with the one consumer."""
        since = _milliseconds(self.since) if self.since else -(2**63)
        until = _milliseconds(self.until) if self.until else 2**63
        while wanted:
            turn, stop = _take_turn(consumer, partition, wanted)
            advance(stop - wanted.start)
            wanted = range(stop, wanted.stop)
            yield from (record for record in turn if since <= record.source.timestamp < until)


def _take_turn(
    consumer: KafkaConsumer, partition: TopicPartition, wanted: range
) -> tuple[list[Archived], int]:
    """The first few records, and the offset at which the rest start."""
    turn, size = [], 0
    for r in read_offsets(consumer, {partition: wanted}):
        source = KafkaSource(r.topic, r.partition, r.offset, r.timestamp)
        turn.append(Archived(source, r.key, r.value, r.headers))
        sizes = (r.serialized_key_size, r.serialized_value_size, r.serialized_header_size)
        size += sum(sizes) + _RECORD_OVERHEAD
        if size >= _TURN_BYTES:
            return turn, r.offset + 1
    return turn, wanted.stop


def _milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
