"""aiokafka's consumer, with what it lacks: topic ids, and the ends of logs past open transactions.

A commit's metadata holds the topic's id, so an offset is never applied to another topic's log.
"""

import copy
import logging

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.consumer.fetcher import READ_UNCOMMITTED
from aiokafka.protocol import types
from aiokafka.protocol.api import Request, RequestStruct, Response

log = logging.getLogger(__name__)

_MARK = "topic-id:"
_NO_ID = (0, 0)
_UUID = types.Schema(("high", types.Int64), ("low", types.Int64))
_TEXT = types.CompactString("utf-8")


class Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    async def topic_id(self, address: TopicPartition) -> str:
        """As a commit's metadata; empty if the broker has no ids, as before Kafka 2.8."""
        node = self._client.cluster.leader_for_partition(address)
        if node in (None, -1):
            node = self._client.get_random_node()
        try:
            answer = await self._client.send(node, _IdRequest(address.topic))
        except NotImplementedError:
            return ""
        if answer.error_code:
            raise errors.for_code(answer.error_code)(address.topic)
        return "" if answer.topic_id == _NO_ID else _MARK + _UUID.encode(answer.topic_id).hex()

    async def committed(self, partition: TopicPartition) -> int | None:
        """None, too, for an offset in an earlier topic. One that an operator set is trusted."""
        commit = (await self._coordinator.fetch_committed_offsets([partition])).get(partition)
        if commit and are_different_topics(commit.metadata or "", await self.topic_id(partition)):
            message = "%s[%d] was committed in an earlier topic of that name; reading it all"
            log.error(message, *partition, extra={"event": "offsets_reset"})
            return None
        return int(commit.offset) if commit else None

    async def high_water_marks(self, addresses: list[TopicPartition]) -> dict[TopicPartition, int]:
        """Where the logs end. `end_offsets` stops at the first open transaction."""
        fetcher = copy.copy(self._fetcher)
        fetcher._isolation_level = READ_UNCOMMITTED
        return dict(await fetcher.end_offsets(addresses, self._request_timeout_ms))

    def set_fetch_wait(self, milliseconds: int, enough_bytes: int) -> None:
        """How long a broker may hold each fetch from now on, while it has less than enough."""
        self._fetcher._fetch_max_wait_ms = milliseconds
        self._fetcher._fetch_min_bytes = enough_bytes

    def rejoin(self) -> None:
        self._coordinator.request_rejoin()


def are_different_topics(one: str, other: str) -> bool:
    return one != other and one.startswith(_MARK) and other.startswith(_MARK)


# Metadata version 10 is the first with ids, and aiokafka stops at 5.


class _IdAnswer(Response):  # type: ignore[misc]
    """Read only as far as the first topic's id."""

    API_KEY, API_VERSION = 3, 10
    SCHEMA = types.Schema(
        ("throttle_time_ms", types.Int32),
        (
            "brokers",
            types.CompactArray(
                ("id", types.Int32),
                ("host", _TEXT),
                ("port", types.Int32),
                ("rack", _TEXT),
                tagged_fields=(),
            ),
        ),
        ("cluster_id", _TEXT),
        ("controller_id", types.Int32),
        ("topics_plus_one", types.UnsignedVarInt32),
        ("error_code", types.Int16),
        ("name", _TEXT),
        ("topic_id", _UUID),
    )


class _IdQuestion(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 10, _IdAnswer
    SCHEMA = types.Schema(
        ("topics", types.CompactArray(("topic_id", _UUID), ("name", _TEXT), tagged_fields=())),
        ("allow_auto_topic_creation", types.Boolean),
        ("include_cluster_authorized_operations", types.Boolean),
        ("include_topic_authorized_operations", types.Boolean),
        tagged_fields=(),
    )


class _IdRequest(Request[_IdQuestion]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, question: type[_IdQuestion]) -> _IdQuestion:
        return question([(_NO_ID, self._topic)], False, False, False)
