"""What enters the pipeline, and what leaves it."""

from typing import Any

import msgspec

from misinfo_model.judgement import Reasons, Skip, Stage
from misinfo_model.records import Post, UnreadableLine

RECORD_OVERHEAD = 256  # bytes; so that a flood of empty records is bounded too


class KafkaSource(msgspec.Struct, frozen=True, gc=False):
    topic: str
    partition: int
    offset: int
    timestamp: int  # milliseconds since the epoch; -1 if the record has none

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class FileSource(msgspec.Struct, frozen=True, gc=False):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


Source = KafkaSource | FileSource


class Record(msgspec.Struct, frozen=True, gc=False):
    value: bytes | None  # None is a tombstone
    key: bytes | None
    source: Source
    unreadable: UnreadableLine | None = None  # set by a reader that could not get at the value


def sizes_of(records: list[Record]) -> list[int]:
    """About the bytes of memory that each holds."""
    return [len(each.value or b"") + len(each.key or b"") + RECORD_OVERHEAD for each in records]


class ShadowScores(msgspec.Struct, frozen=True, gc=False):
    """What candidate models made of a post, by task. It has no bearing on the verdict."""

    scores: dict[str, float]
    models: dict[str, str]


class Verdict(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A judgement with its post's id and source. Its JSON is the contract with consumers."""

    id: str
    flagged: bool
    flags: list[str]
    scores: dict[str, float]
    labels: dict[str, str]
    models: dict[str, str]
    language: str
    truncated: bool
    source: Source
    skipped: Skip | None = None
    kept: dict[str, Any] | None = None
    fingerprint: str = ""
    stages: dict[str, Stage] | None = None
    reasons: dict[str, Reasons] | None = None
    shadow: ShadowScores | None = None


class DeadLetter(msgspec.Struct, frozen=True, gc=False):
    """Why a record could not be judged. Neither field holds anything from the record."""

    kind: str
    reason: str


class Outcome(msgspec.Struct, gc=False):
    """What became of one record. With neither verdicts nor a letter, it was ignored.

    A record that holds several posts can have both.
    """

    record: Record
    posts: list[Post]
    verdicts: list[Verdict]
    letter: DeadLetter | None = None

    @property
    def name(self) -> str:
        if self.letter:
            return "dead"
        for verdict in self.verdicts:
            if not verdict.skipped:
                return "scored"
        return "skipped" if self.verdicts else "ignored"


class Message(msgspec.Struct, frozen=True, gc=False):
    """A record for an output topic."""

    key: bytes | None
    value: bytes
    headers: list[tuple[str, bytes]] = []
