"""Records to posts. A record that cannot be read gets its dead letter here."""

from misinfo_model.records import Layout, UnreadableRecord
from misinfo_stream.pipeline.record import DeadLetter, Outcome, Record


def decode(record: Record, layout: Layout) -> Outcome:
    if line := record.unreadable:
        return Outcome(record, [], [], DeadLetter(line.kind.value, line.reason))
    if record.value is None:
        return Outcome(record, [], [])
    try:
        return Outcome(record, layout.decode(record.value), [])
    except UnreadableRecord as error:
        return Outcome(record, [], [], DeadLetter(error.kind.value, error.reason))
