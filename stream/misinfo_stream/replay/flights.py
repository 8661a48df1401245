"""The records that are on their way through a worker, and which answer belongs to which."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import MessageSizeTooLargeError

from misinfo_model.judgement import Judgement
from misinfo_model.records import Fault
from misinfo_stream.pipeline import dead_letters
from misinfo_stream.pipeline.record import DeadLetter, KafkaSource, Outcome
from misinfo_stream.replay.results import Result

_MAX_UNCONFIRMED = 2000  # records, which the producer holds in memory
_TOO_LARGE = DeadLetter(Fault.TOO_LARGE.value, "the broker refuses a record of this size")


class _Addressed(msgspec.Struct):
    id: str
    source: KafkaSource


@dataclass(slots=True)
class Flight:
    """One published record. Times are those of `time.monotonic`."""

    delivery: Any  # the producer's future
    sent: float
    ids: list[str | None]  # of its posts
    owes_letter: bool
    results: list[Result | None] = field(init=False)
    latency: float | None = None  # seconds to its last verdict
    place: tuple[int, int] | None = None  # partition and offset, once the broker has said

    def __post_init__(self) -> None:
        self.results = [None] * len(self.ids)

    @property
    def is_answered(self) -> bool:
        return not self.owes_letter and None not in self.results

    def take_verdict(self, name: str, judgement: Judgement, now: float) -> None:
        """A verdict that is repeated finds no place."""
        for number, own in enumerate(self.ids):
            # A post without an id has the worker's stand-in, numbered if its record holds several.
            is_its = name == own if own else len(self.ids) == 1 or name.endswith(f"#{number + 1}")
            if is_its and self.results[number] is None:
                self.results[number], self.latency = judgement, now - self.sent
                return

    def take_letter(self, letter: DeadLetter) -> None:
        self.owes_letter = False
        self.results = [result or letter for result in self.results]


class Flights:
    """In order of publication. Answers to anyone else's records are passed over."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._waiting: deque[Flight] = deque()
        self._unplaced: deque[Flight] = deque()
        self._by_place: dict[tuple[int, int], Flight] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def oldest(self) -> Flight:
        return self._waiting[0]

    @property
    def unanswered(self) -> int:
        return sum(not flight.is_answered for flight in self._waiting)

    def add(self, outcome: Outcome, delivery: Any, now: float) -> None:
        ids = [post.id for post in outcome.posts]
        flight = Flight(delivery, now, ids, owes_letter=outcome.letter is not None)
        self._waiting.append(flight)
        self._unplaced.append(flight)
        if len(self._unplaced) > _MAX_UNCONFIRMED:
            self._place_next()

    def take_verdict(self, message: ConsumerRecord, now: float) -> bool:
        """Whether it answers one of ours."""
        try:
            address = msgspec.json.decode(message.value or b"", type=_Addressed)
            judgement = msgspec.json.decode(message.value, type=Judgement)
        except ValueError, RecursionError:
            return False
        if flight := self._find(address.source):
            flight.take_verdict(address.id, judgement, now)
        return flight is not None

    def take_letter(self, message: ConsumerRecord) -> bool:
        headers = {name: value or b"" for name, value in message.headers}
        try:
            source = msgspec.json.decode(headers[dead_letters.SOURCE], type=KafkaSource)
            kind, reason = (
                headers[name].decode() for name in (dead_letters.KIND, dead_letters.REASON)
            )
        except KeyError, ValueError, RecursionError:
            return False
        if flight := self._find(source):
            flight.take_letter(DeadLetter(kind, ascii(reason)[1:-1]))
        return flight is not None

    def landed(self) -> Iterator[Flight]:
        """Takes off those that are confirmed and answered, as far as the first that is not."""
        while self._unplaced and self._unplaced[0].delivery.is_done:
            self._place_next()
        while self._waiting and self.oldest.delivery is None and self.oldest.is_answered:
            flight = self._waiting.popleft()
            if flight.place:
                del self._by_place[flight.place]
            yield flight

    def await_broker(self, sent_before: float) -> bool:
        """Until each record is confirmed or refused. Whether one of that age was waiting."""
        is_late = any(flight.sent < sent_before for flight in self._unplaced)
        while self._unplaced:
            self._place_next()
        return is_late

    def _find(self, source: KafkaSource) -> Flight | None:
        if source.topic != self._topic:
            return None
        # An answer can overtake the broker's confirmation of its record.
        while (source.partition, source.offset) not in self._by_place and self._unplaced:
            self._place_next()
        return self._by_place.get((source.partition, source.offset))

    def _place_next(self) -> None:
        flight = self._unplaced.popleft()
        delivery, flight.delivery = flight.delivery, None
        try:
            confirmed = delivery.get()
        except MessageSizeTooLargeError:
            flight.take_letter(_TOO_LARGE)
        else:
            flight.place = (confirmed.partition, confirmed.offset)
            self._by_place[flight.place] = flight
