"""One replay, from its file to its report."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

from rich.progress import Progress

from misinfo_model.judgement import Task
from misinfo_model.terminal import notes, progress_bars
from misinfo_model.whole_file import whole_file
from misinfo_report.labels import LabelBook
from misinfo_report.options import ReportOptions
from misinfo_report.publish import publish
from misinfo_report.survey import Subject, Survey
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.record import DeadLetter
from misinfo_stream.replay.live import LiveReplay, Target
from misinfo_stream.replay.models import one_task
from misinfo_stream.replay.recording import Contents, Recording
from misinfo_stream.replay.results import Result, holds, read_results, write_results
from misinfo_stream.replay.review import Review
from misinfo_stream.replay.saved import saved_path, score_and_save

Facts = dict[str, int | float | str]
Results = Iterator[Sequence[Result]]


@dataclass(frozen=True, kw_only=True)
class Replay:
    """There is a loader for each subject, and `engine` names what they load it on.

    With a `target`, a running worker does the scoring. `verdicts` gets the fields in `keep`.
    """

    recording: Recording
    subjects: Sequence[Subject]
    loaders: Sequence[Callable[[], Model]]
    engine: str
    rescore: bool
    target: Target | None
    book: LabelBook | None
    report: ReportOptions
    verdicts: Path | None
    keep: Sequence[str]

    def run(self) -> int:
        """Publishes the report, and returns the number of records that could not be read."""
        survey = Survey(self.subjects, self.book, self.report.audit_size)
        tasks = [subject.task for subject in self.subjects]
        with notes.status("Reading the records"):
            contents = self.recording.contents()
        with ExitStack() as stack:
            if self.target:
                scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="misinfo-"))
                results, facts = self._from_worker(self.target, contents, tasks, Path(scratch))
            else:
                results, facts = self._from_models(contents, tasks)
            file = self.verdicts
            out = stack.enter_context(whole_file(file, overwrite=True)) if file else None
            counts = Review(
                recording=self.recording,
                contents=contents,
                tasks=tasks,
                survey=survey,
                out=out,
                keep=self.keep,
            ).run(results, partial(notes.print, style="yellow"))
        accounts: Facts = {
            "records read": counts.total(),
            **{f"records {name}": counts[name] for name in ("scored", "skipped", "ignored")},
            "records unreadable": counts["dead"],
        }
        publish(survey, self.report, self.recording.name, "posts", accounts | facts)
        return counts["dead"]

    def _from_models(self, contents: Contents, tasks: Sequence[Task]) -> tuple[Results, Facts]:
        paths = [saved_path(contents, task, self.engine) for task in tasks]
        runs = 0
        for task, load, path in zip(tasks, self.loaders, paths, strict=True):
            if not self.rescore and holds(path, contents.posts):
                notes.print(f"Using the saved verdicts of {task.name} {task.model_id}.")
                continue
            with progress_bars() as bars:
                advance = _bar(bars, f"Scoring with {task.name} {task.model_id}", contents)
                score_and_save(self.recording, contents, load(), task, path, advance)
            runs += 1
        facts: Facts = (
            {"models with saved verdicts": len(tasks) - runs} if runs < len(tasks) else {}
        )
        return zip(*map(read_results, paths), strict=True), facts

    def _from_worker(
        self, target: Target, contents: Contents, tasks: Sequence[Task], scratch: Path
    ) -> tuple[Results, Facts]:
        span = timedelta(seconds=round(target.seconds_for(contents)))
        pace = f"over {span} (see --speed)" if span else "at once"
        notes.print(f"Publishing {contents.records:,} records to {target.topic} {pace}.")
        path = scratch / "results"
        with progress_bars() as bars:
            live = LiveReplay(target, tasks, _bar(bars, "Answered", contents))
            write_results(path, live.results(self.recording, contents))
        results = (
            [result if isinstance(result, DeadLetter) else one_task(result, task) for task in tasks]
            for result in read_results(path)
        )
        return results, live.figures.facts()


def _bar(bars: Progress, title: str, contents: Contents) -> Callable[[int], None]:
    return partial(bars.advance, bars.add_task(title, total=contents.records))
