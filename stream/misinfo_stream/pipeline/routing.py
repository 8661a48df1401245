"""Outcomes to the messages that each output topic gets."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from misinfo_model.errors import InputError
from misinfo_stream.pipeline import dead_letters
from misinfo_stream.pipeline.record import Message, Outcome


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


def route(outcomes: Sequence[Outcome], topics: Topics) -> dict[str, list[Message]]:
    """Each topic's messages, in order. A topic that gets none is left out."""
    encode = msgspec.json.Encoder().encode
    flagged, scored, dead = [], [], []
    for outcome in outcomes:
        for verdict in outcome.verdicts:
            if verdict.flagged or topics.scored:
                message = Message(verdict.id.encode(), encode(verdict))
                scored.append(message)
                if verdict.flagged:
                    flagged.append(message)
        if outcome.letter:
            dead.append(dead_letters.message(outcome.record, outcome.letter))
    routes = ((topics.flagged, flagged), (topics.scored, scored), (topics.dead, dead))
    return {topic: messages for topic, messages in routes if topic and messages}
