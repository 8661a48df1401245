"""Judgements to verdicts: the stream adds only an id and a source."""

from collections.abc import Sequence

from misinfo_model.judgement import Judgement
from misinfo_model.records import Post
from misinfo_model.records.limits import MAX_ID_CHARS
from misinfo_stream.pipeline.batching import Batch
from misinfo_stream.pipeline.record import DeadLetter, Outcome, Verdict


def add_verdicts(batch: Batch, results: Sequence[Judgement | DeadLetter]) -> None:
    for post, outcome, result in zip(batch.posts, batch.owners, results, strict=True):
        if isinstance(result, DeadLetter):
            outcome.letter = result
            continue
        outcome.verdicts.append(
            Verdict(
                post.id or stand_in_id(post, outcome),
                result.flagged,
                result.flags,
                result.scores,
                result.labels,
                result.models,
                result.language,
                result.truncated,
                outcome.record.source,
                result.skipped,
                post.kept,
            )
        )


def stand_in_id(post: Post, outcome: Outcome) -> str:
    """The record's key, else its position; and the post's number, if the record holds several."""
    key, source = outcome.record.key, outcome.record.source
    name = key.decode(errors="backslashreplace") if key and len(key) <= MAX_ID_CHARS else source
    if len(outcome.posts) == 1:
        return str(name)
    # Only a poison post has no verdict, so the search for this one starts almost on it.
    number = len(outcome.verdicts)
    while outcome.posts[number] is not post:
        number += 1
    return f"{name}#{number + 1}"
