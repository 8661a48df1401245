"""Confluent's wire format: a zero byte, the schema's id in four, then the payload."""

from misinfo_model.records import Fault, Layout, Post, UnreadableRecord
from misinfo_model.records.document import too_large
from misinfo_model.records.limits import MAX_RECORD_BYTES
from misinfo_stream.registry.schemas import Schemas

_PREFIX_BYTES = 5


class RegistryLayout(Layout):
    """`layout`, inside the wire format. `decode` may also raise `RegistryOutage`."""

    def __init__(self, layout: Layout, schemas: Schemas) -> None:
        super().__init__(layout.name, layout.text_field, layout.id_field, layout.keep_fields)
        self._schemas = schemas

    def decode(self, value: bytes) -> list[Post]:
        # No JSON starts with a zero, so a topic may hold both while its producers change over.
        if not value.startswith(b"\0"):
            return super().decode(value)
        if len(value) < _PREFIX_BYTES:
            raise UnreadableRecord(Fault.UNKNOWN_SCHEMA, "the record ends within its schema's id")
        if len(value) > MAX_RECORD_BYTES:
            raise too_large()
        to_json = self._schemas.reader(int.from_bytes(value[1:_PREFIX_BYTES]))
        return super().decode(to_json(value[_PREFIX_BYTES:]))
