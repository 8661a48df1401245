"""Dead letters through the pipeline again. Nothing is written but verdicts and progress."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from misinfo_model.records import Fault, Layout, UnreadableRecord
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.read import read_offsets, retained_offsets
from misinfo_stream.kafka.redrive_progress import Progress, from_offset
from misinfo_stream.kafka.topics import ensure_topics
from misinfo_stream.pipeline import dead_letters
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.record import KafkaSource, Outcome, Record
from misinfo_stream.pipeline.routing import Topics, route


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    flagged: int = 0
    deleted: int = 0
    """Offsets that were owed a try, but that retention had removed."""


@dataclass(frozen=True, kw_only=True)
class Redrive:
    """`topic` is where the letters' records came from, and `group` remembers the progress."""

    connection: Connection
    topic: str
    outputs: Topics
    group: str
    layout: Layout

    def run(self, load: Callable[[], Model], report: Callable[[str], None]) -> Tally:
        """Tries the letters that are there now, and reports each that stays dead."""
        self.outputs.check_apart_from(self.topic)
        tally = Tally()
        # A consumer serves one thread, and the pipeline reads on a thread of its own.
        with (
            clients.consumer(self.connection) as reader,
            clients.consumer(self.connection, group_id=self.group) as keeper,
            clients.producer(self.connection) as producer,
        ):
            retained = retained_offsets(reader, self.outputs.dead)
            progress, owed = {}, {}
            for partition, held in retained.items():
                committed = keeper.committed(partition, True, clients.TIMEOUT_MS)
                progress[partition] = Progress.resume(committed, held)
                spans = progress[partition].owed(held.stop)
                owed[partition] = from_offset(spans, held.start)
                tally.deleted += sum(map(len, spans)) - sum(map(len, owed[partition]))

            def commit() -> None:
                keeper.commit({place: each.to_commit() for place, each in progress.items()})

            # Without the permission to commit, every run would repeat all the verdicts.
            commit()
            ensure_topics(self.connection, self.outputs.names)
            letters: deque[ConsumerRecord] = deque()
            with closing(judge(self._records(reader, owed, letters), load(), self.layout)) as done:
                for outcomes in done:
                    self._write(producer, outcomes)
                    for outcome in outcomes:
                        letter = letters.popleft()
                        place = TopicPartition(letter.topic, letter.partition)
                        progress[place].advance(letter.offset, outcome.letter is not None)
                        tally.outcomes[outcome.name] += 1
                        tally.flagged += sum(verdict.flagged for verdict in outcome.verdicts)
                        if outcome.letter:
                            report(f"{_place(letter)}: {outcome.letter.reason}")
                    commit()
            for partition, held in retained.items():
                progress[partition].advance(held.stop - 1)
            commit()
        return tally

    def _records(
        self,
        reader: KafkaConsumer,
        owed: dict[TopicPartition, list[range]],
        letters: deque[ConsumerRecord],
    ) -> Iterator[Record]:
        """A record for each letter that is owed. The letter itself joins `letters`."""
        reach = {
            place: range(spans[0].start, spans[-1].stop) for place, spans in owed.items() if spans
        }
        for letter in read_offsets(reader, reach):
            spans = owed[TopicPartition(letter.topic, letter.partition)]
            if any(letter.offset in span for span in spans):
                letters.append(letter)
                try:
                    yield self._original(letter)
                except UnreadableRecord as error:
                    yield Record(None, None, _place(letter), error.at(letter.offset))

    def _original(self, letter: ConsumerRecord) -> Record:
        record = dead_letters.original(letter.key, letter.value, letter.headers)
        # Workers may share a dead topic, and each has a layout and output topics of its own.
        if isinstance(record.source, KafkaSource) and record.source.topic != self.topic:
            reason = f"it came from the topic {record.source.topic[:249]!a}; give that as --topic"
            raise UnreadableRecord(Fault.BAD_ROW, reason)
        return record

    def _write(self, producer: KafkaProducer, outcomes: list[Outcome]) -> None:
        for routes in route(outcomes, self.outputs):
            routes.pop(self.outputs.dead, None)
            deliveries = [
                producer.send(topic, message.value, message.key)
                for topic, messages in routes.items()
                for message in messages
            ]
            for delivery in deliveries:
                delivery.get()


def _place(letter: ConsumerRecord) -> KafkaSource:
    return KafkaSource(letter.topic, letter.partition, letter.offset, letter.timestamp)
