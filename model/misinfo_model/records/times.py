"""When a post was made, from the ways in which platforms and exports write that."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

# 1990 to 2100. No number in this range is also in it in another unit.
_EARLIEST, _LATEST = 631_152_000, 4_102_444_800


def epoch_seconds(value: object) -> float | None:
    """From seconds, ms, µs or ns since 1970, ISO 8601 (UTC unless it says), or Twitter's form."""
    if not isinstance(value, str | int | float):
        return None
    for read in (_from_number, datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = read(str(value).strip())
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            if _EARLIEST <= seconds < _LATEST:
                return seconds
    return None


def _from_number(text: str) -> datetime:
    number = float(text)
    for unit in (1, 1e3, 1e6, 1e9):
        if _EARLIEST <= number / unit < _LATEST:
            return datetime.fromtimestamp(number / unit, UTC)
    raise ValueError("not a time in any unit")
