"""Scored posts as they pass: numbers go into compact arrays, and only a few texts are kept."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import msgspec
import numpy as np

from misinfo_model.judgement import Reasons, Stage, Task
from misinfo_model.records import normalise_label
from misinfo_report.audit import AuditDraw
from misinfo_report.bootstrap import Mask
from misinfo_report.campaigns import Campaigns
from misinfo_report.figures import LabelNumbers
from misinfo_report.labels import Join, Label, LabelBook
from misinfo_report.shortlist import SHOWN, Shortlist, shortened
from misinfo_report.trials import Robustness, Swaps

SKIPPED = -1.0
"""Stands for the score of a skipped post, which is under every threshold."""
UNLABELLED = -1
_WAITING_CHARS = 500_000
_UNKNOWN_NAMES = 5


class Judged(Protocol):
    """A judgement or a verdict."""

    @property
    def flags(self) -> list[str]: ...
    @property
    def scores(self) -> dict[str, float]: ...
    @property
    def labels(self) -> dict[str, str]: ...
    @property
    def language(self) -> str: ...
    @property
    def stages(self) -> dict[str, Stage] | None: ...
    @property
    def reasons(self) -> dict[str, Reasons] | None: ...


@dataclass(frozen=True)
class Subject:
    """A model to report on."""

    task: Task
    has_seen: Callable[[Iterable[str]], Mask] | None = None
    name: str | None = None
    """What tells it from another model of the same task, such as its folder."""
    robustness: Robustness | None = None
    swaps: Sequence[Swaps] = ()


class Example(msgspec.Struct, frozen=True):
    id: str
    text: str
    label: str | None
    scores: list[float | None]
    """One for each model of the report. None where it skipped the post."""
    reasons: Reasons | None
    """Those of the model that flags it."""


class Column:
    """What one model made of each post."""

    def __init__(self, subject: Subject, first: Task) -> None:
        self.task, self.has_seen = subject.task, subject.has_seen
        self.robustness, self.swaps = subject.robustness, list(subject.swaps)
        self.settled = 0  # by a cascade's first stage
        self.own_name = subject.name or f"{self.task.name} {self.task.model_id}"
        self.shares_labels = (self.task.labels, self.task.positive) == (
            first.labels,
            first.positive,
        )
        self.numbers = LabelNumbers(self.task)
        self.scores, self.predicted = array("f"), array("h")
        self.flagged, self.seen = bytearray(), bytearray()
        self.top_flags, self.false_flags, self.misses, self.gained, self.lost = (
            Shortlist[Example](SHOWN) for _ in range(5)
        )


class Survey:
    """The labels are the first model's, and the audit sample follows its scores."""

    def __init__(
        self, subjects: Sequence[Subject], book: LabelBook | None = None, audit: int | None = None
    ) -> None:
        self.task = subjects[0].task
        self.columns = [Column(subject, self.task) for subject in subjects]
        self.book = book
        if book:
            book.check_against(self.task)
        self.join = Join(book) if book else None
        self.audit = AuditDraw(audit, self.task.threshold) if audit else None
        self.timestamps, self.lengths = array("q"), array("I")
        self.languages, self.language_names = array("H"), dict[str, int]()
        self.truth = array("h")
        self.weights = array("d")  # one for each labelled post, or none at all
        self.unknown_labels = Counter[str]()
        self.campaigns = Campaigns()
        self.mentions: dict[str, Mask] = {}  # by kind of identity term, where they were sought
        self._waiting: list[tuple[str, str]] = []
        self._waiting_chars = 0

    def add(
        self,
        id: str,
        text: str,
        verdicts: Sequence[Judged],
        timestamp: int | None = None,
        label: str | None = None,
    ) -> None:
        """`verdicts` has one for each subject. `timestamp` is in milliseconds since the epoch."""
        names = self.language_names
        self.languages.append(names.setdefault(verdicts[0].language, len(names)))
        self.timestamps.append(timestamp if timestamp and 0 < timestamp < 2**63 else -1)
        self.lengths.append(len(text))
        name = self._add_label(id, label)
        scores: list[float | None] = []
        for column, verdict in zip(self.columns, verdicts, strict=True):
            task = column.task.name
            scores.append(score := verdict.scores.get(task))
            column.scores.append(SKIPPED if score is None else score)
            column.predicted.append(column.numbers[verdict.labels.get(task)])
            column.flagged.append(task in verdict.flags)
            if verdict.stages:
                column.settled += verdict.stages.get(task) == "first"
        for shortlist, rank, flagger in self._shortlists(name):
            if shortlist.wants(rank):
                reasons = (verdicts[flagger].reasons or {}).get(self.columns[flagger].task.name)
                shortlist.add(rank, Example(id, shortened(text), name, scores, reasons))
        if self.audit:
            self.audit.add(id, text, scores[0])
        self._waiting.append((id, text))
        self._waiting_chars += len(id) + len(text) + 50
        if self._waiting_chars > _WAITING_CHARS:
            self.catch_up()

    def catch_up(self) -> None:
        """With the posts that wait: a look-up costs much the same for one text as for thousands."""
        if not self._waiting:
            return
        ids, texts = zip(*self._waiting, strict=True)
        times, flags = self.timestamps[-len(ids) :], self.columns[0].flagged[-len(ids) :]
        self.campaigns.add(ids, texts, np.asarray(times), np.frombuffer(flags, bool))
        for column in self.columns:
            if column.has_seen:
                column.seen += column.has_seen(texts).tobytes()
        self._waiting, self._waiting_chars = [], 0

    def _add_label(self, id: str, own: str | None) -> str | None:
        label = self.join.label_of(id) if self.join else own and Label(normalise_label(own))
        if label and label.name in self.task.labels:
            self.truth.append(self.columns[0].numbers[label.name])
            if label.weight is not None:
                self.weights.append(label.weight)
            return label.name
        if label and label.name:
            unknown, name = self.unknown_labels, label.name[:40]
            unknown[name if name in unknown or len(unknown) < _UNKNOWN_NAMES else "…"] += 1
        self.truth.append(UNLABELLED)
        return None

    def _shortlists(self, label: str | None) -> Iterable[tuple[Shortlist[Example], float, int]]:
        """Those that the newest post could enter, its rank in each, and whose reasons it shows."""
        first = self.columns[0]
        for place, column in enumerate(self.columns):
            score, flagged = column.scores[-1], column.flagged[-1]
            if flagged:
                yield column.top_flags, score, place
            if not column.shares_labels:
                continue
            if label is not None and flagged != (label in self.task.positive):
                # A skipped post is no confident error, so it ranks last among the misses.
                errors = column.false_flags if flagged else column.misses
                yield errors, score if flagged else -abs(score), place
            if flagged != first.flagged[-1]:
                change = abs(score - first.scores[-1])
                yield (column.gained, change, place) if flagged else (column.lost, change, 0)
