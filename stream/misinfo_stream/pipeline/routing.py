"""Outcomes to the messages that each output topic gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from misinfo_model.errors import InputError
from misinfo_stream.pipeline import dead_letters
from misinfo_stream.pipeline.record import Message, Outcome

PART_BYTES = 4 << 20


@dataclass(frozen=True)
class Topics:
    flagged: str
    dead: str
    scored: str | None = None

    @property
    def names(self) -> list[str]:
        return [self.flagged, self.dead, *filter(None, [self.scored])]

    def check_apart_from(self, topic: str) -> None:
        """An output that fed `topic`, the input, would be scored again without end."""
        names = [topic, *self.names]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"topic {name} is named for two purposes; give each its own topic")


def route(outcomes: Sequence[Outcome], topics: Topics) -> Iterator[dict[str, list[Message]]]:
    """Each topic's messages, in order. A topic that gets none is left out.

    They come in parts, since a page's kept fields are copied into each of its posts' verdicts.
    """
    encode, size = msgspec.json.Encoder().encode, 0
    flagged: list[Message] = []
    scored: list[Message] = []
    dead: list[Message] = []

    def part() -> dict[str, list[Message]]:
        routes = ((topics.flagged, flagged), (topics.scored, scored), (topics.dead, dead))
        return {topic: messages for topic, messages in routes if topic and messages}

    for outcome in outcomes:
        for verdict in outcome.verdicts:
            if verdict.flagged or topics.scored:
                message = Message(verdict.id.encode(), encode(verdict))
                scored.append(message)
                if verdict.flagged:
                    flagged.append(message)
                if (size := size + len(message.value)) > PART_BYTES:
                    yield part()
                    flagged, scored, dead, size = [], [], [], 0
        if outcome.letter:
            dead.append(dead_letters.message(outcome.record, outcome.letter))
    yield part()
