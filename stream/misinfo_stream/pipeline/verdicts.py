"""Judgements to verdicts: the stream adds only an id and a source."""

from collections.abc import Mapping, Sequence
from typing import Any

from misinfo_model.judgement import Judgement
from misinfo_model.records import Post
from misinfo_model.records.limits import MAX_ID_CHARS
from misinfo_stream.pipeline.batching import Batch
from misinfo_stream.pipeline.record import DeadLetter, Outcome, ShadowScores, Source, Verdict


def add_verdicts(
    batch: Batch, results: Sequence[Judgement | DeadLetter], shadows: Mapping[int, ShadowScores]
) -> None:
    """`shadows` is keyed by a post's place in the batch."""
    for place, (post, outcome, result) in enumerate(
        zip(batch.posts, batch.owners, results, strict=True)
    ):
        if isinstance(result, DeadLetter):
            outcome.letter = result
        else:
            name, source = post.id or stand_in_id(post, outcome), outcome.record.source
            outcome.verdicts.append(verdict_of(result, name, source, post.kept, shadows.get(place)))


def verdict_of(
    judgement: Judgement,
    name: str,
    source: Source,
    kept: dict[str, Any] | None,
    shadow: ShadowScores | None = None,
) -> Verdict:
    return Verdict(
        name,
        judgement.flagged,
        judgement.flags,
        judgement.scores,
        judgement.labels,
        judgement.models,
        judgement.language,
        judgement.truncated,
        source,
        judgement.skipped,
        kept,
        judgement.fingerprint,
        judgement.stages,
        judgement.reasons,
        shadow,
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
