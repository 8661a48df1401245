"""`misinfo-stream archive`."""

import re
import signal
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from misinfo_model.errors import InputError
from misinfo_model.terminal import notes, progress_bars, results
from misinfo_stream.cli import topics
from misinfo_stream.cli.connection import with_connection

if TYPE_CHECKING:
    from misinfo_stream.kafka.connection import Connection

_AGO = re.compile(r"([0-9]{1,9})([mhd])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def _range(name: str, help: str, metavar: str, **more: Any) -> Any:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Range", **more)


@with_connection
def archive(
    connection: "Connection",
    file: Annotated[Path, typer.Argument(help="The archive to write, such as week.archive.zst.")],
    topic: topics.Topic = "posts",
    since: Annotated[
        str | None, _range("--since", "Such as 2027-01-02T09:00Z, or 7d, 12h or 30m ago.", "TIME")
    ] = None,
    until: Annotated[
        str | None, _range("--until", "The first moment to leave out.", "TIME")
    ] = None,
    partitions: Annotated[
        list[int] | None, _range("--partition", "Only this one; repeatable.", "N", min=0)
    ] = None,
    from_offset: Annotated[
        int | None, _range("--from-offset", "The first offset of each partition.", "N", min=0)
    ] = None,
    to_offset: Annotated[
        int | None, _range("--to-offset", "The first offset to leave out.", "N", min=0)
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Save a range of a topic, byte for byte, for `replay`. It joins no consumer group."""
    from misinfo_stream.archive.selection import Selection

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    selection = Selection(
        topic=topic,
        partitions=partitions or (),
        since=_moment("since", since),
        until=_moment("until", until),
        from_offset=from_offset,
        to_offset=to_offset,
    )
    with progress_bars() as bars:
        bar = bars.add_task("Reading", total=None, visible=False)
        count = selection.save(
            connection,
            file,
            overwrite,
            warn=lambda warning: notes.print(warning, style="yellow"),
            advance=lambda read, total: bars.update(bar, advance=read, total=total, visible=True),
        )
    results.print(f"Saved {count:,} records of {topic} in {file}.")


def _moment(name: str, given: str | None) -> datetime | None:
    if given is None:
        return None
    try:
        if ago := _AGO.fullmatch(given):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        return datetime.fromisoformat(given).astimezone()
    except ValueError, OverflowError:
        raise InputError(
            f"--{name} {given!r} is not understood; give a time such as 2027-01-02T09:00Z, or an "
            "age such as 7d, 12h or 30m"
        ) from None
