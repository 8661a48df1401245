"""Which offsets may be committed: those before the first record whose outputs are unconfirmed."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


class Ledger:
    """One partition under one assignment. Offsets may have gaps, and be confirmed in any order."""

    def __init__(self, start: int) -> None:
        self.fetched = start  # where the next fetch begins
        self._open: dict[int, int] = {}  # offset -> timestamp, in order

    def open(self, timestamps: Mapping[int, int], fetched: int) -> None:
        """Records that were fetched, in order. Any other offset before `fetched` holds none."""
        self._open.update(timestamps)
        self.fetched = fetched

    def confirm(self, offsets: Iterable[int]) -> None:
        for offset in offsets:
            del self._open[offset]

    @property
    def settled(self) -> bool:
        return not self._open

    @property
    def position(self) -> int:
        """The offset to commit."""
        return next(iter(self._open), self.fetched)

    @property
    def timestamp(self) -> int:
        """Of the first unconfirmed record, in milliseconds; -1 if there is none, or it has none."""
        return next(iter(self._open.values()), -1)


@dataclass
class Assignment:
    """The partitions held between two rebalances. Nothing carries over to the next."""

    partitions: list[int]
    ledgers: dict[int, Ledger] = field(default_factory=dict)  # once their starts are known
    committed: dict[int, int] = field(default_factory=dict)
    topic_id: str = ""  # known before the first fetch, and a part of each commit
    paused: set[int] = field(default_factory=set)
    withdrawn: threading.Event = field(default_factory=threading.Event)

    def uncommitted(self) -> dict[int, int]:
        positions = {partition: ledger.position for partition, ledger in self.ledgers.items()}
        return {p: offset for p, offset in positions.items() if self.committed.get(p) != offset}
