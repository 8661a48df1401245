"""The largest groups of near-copies, with one post of each to show."""

from collections.abc import Sequence

import msgspec
import numpy as np

from misinfo_model.text.identity import text_hashes
from misinfo_model.text.reading import readable
from misinfo_report.bootstrap import Ints, Mask
from misinfo_report.likeness import GROUPS, NO_GROUP, SIZE, Groups
from misinfo_report.shortlist import SHOWN, shortened
from misinfo_report.timeline import YEAR_2200

_SMALLEST = 3


class Campaign(msgspec.Struct, frozen=True):
    """Near-copies, whoever posted them and why. The id, text and fingerprint are one post's."""

    id: str
    text: str
    fingerprint: str
    posts: int
    flags: int
    """The first model's."""
    first: int | None
    last: int | None
    """In milliseconds since the epoch."""


class Copies(msgspec.Struct, frozen=True):
    posts: int
    """Those that are near-copies of an earlier one."""
    campaigns: list[Campaign]


class Campaigns:
    def __init__(self, capacity: int = GROUPS) -> None:
        self._groups = Groups(capacity)
        self._copies = 0
        self._shown: dict[int, tuple[str, str, str]] = {}

    def add(self, ids: Sequence[str], texts: Sequence[str], times: Ints, flags: Mask) -> None:
        folded, _ = readable(texts)
        groups, is_first = self._groups.add(folded, np.where(times < YEAR_2200, times, 0), flags)
        self._copies += int(np.count_nonzero((groups != NO_GROUP) & ~is_first))
        members: dict[int, int] = {}
        for n, (group, starts) in enumerate(zip(groups.tolist(), is_first.tolist(), strict=True)):
            if starts:
                self._shown.pop(group, None)
            if starts or (group != NO_GROUP and group not in members):
                members[group] = n
        # A group that is not among the largest now can only get there with another post.
        sizes = self._groups.figures[:, SIZE]
        large = [group for group in self._shown | members if sizes[group] >= _SMALLEST]
        self._shown = {
            group: self._shown.get(group) or _quoted(ids[members[group]], texts[members[group]])
            for group in sorted(large, key=lambda group: -sizes[group])[:SHOWN]
        }

    def largest(self) -> Copies:
        campaigns = []
        for group, quoted in self._shown.items():
            posts, flags, first, last = self._groups.figures[group].tolist()
            campaigns.append(Campaign(*quoted, posts, flags, first or None, last or None))
        return Copies(self._copies, campaigns)


def _quoted(id: str, text: str) -> tuple[str, str, str]:
    return id, shortened(text), text_hashes([text]).astype(">i8").tobytes().hex()
