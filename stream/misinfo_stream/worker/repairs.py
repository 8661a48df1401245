"""Faults of aiokafka's that would stall a worker or mislead it. Importing this mends them."""

from functools import partial
from typing import Any

import aiokafka.client
from aiokafka import AIOKafkaConsumer
from aiokafka.conn import OAuthAuthenticator
from aiokafka.consumer import fetcher
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.errors import KafkaError, SaslAuthenticationFailed
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record import default_records, memory_records
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from misinfo_model.errors import MisinfoError, whereabouts
from misinfo_stream.kafka.header_names import LenientBuffer


def raise_hidden_errors(client: AIOKafkaConsumer) -> None:
    """aiokafka parks on a group error until the next fetch, and never mentions a task that died."""
    coordination, metadata = client._coordinator._coordination_task, client._client._sync_task
    for task in (client._fetcher.error_future, coordination, metadata):
        if task.done():
            error = None if task.cancelled() else task.exception()
            cause = whereabouts(error.__cause__ or error) if error else "cancelled"
            raise MisinfoError(f"the Kafka client has stopped ({cause}); start the worker again")
    client._coordinator.check_errors()


def _report_and_rejoin(coordinator: GroupCoordinator, error: BaseException) -> Any:
    """An error ends the task that sends heartbeats, or the one that looks up commits.

    aiokafka would report that same error for ever, since only a rejoin starts these tasks again.
    """
    tasks = (coordinator._heartbeat_task, coordinator._commit_refresh_task)
    if any(task and task.done() for task in tasks):
        coordinator.request_rejoin()
    return _report(coordinator, error)


async def _sign_in(authenticator: OAuthAuthenticator, answer: bytes | None) -> Any:
    """A broker refuses a token by answering it with a challenge (RFC 7628, 3.2.2).

    aiokafka would count that as signed in, and the next request would fail as if for good.
    """
    if answer:
        raise SaslAuthenticationFailed
    return await _send_token(authenticator, answer)


_report, _send_token = GroupCoordinator._push_error_to_user, OAuthAuthenticator.step
GroupCoordinator._push_error_to_user = _report_and_rejoin
OAuthAuthenticator.step = _sign_in

# The parser's own record has all that `intake` reads, and a copy would cost a microsecond.
fetcher.PartitionRecords._consumer_record = lambda _, address, record: record

# aiokafka lets a broker create any topic that it asks about, a mistyped one too.
aiokafka.client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)


# Two kinds of record at which aiokafka would stop for good, and every worker with it.


def _is_abort_marker(_: fetcher.PartitionRecords, batch: Any) -> bool:
    """Compaction can leave a transaction marker empty."""
    return any(ControlRecord.parse(record.key) == ABORT_MARKER for record in batch)


class _LenientBatch(default_records._DefaultRecordBatchPy):  # type: ignore[misc]
    def __iter__(self) -> Any:
        super().__iter__()  # unpacks into a new buffer
        self._buffer: bytearray = LenientBuffer(self._buffer)
        return self


def _take_records(result: fetcher.FetchResult, max_records: int | None = None) -> Any:
    """Brokers accept a header name that is not UTF-8. After an error, `intake` fetches again."""
    try:
        return _strict_take_records(result, max_records)
    except UnicodeDecodeError:
        fetcher.MemoryRecords = memory_records._MemoryRecordsPy
        memory_records.DefaultRecordBatch = _LenientBatch
        raise KafkaError("a header name is not UTF-8, so a slower parser takes over") from None


_strict_take_records = fetcher.FetchResult.getall
fetcher.FetchResult.getall = _take_records
fetcher.PartitionRecords._contains_abort_marker = _is_abort_marker
