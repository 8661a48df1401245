"""Writing records to a topic, and knowing that they arrived."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection

_MAX_UNCONFIRMED = 20_000


def publish(
    connection: Connection,
    topic: str,
    records: Iterable[tuple[bytes | None, bytes | None]],
    **options: Any,
) -> int:
    """Send each (key, value) as it comes. Return their number once the broker has confirmed all.

    The options are those of kafka-python's producer.
    """
    count = 0
    with clients.producer(connection, **options) as producer:
        unconfirmed: deque[Any] = deque()
        for key, value in records:
            unconfirmed.append(producer.send(topic, value, key))
            count += 1
            if len(unconfirmed) > _MAX_UNCONFIRMED:
                unconfirmed.popleft().get()
        for delivery in unconfirmed:
            delivery.get()
    return count
