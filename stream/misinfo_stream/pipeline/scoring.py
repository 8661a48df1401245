"""Calls to the model, and what it means when one fails: a poison post, or a broken engine."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from misinfo_model.errors import MisinfoError, whereabouts
from misinfo_model.judgement import Judgement
from misinfo_stream import metrics
from misinfo_stream.logs import first_line
from misinfo_stream.pipeline.batching import Batch
from misinfo_stream.pipeline.model import Model, Prepared
from misinfo_stream.pipeline.record import DeadLetter

log = logging.getLogger(__name__)

POISON = "poison"

# Digits take more tokens than words do.
CANARY = " ".join(str(number) for number in range(5000))


class Withdrawn(Exception):
    """The batch is no longer wanted, so the search for its poison has stopped."""


class Scorer:
    """`prepare`, `run` and `judge` run side by side. Only `judge` looks into failures."""

    def __init__(self) -> None:
        self.calls: dict[int, tuple[str, float]] = {}  # thread -> its stage, and when that began
        self._engine = threading.RLock()

    def prepare(self, model: Model, texts: Sequence[str]) -> Prepared | None:
        """None if it failed; `judge` then looks for the cause."""
        try:
            return self._prepare(model, texts) if texts else None
        except Exception as error:
            _report(error, len(texts))
            return None

    def run(self, model: Model, prepared: Prepared) -> Any:
        """The model's probabilities, or None if it failed."""
        try:
            return self._run(model, prepared)
        except Exception as error:
            _report(error, len(prepared.tokens))
            return None

    def judge(self, batch: Batch, probabilities: Any) -> Sequence[Judgement | DeadLetter]:
        """One result for each post. Raises `MisinfoError` if the engine itself is broken."""
        if probabilities is not None:
            try:
                with self.watched("decide"):
                    return batch.model.decide(batch.prepared, probabilities)
            except Exception as error:
                _report(error, len(batch.posts))
        with self._engine:  # or each step of the search would queue behind a new batch
            texts = list(dict.fromkeys(post.text for post in batch.posts))
            results = dict(zip(texts, self._apart(batch, texts), strict=True))
        return [results[post.text] for post in batch.posts]

    def _apart(self, batch: Batch, texts: Sequence[str]) -> list[Judgement | DeadLetter]:
        if batch.withdrawn.is_set():
            raise Withdrawn
        if len(texts) == 1:
            return [self._alone(batch.model, texts[0])]
        results: list[Judgement | DeadLetter] = []
        for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
            # Not in an except block, whose traceback would hold the failed call's memory.
            with suppress(Exception):
                results += self._score(batch.model, half)
                continue
            results += self._apart(batch, half)
        return results

    def _alone(self, model: Model, text: str) -> Judgement | DeadLetter:
        """A post is poison if it fails while, before and after, a text as long passes."""
        self._check_engine(model, len(text))
        try:
            return self._score(model, [text])[0]
        except Exception as error:
            letter = DeadLetter(POISON, f"the model fails on this post: {whereabouts(error)}")
        self._check_engine(model, len(text))
        return letter

    def _check_engine(self, model: Model, characters: int) -> None:
        try:
            # The cache or a first stage could answer for a broken engine, or be what is broken.
            for skip in (False, True):
                self._score(model, [CANARY[: max(1, characters)]], skip=skip)
        except Exception as error:
            # This error has seen no post, so its message is safe to show.
            raise MisinfoError(
                f"the engine fails even on a built-in text ({first_line(error)}); "
                "check the device and its memory, then start again"
            ) from None

    def _score(self, model: Model, texts: Sequence[str], *, skip: bool = True) -> list[Judgement]:
        prepared = self._prepare(model, texts, skip=skip)
        probabilities = self._run(model, prepared)
        with self.watched("decide"):
            return model.decide(prepared, probabilities)

    def _prepare(self, model: Model, texts: Sequence[str], *, skip: bool = True) -> Prepared:
        with self.watched("prepare"):
            return model.prepare(texts, skip=skip)

    def _run(self, model: Model, prepared: Prepared) -> Any:
        with self._engine, self.watched("engine"):
            return model.run(prepared)

    def seconds_in(self, stage: str) -> float:
        """How long that stage's call in progress has taken, or 0 if there is none."""
        starts = [began for name, began in self.calls.copy().values() if name == stage]
        return time.perf_counter() - min(starts) if starts else 0

    @contextmanager
    def watched(self, stage: str) -> Iterator[None]:
        thread, began = threading.get_ident(), time.perf_counter()
        self.calls[thread] = stage, began
        try:
            yield
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # of a Rust library, and no `Exception`
                raise RuntimeError("a library panicked") from None
            raise
        finally:
            del self.calls[thread]
            metrics.STAGE_SECONDS.labels(stage).observe(time.perf_counter() - began)


def _report(error: Exception, posts: int) -> None:
    metrics.FAILED_BATCHES.inc()
    log.warning(
        "a batch of %d failed with %s; scoring it in parts",
        posts,
        whereabouts(error),
        extra={"event": "batch_failed"},
    )
