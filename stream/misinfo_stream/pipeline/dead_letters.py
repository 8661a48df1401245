"""A dead letter is the record itself, byte for byte, with its reason and source in headers."""

import hashlib
from collections.abc import Iterable

import msgspec

from misinfo_model.records import Fault, UnreadableRecord
from misinfo_stream.pipeline.record import DeadLetter, KafkaSource, Message, Record

KIND = "misinfo-kind"
REASON = "misinfo-reason"
SOURCE = "misinfo-source"
SHA256 = "misinfo-sha256"  # this and SIZE only in an abridged letter: they describe the whole value
SIZE = "misinfo-size"

ABRIDGED_BYTES = 1024


def message(record: Record, letter: DeadLetter) -> Message:
    headers = [
        (KIND, letter.kind.encode()),
        (REASON, letter.reason.encode()),
        (SOURCE, msgspec.json.encode(record.source)),
    ]
    return Message(record.key, record.value or b"", headers)


def abridge(letter: Message) -> Message:
    """The start of a letter. A verdict, or a letter with nothing to cut, is returned itself."""
    names = dict(letter.headers)
    if KIND not in names or max(len(letter.key or b""), len(letter.value)) <= ABRIDGED_BYTES:
        return letter
    whole = [
        (SHA256, hashlib.sha256(letter.value).hexdigest().encode()),
        (SIZE, str(len(letter.value)).encode()),
    ]
    key = letter.key and letter.key[:ABRIDGED_BYTES]
    return Message(key, letter.value[:ABRIDGED_BYTES], letter.headers + whole)


def original(
    key: bytes | None, value: bytes | None, headers: Iterable[tuple[str, bytes | None]]
) -> Record:
    """The record that a letter stands for. Raises `UnreadableRecord` if it does not hold one."""
    named = dict(headers)
    if SHA256 in named:
        raise UnreadableRecord(Fault.TOO_LARGE, "the letter holds only the start of its record")
    try:
        return Record(value, key, msgspec.json.decode(named.get(SOURCE) or b"", type=KafkaSource))
    except msgspec.DecodeError, UnicodeDecodeError:
        raise UnreadableRecord(Fault.NOT_JSON, f"the letter has no valid {SOURCE} header") from None
