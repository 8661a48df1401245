"""Publishing the posts, and counting what the worker makes of them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import cycle

import msgspec
from kafka import KafkaConsumer, KafkaProducer

from misinfo_model.errors import MisinfoError
from misinfo_model.judgement import Reasons
from misinfo_stream.demo.material import Post
from misinfo_stream.pipeline.routing import Topics

TOPIC = "posts"
OUTPUTS = Topics("posts.flagged", "posts.dead", "posts.scored")
TASK = "misinformation"

_STALL_SECONDS = 60
# The embedded broker drops the oldest records once a partition holds a few MB.
_MAX_BYTES_AWAITED = 1 << 20
_MIN_POSTS_AWAITED = 128


class _Verdict(msgspec.Struct):
    id: str
    flagged: bool
    scores: dict[str, float]
    labels: dict[str, str]
    reasons: dict[str, Reasons] = {}


@dataclass
class Round:
    """What has happened so far in one spell of publishing. Times are in seconds."""

    seconds: float
    started: float = field(default_factory=time.monotonic)
    elapsed: float = 0
    published: int = 0
    latencies: list[float] = field(default_factory=list)
    """From publishing a post to reading its verdict."""
    flags: list[tuple[float, Reasons, Post]] = field(default_factory=list)
    """As read from the flagged topic, with their scores and reasons."""
    agreed: int = 0
    skipped: int = 0

    @property
    def judged(self) -> int:
        return len(self.latencies)

    @property
    def rate(self) -> float:
        return self.judged / self.elapsed if self.elapsed else 0


class Traffic:
    """Each round yields its state many times a second, and ends when every post has its verdict."""

    def __init__(
        self,
        producer: KafkaProducer,
        consumer: KafkaConsumer,
        posts: list[Post],
        check_worker: Callable[[], None],
    ) -> None:
        self._producer, self._consumer, self._posts = producer, consumer, posts
        self._check_worker = check_worker
        self._sent: list[tuple[Post, float]] = []

    def steady(self, seconds: float) -> Iterator[Round]:
        """Each post once, evenly spaced."""
        count = len(self._posts)
        return self._round(seconds, lambda now: min(count, 1 + int(count * now.elapsed / seconds)))

    def flood(self, seconds: float) -> Iterator[Round]:
        """The posts over and over, with about a second's work always waiting."""
        fit = _MAX_BYTES_AWAITED // max(200 + len(post.text.encode()) for post in self._posts)

        def due(now: Round) -> int:
            waiting = min(fit, max(_MIN_POSTS_AWAITED, int(now.rate)))
            return now.judged + waiting if now.elapsed < seconds else 0

        return self._round(seconds, due)

    def _round(self, seconds: float, due: Callable[[Round], int]) -> Iterator[Round]:
        now, posts = Round(seconds), cycle(self._posts)
        flags_owed, heard_at = 0, 0.0
        while True:
            while now.published < due(now):
                self._publish(next(posts))
                now.published += 1
            for partition, records in self._consumer.poll(10, max_records=5000).items():
                heard_at = now.elapsed
                for record in records:
                    verdict = msgspec.json.decode(record.value, type=_Verdict)
                    post, sent_at = self._sent[int(verdict.id)]
                    if partition.topic == OUTPUTS.flagged:
                        now.flags.append((verdict.scores[TASK], verdict.reasons[TASK], post))
                    else:
                        now.latencies.append(time.monotonic() - sent_at)
                        now.agreed += verdict.labels.get(TASK) == post.label
                        now.skipped += not verdict.scores
                        flags_owed += verdict.flagged
            now.elapsed = time.monotonic() - now.started
            yield now
            answered = now.judged >= max(now.published, due(now)) and len(now.flags) >= flags_owed
            if answered and now.elapsed >= seconds:
                return
            self._check_worker()
            if now.elapsed - heard_at > _STALL_SECONDS:
                raise MisinfoError(
                    f"The worker gave no verdict for {_STALL_SECONDS} s. Try a smaller --backbone."
                )

    def _publish(self, post: Post) -> None:
        name = str(len(self._sent))
        self._sent.append((post, time.monotonic()))
        value = msgspec.json.encode({"id": name, "text": post.text})
        self._producer.send(TOPIC, value, name.encode())
