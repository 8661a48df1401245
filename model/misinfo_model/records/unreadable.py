"""Why a record gave no post. No reason holds a value from the record."""

from dataclasses import dataclass
from enum import StrEnum


class Fault(StrEnum):
    """Few enough to be a metric's label."""

    NOT_UTF8 = "not_utf8"
    NOT_JSON = "not_json"
    NOT_AVRO = "not_avro"
    UNKNOWN_SCHEMA = "unknown_schema"
    NO_TEXT = "no_text"
    BAD_ID = "bad_id"
    BAD_ROW = "bad_row"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"


class UnreadableRecord(Exception):
    """This record cannot be read; the next one may be fine."""

    def __init__(self, kind: Fault, reason: str) -> None:
        super().__init__(kind, reason)
        self.kind = kind
        self.reason = reason

    def __str__(self) -> str:
        return self.reason

    def at(self, line: int) -> UnreadableLine:
        return UnreadableLine(line, self.kind, self.reason)


@dataclass(frozen=True, slots=True)
class UnreadableLine:
    line: int
    kind: Fault
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"
