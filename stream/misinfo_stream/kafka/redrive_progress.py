"""How far redrive has come in one partition, kept as a consumer group's offset and its metadata.

The offset is that of the first letter never tried. The metadata lists the earlier letters that are
still dead, so the next run tries those again without repeating the rest.
"""

import re
from dataclasses import dataclass, field
from typing import Self

from kafka.structs import OffsetAndMetadata

# Each takes at most 40 characters, and by default a broker stores 4,096.
MAX_SPANS = 100


@dataclass
class Progress:
    untried: int
    earlier: list[range]
    """Left dead by earlier runs, and not yet reached by this one."""
    still_dead: list[range] = field(default_factory=list)

    @classmethod
    def resume(cls, committed: OffsetAndMetadata | None, retained: range) -> Self:
        # An offset past the end belongs to an older topic of the same name.
        if committed is None or committed.offset > retained.stop:
            return cls(retained.start, [])
        spans = re.findall(r"([0-9]+)-([0-9]+)", committed.metadata or "")
        return cls(committed.offset, [range(int(first), int(last) + 1) for first, last in spans])

    def owed(self, end: int) -> list[range]:
        """The offsets to try, in order, up to `end`."""
        return [*self.earlier, range(self.untried, end)]

    def advance(self, offset: int, is_dead: bool = False) -> None:
        """Everything up to this offset has been tried."""
        self.untried = max(self.untried, offset + 1)
        self.earlier = from_offset(self.earlier, offset + 1)
        if is_dead:
            self.still_dead = _joined([*self.still_dead, range(offset, offset + 1)])

    def to_commit(self) -> OffsetAndMetadata:
        spans = _joined([*self.still_dead, *self.earlier])
        return OffsetAndMetadata(self.untried, " ".join(f"{s[0]}-{s[-1]}" for s in spans), -1)


def from_offset(spans: list[range], start: int) -> list[range]:
    return [range(max(span.start, start), span.stop) for span in spans if span.stop > start]


def _joined(spans: list[range]) -> list[range]:
    """Joins neighbours, and past the limit the closest too, which only repeats letters."""
    while len(spans) > 1:
        gap, at = min((spans[i + 1].start - spans[i].stop, i) for i in range(len(spans) - 1))
        if gap and len(spans) <= MAX_SPANS:
            break
        spans[at : at + 2] = [range(spans[at].start, spans[at + 1].stop)]
    return spans
