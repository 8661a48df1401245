"""Brokers accept a header name that is not UTF-8, at which kafka-python would stop for good."""

from typing import Any

from kafka.record.default_records import DefaultRecordBatch


class LenientBuffer(bytearray):
    """It and its slices decode with U+FFFD for what is not UTF-8."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return LenientBuffer(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


_read_strictly = DefaultRecordBatch._read_msg


def _read_record(batch: DefaultRecordBatch) -> Any:
    try:
        return _read_strictly(batch)
    except UnicodeDecodeError:
        batch._buffer = LenientBuffer(batch._buffer)  # slower, so only for such a batch
        return _read_strictly(batch)


def read_leniently() -> None:
    DefaultRecordBatch._read_msg = _read_record
