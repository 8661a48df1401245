"""Avro to JSON, so that every layout and limit applies to both alike."""

import io
from typing import Any

import msgspec
from confluent_kafka.schema_registry.common.avro import parse_schema_with_repo
from fastavro import schemaless_reader

from misinfo_model.records import Fault, UnreadableRecord
from misinfo_model.records.document import not_utf8, too_deep

_encode = msgspec.json.Encoder(enc_hook=str).encode


class AvroReader:
    """`references` are the named types that the schema uses. Raises whatever fastavro does."""

    def __init__(self, schema: str, references: dict[str, Any]) -> None:
        self._schema: Any = parse_schema_with_repo(schema, references)
        _takes_bytes(self._schema, set())

    def __call__(self, payload: bytes) -> bytes:
        stream = io.BytesIO(payload)
        cause = "it has bytes left over"
        try:
            document = _encode(schemaless_reader(stream, self._schema))
            if not stream.read(1):
                return document
        except UnicodeDecodeError:
            raise not_utf8() from None
        except RecursionError:
            raise too_deep() from None
        except Exception as error:  # of many types, and the message may quote the record
            cause = "it is cut off" if isinstance(error, EOFError) else "a value does not fit"
        raise UnreadableRecord(Fault.NOT_AVRO, f"not valid Avro for its schema: {cause}")


def _takes_bytes(schema: Any, empty: set[str]) -> bool:
    """Refuses an array of items that take none: six bytes could claim billions of them."""
    match schema:
        case {"type": "array", "items": items}:
            if not _takes_bytes(items, empty):
                raise ValueError("an array's items take no bytes")
        case {"type": "map", "values": values}:
            _takes_bytes(values, empty)
        case {"type": "record", "name": name, "fields": fields}:
            if not sum(_takes_bytes(field["type"], empty) for field in fields):
                empty.add(name)
            return name not in empty
        case {"type": "fixed", "size": 0, "name": name}:
            empty.add(name)
            return False
        case list(branches):
            for branch in branches:
                _takes_bytes(branch, empty)
        case str(name) | {"type": str(name)}:
            return name != "null" and name not in empty
    return True
