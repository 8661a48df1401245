"""Lending a share of the posts to shadow models, on terms that never hold up the live ones."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue

import numpy as np

from misinfo_model.judgement import Judgement
from misinfo_model.records import Post
from misinfo_stream import metrics
from misinfo_stream.pipeline.record import DeadLetter, ShadowScores

# By whether the live model flags a post, and whether the shadow would.
COMPARISONS = {
    (False, False): "neither",
    (True, True): "both",
    (True, False): "live_only",
    (False, True): "shadow_only",
}

Answer = Future[list[Judgement]]
"""One judgement for each text, or none at all if the shadow failed."""


@dataclass(frozen=True)
class Trial:
    """Some posts of one batch."""

    places: list[int]  # in the batch
    texts: list[str]
    deadline: float  # no verdict waits past this
    answer: Answer = field(default_factory=Answer)

    def meet(self, live: Sequence[Judgement | DeadLetter]) -> dict[int, ShadowScores]:
        """The scores that come in time, by place. Late ones still reach the metrics."""
        in_time, _ = wait([self.answer], max(0, self.deadline - time.monotonic()))
        same_posts = [live[place] for place in self.places]
        self.answer.add_done_callback(partial(_compare, same_posts, bool(in_time)))
        pairs = zip(self.places, self.answer.result() if in_time else [], strict=False)
        return {place: ShadowScores(each.scores, each.models) for place, each in pairs}


class Trials:
    """The pipeline offers, and never waits to. Whoever sets `taker` answers all that it gets."""

    def __init__(self, share: float, patience: float) -> None:
        self.taker: SimpleQueue[Trial] | None = None
        self._share, self._patience = share, patience
        self._random = np.random.default_rng()
        self._unanswered: deque[Trial] = deque()
        self._offered_to: SimpleQueue[Trial] | None = None
        for result in ("scored", "late", "shed", "failed"):
            metrics.SHADOW_POSTS.labels(result)

    def offer(self, posts: Sequence[Post], *, crowded: bool) -> Trial | None:
        """`crowded` says that the live models have more waiting than they take in one batch."""
        places = np.flatnonzero(self._random.random(len(posts)) < self._share).tolist()
        if not places:
            return None
        taker = self.taker
        if taker is not self._offered_to:
            self._offered_to, self._unanswered = taker, deque()
        if taker is None or crowded or self._is_behind():
            metrics.SHADOW_POSTS.labels("shed" if taker else "failed").inc(len(places))
            return None
        texts = [posts[place].text for place in places]
        self._unanswered.append(trial := Trial(places, texts, time.monotonic() + self._patience))
        taker.put(trial)
        return trial

    def _is_behind(self) -> bool:
        while self._unanswered and self._unanswered[0].answer.done():
            self._unanswered.popleft()
        return bool(self._unanswered) and self._unanswered[0].deadline < time.monotonic()


def _compare(live: list[Judgement | DeadLetter], in_time: bool, answer: Answer) -> None:
    """A model that skips a post does not flag it, and neither does a task with no live model."""
    shadows = answer.result()
    result = "failed" if not shadows else "scored" if in_time else "late"
    metrics.SHADOW_POSTS.labels(result).inc(len(live))
    for ours, theirs in zip(live, shadows, strict=False):
        if isinstance(ours, DeadLetter):
            continue
        for task in theirs.models:
            if task in ours.scores or task in theirs.scores:
                who = COMPARISONS[task in ours.flags, task in theirs.flags]
                metrics.SHADOW_COMPARISONS.labels(task, who).inc()
            if task in ours.scores and task in theirs.scores:
                gap = abs(ours.scores[task] - theirs.scores[task])
                metrics.SHADOW_GAP.labels(task).observe(gap)
