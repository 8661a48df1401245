"""A recording through the worker's own stages. The results are kept, so a model runs only once."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import msgspec

from misinfo_model.cache import cache_folder
from misinfo_model.errors import InputError, MisinfoError
from misinfo_model.judgement import Judgement, Task
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.record import Outcome
from misinfo_stream.pipeline.verdicts import stand_in_id
from misinfo_stream.replay.models import scoring_thresholds
from misinfo_stream.replay.recording import Contents, Recording
from misinfo_stream.replay.results import Result, write_results


def saved_path(contents: Contents, task: Task, engine: str) -> Path:
    """Named for all that can move a score. Labels and ids cannot."""
    causes = (version("misinfo"), task.model_id, engine, scoring_thresholds(task), contents.digest)
    name = hashlib.sha256(msgspec.json.encode(causes)).hexdigest()
    try:
        return cache_folder("verdicts") / f"{name}.zst"
    except OSError as error:
        raise InputError(
            f"cannot save verdicts in {os.fsdecode(error.filename)} ({error.strerror}); "
            "set MISINFO_CACHE to a folder that you may write"
        ) from None


def score_and_save(
    recording: Recording,
    contents: Contents,
    model: Model,
    task: Task,
    path: Path,
    advance: Callable[[int], None],
) -> None:
    if [loaded.model_id for loaded in model.tasks] != [task.model_id]:
        raise MisinfoError(f"the model {task.name!r} was replaced while it loaded; try again")

    with closing(judge(recording.records(), model, recording.layout)) as batches:

        def outcomes() -> Iterator[Outcome]:
            for batch in batches:
                yield from batch
                advance(len(batch))

        checked = recording.checked(outcomes(), contents)
        write_results(path, (result for outcome in checked for result in _results(outcome)))


def _results(outcome: Outcome) -> Iterator[Result]:
    """One for each post. The model may have failed on some of a page's."""
    verdicts = iter(outcome.verdicts)
    verdict, unjudged = next(verdicts, None), Outcome(outcome.record, outcome.posts, [])
    for post in outcome.posts:
        if verdict and (
            not outcome.letter or verdict.id == (post.id or stand_in_id(post, unjudged))
        ):
            yield msgspec.convert(verdict, Judgement, from_attributes=True)
            verdict = next(verdicts, None)
        else:
            assert outcome.letter
            yield outcome.letter
