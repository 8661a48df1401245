"""kafka-python's clients, signed in, for the tools. Options are kafka-python's own."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import AuthorizationError, CorruptRecordError, KafkaError

from misinfo_model.errors import MisinfoError
from misinfo_stream.kafka import header_names
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.reach import reach

TIMEOUT_MS = 60_000
"""For the calls that would otherwise wait for ever."""


def admin(connection: Connection, **options: Any) -> AbstractContextManager[KafkaAdminClient]:
    return _client(KafkaAdminClient, connection, options)


def producer(connection: Connection, **options: Any) -> AbstractContextManager[KafkaProducer]:
    defaults = {"linger_ms": 5, "batch_size": 1 << 17}
    return _client(KafkaProducer, connection, defaults | options)


def consumer(connection: Connection, **options: Any) -> AbstractContextManager[KafkaConsumer]:
    """Like the worker, it sees no aborted transactions. It commits and creates nothing unasked."""
    defaults = {
        "enable_auto_commit": False,
        "allow_auto_create_topics": False,
        "auto_offset_reset": "earliest",
        "isolation_level": "read_committed",
        "fetch_max_wait_ms": 100,
    }
    header_names.read_leniently()
    return _client(KafkaConsumer, connection, defaults | options)


@contextmanager
def _client(kind: type, connection: Connection, options: dict[str, Any]) -> Iterator[Any]:
    settings = connection.kafka_python_settings() | {"client_id": "misinfo"} | options
    if not reach(connection).has_admin_api:
        # kafka-python cannot read the embedded broker's answer to a newer version request.
        settings["api_version"] = (2, 3)
    try:
        with kind(**settings) as client:
            yield client
    except CorruptRecordError:
        # Its own text can quote the records.
        raise MisinfoError(
            f"Kafka at {connection.brokers} found or sent a corrupt record batch. "
            "Look for the cause in the broker's log."
        ) from None
    except KafkaError as error:
        remedy = (
            "Grant this user the permission; docs/kafka.md lists what each command needs."
            if isinstance(error, AuthorizationError)
            else "Check the cluster with `misinfo-stream doctor`, then try again."
        )
        raise MisinfoError(f"Kafka at {connection.brokers} failed: {error}. {remedy}") from error
