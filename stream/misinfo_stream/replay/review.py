"""The posts again, each beside its judgements and its label, into the report's survey."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import msgspec

from misinfo_model.judgement import Judgement, Task
from misinfo_model.records import Post
from misinfo_model.records.post import as_text
from misinfo_report.survey import Survey
from misinfo_stream.pipeline.files import complaint
from misinfo_stream.pipeline.record import DeadLetter, Outcome, Verdict
from misinfo_stream.pipeline.verdicts import stand_in_id, verdict_of
from misinfo_stream.replay.models import at_threshold
from misinfo_stream.replay.recording import Contents, Recording
from misinfo_stream.replay.results import Result


@dataclass(frozen=True, kw_only=True)
class Review:
    """`out` gets every verdict as JSON Lines, with the fields in `keep`."""

    recording: Recording
    contents: Contents
    tasks: Sequence[Task]
    survey: Survey
    out: IO[bytes] | None
    keep: Collection[str]

    def run(self, results: Iterator[Sequence[Result]], warn: Callable[[str], None]) -> Counter[str]:
        """`results` has one for each task, post by post. Counts the records by outcome."""
        counts: Counter[str] = Counter()
        encoder = msgspec.json.Encoder()
        for outcome in self.recording.checked(self.recording.decoded(), self.contents):
            verdicts = [
                v for post in outcome.posts for v in self._add(outcome, post, next(results))
            ]
            if self.out:
                self.out.write(encoder.encode_lines(verdicts))
            outcome.verdicts = verdicts
            counts[outcome.name] += 1
            if outcome.letter:
                warn(complaint(outcome))
        return counts

    def _add(self, outcome: Outcome, post: Post, results: Sequence[Result]) -> list[Verdict]:
        name = post.id or stand_in_id(post, outcome)
        verdicts = []
        for result, task in zip(results, self.tasks, strict=True):
            if isinstance(result, DeadLetter):
                outcome.letter = result
                return []
            verdicts.append(self._verdict(name, at_threshold(result, task), outcome, post))
        label = self.recording.label(post)
        time = self.recording.time(outcome.record, post)
        milliseconds = None if time is None else round(time * 1000)
        self.survey.add(name, post.text, verdicts, milliseconds, as_text(label) or None)
        return verdicts

    def _verdict(self, name: str, judgement: Judgement, outcome: Outcome, post: Post) -> Verdict:
        kept = {path: post.kept[path] for path in self.keep} if self.keep and post.kept else None
        return verdict_of(judgement, name, outcome.record.source, kept)
