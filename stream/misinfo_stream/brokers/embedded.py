"""librdkafka's in-process cluster: the Kafka protocol with no Java."""

from typing import Self

from confluent_kafka import Producer


class EmbeddedBroker:
    """Makes topics on first use, with four partitions, and keeps a few MB of each in memory."""

    address: str

    def __enter__(self) -> Self:
        # The cluster lives as long as the client that owns it. Level 3 logs errors only.
        self._owner = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        (broker,) = self._owner.list_topics(timeout=10).brokers.values()
        self.address = f"{broker.host}:{broker.port}"
        return self

    def __exit__(self, *_: object) -> None:
        del self._owner
