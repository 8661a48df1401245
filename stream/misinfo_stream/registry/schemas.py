"""A schema's id to the way to read its records, with as few requests as can be."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cachetools import LRUCache, TTLCache
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from misinfo_model.errors import InputError
from misinfo_model.records import Fault, UnreadableRecord
from misinfo_stream.registry.access import Access, RegistryOutage
from misinfo_stream.registry.avro import AvroReader

ToJson = Callable[[bytes], bytes]

REFUSAL_SECONDS = 60
"""How long an unknown id stays unknown. A schema that was found never changes."""
_CAPACITY = 10_000
# The registry's own codes for a missing subject, version and schema. A bare 404 is a wrong URL.
_NOT_FOUND = (40401, 40402, 40403)
_MAX_ID = 2**31 - 1  # past it, the registry answers with a bare 404


class Schemas:
    """May be shared between threads."""

    def __init__(self, access: Access, clock: Callable[[], float] = time.monotonic) -> None:
        self._access = access
        self._lock = threading.Lock()
        self._readers: LRUCache[int, ToJson] = LRUCache(_CAPACITY)
        self._refusals: TTLCache[int, str] = TTLCache(_CAPACITY, REFUSAL_SECONDS, clock)
        self._client: SchemaRegistryClient | None = self._connect()

    def reader(self, schema_id: int) -> ToJson:
        """Raises `UnreadableRecord` if the registry has no usable schema, or `RegistryOutage`."""
        with self._lock:
            if reader := self._readers.get(schema_id):
                return reader
            found = self._refusals.get(schema_id)
            if found is None:
                answer = self._look_up(schema_id)
                if not isinstance(answer, str):
                    self._readers[schema_id] = answer
                    return answer
                found = self._refusals[schema_id] = answer
        raise UnreadableRecord(Fault.UNKNOWN_SCHEMA, f"schema {schema_id} {found}")

    def _look_up(self, schema_id: int) -> ToJson | str:
        """A reader, or why there is none."""
        unknown = "is not in the registry: check --schema-registry and the record's producer"
        if schema_id > _MAX_ID:
            return unknown
        try:
            with self._asking() as client:
                schema = client.get_schema(schema_id)
                if not schema.schema_str:
                    raise ValueError("any server can answer with JSON")
                references = _references(client, schema) if schema.schema_type == "AVRO" else {}
        except SchemaRegistryError:
            return unknown
        if schema.schema_type == "JSON":
            return bytes
        if schema.schema_type != "AVRO":
            return "is neither Avro nor JSON Schema: produce one of those"
        try:
            return AvroReader(schema.schema_str, references)
        except Exception as error:
            return f"is not a usable Avro schema ({type(error).__name__}): see docs/formats.md"

    @contextmanager
    def _asking(self) -> Iterator[SchemaRegistryClient]:
        """Lets only "not found" through. After a failure, the secrets are read again."""
        try:
            self._client = self._client or self._connect()
            yield self._client
        except Exception as error:
            if isinstance(error, SchemaRegistryError) and error.error_code in _NOT_FOUND:
                raise
            if self._client:
                self._client.close()
            self._client = None
            message = f"the schema registry at {self._access.urls} {_complaint(error)}"
            raise RegistryOutage(message) from None

    def _connect(self) -> SchemaRegistryClient:
        try:
            return SchemaRegistryClient(self._access.client_settings())
        except OSError as error:
            raise InputError(
                f"Cannot load the schema registry's TLS files: {error.strerror}. Give PEM files as "
                "--schema-registry-ca, -cert and -key, the key unencrypted."
            ) from None


def _references(client: SchemaRegistryClient, schema: Schema) -> dict[str, Any]:
    """Every type that it names, however indirectly, by its full name."""
    named: dict[str, Any] = {}
    for reference in schema.references or ():
        assert reference.name and reference.subject and reference.version
        found = client.get_version(reference.subject, reference.version, True).schema
        definition = json.loads(found.schema_str or "")
        named |= _references(client, found) | {reference.name: definition}
        match definition:
            case {"namespace": str(namespace), "name": str(name)} if "." not in name:
                named[f"{namespace}.{name}"] = definition
            case {"name": str(name)}:
                named[name] = definition
    return named


def _complaint(error: Exception) -> str:
    """Never the error's own words, which may quote a header or whatever a server sent."""
    if isinstance(error, SchemaRegistryError):
        if error.http_status_code in (401, 403):
            return f"refused our credentials (HTTP {error.http_status_code}); check or renew them"
        return f"answered with HTTP {error.http_status_code}; check it and its URL"
    if isinstance(error, ValueError | TypeError | AttributeError | AssertionError):
        return "did not answer as a registry does; check its URL"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "has a certificate that we do not trust; check --schema-registry-ca and its name"
    return f"cannot be reached ({type(error).__name__}); check that it is up, and its URL"
