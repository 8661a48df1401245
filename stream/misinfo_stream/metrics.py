"""Every metric, declared once. docs/metrics.md lists them, and a test holds it to this file."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry(auto_describe=True)
ProcessCollector(registry=REGISTRY)

# From a GPU's millisecond to a CPU's seconds.
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class BulkHistogram(Collector):
    """Takes a batch's values at once; `Histogram.observe` would cost microseconds a post."""

    def __init__(
        self, name: str, documentation: str, buckets: Sequence[float], *labels: str
    ) -> None:
        self._name, self._documentation, self._labelnames = name, documentation, labels
        self._bounds = np.array([*buckets, np.inf])
        self._counts: dict[tuple[str, ...], NDArray[np.intp]] = {}
        self._sums: dict[tuple[str, ...], float] = {}
        if not labels:
            self.observe(np.empty(0))
        REGISTRY.register(self)

    def observe(self, values: NDArray[np.float64], *labels: str) -> None:
        """With no values, it starts the series at 0."""
        counts = np.bincount(np.searchsorted(self._bounds, values), minlength=len(self._bounds))
        self._counts[labels] = self._counts.get(labels, 0) + counts
        self._sums[labels] = self._sums.get(labels, 0) + float(values.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._documentation, labels=self._labelnames)
        for labels, counts in self._counts.items():
            buckets = zip(map(floatToGoString, self._bounds), counts.cumsum().tolist(), strict=True)
            family.add_metric(labels, list(buckets), self._sums[labels])
        yield family


def _counter(name: str, documentation: str, *labels: str) -> Counter:
    return Counter(name, documentation, labels, registry=REGISTRY)


def _gauge(name: str, documentation: str, *labels: str) -> Gauge:
    return Gauge(name, documentation, labels, registry=REGISTRY)


def _histogram(name: str, documentation: str, buckets: Sequence[float], *labels: str) -> Histogram:
    return Histogram(name, documentation, labels, buckets=buckets, registry=REGISTRY)


RECORDS = _counter(
    "misinfo_records_total",
    "Records whose outputs are confirmed: scored, skipped, ignored or dead.",
    "outcome",
)
VERDICTS = _counter("misinfo_verdicts_total", "Confirmed verdicts, skipped ones too.")
SKIPPED = _counter(
    "misinfo_skipped_verdicts_total", "Verdicts with no score: empty or language.", "reason"
)
TRUNCATED = _counter("misinfo_truncated_verdicts_total", "Verdicts on a text not read to its end.")
SCORES = BulkHistogram(
    "misinfo_score", "The scores of confirmed verdicts.", [n / 10 for n in range(1, 11)], "task"
)
FLAGS = _counter("misinfo_flags_total", "Posts that a task flagged.", "task")
DEAD_LETTERS = _counter("misinfo_dead_letters_total", "Dead letters, by their kind.", "kind")
DELETED_OFFSETS = _counter(
    "misinfo_deleted_offsets_total", "Offsets that the broker deleted before they were read."
)

VERDICT_LATENCY = BulkHistogram(
    "misinfo_verdict_latency_seconds",
    "From a record's timestamp to its confirmed verdict.",
    (*_SECONDS, 60, 300, 1800, 7200, 86400),
)
STAGE_SECONDS = _histogram(
    "misinfo_stage_seconds",
    "One call of a stage: decode, prepare, engine, decide, write or commit.",
    _SECONDS,
    "stage",
)
BATCH_POSTS = _histogram("misinfo_batch_posts", "Posts in a batch.", [2**n for n in range(13)])
BATCH_TOKENS = _histogram(
    "misinfo_batch_tokens", "Tokens in a batch.", [2**n for n in range(4, 17)]
)
FAILED_BATCHES = _counter(
    "misinfo_failed_batches_total", "Batches on which the model failed, and that were split."
)
REFUSED_WRITES = _counter(
    "misinfo_refused_writes_total", "Writes that failed and were tried again.", "topic"
)

LAG = _gauge("misinfo_lag_records", "Offsets of a partition that are not yet judged.", "partition")
OLDEST = _gauge(
    "misinfo_oldest_unjudged_age_seconds",
    "Since the timestamp of the oldest record that is next to be judged in its partition.",
)
PAUSED = _gauge(
    "misinfo_partition_paused", "1 while a partition is paused for unreadable records.", "partition"
)
ASSIGNMENTS = _counter("misinfo_assignments_total", "Times that this worker joined its group.")
READY = _gauge("misinfo_ready", "1 while /readyz answers 200.")

REPEATS = _counter("misinfo_repeated_posts_total", "Posts whose text the cache already held.")
CASCADE_POSTS = _counter(
    "misinfo_cascade_posts_total",
    "Posts of a task with a cascade, by the stage that decided: first or model.",
    "task",
    "stage",
)
CASCADE_AUDITS = _counter(
    "misinfo_cascade_audits_total",
    "Settled posts that the model scored too: it agreed, or the first stage lost or added a flag.",
    "task",
    "result",
)

SHADOW_UP = _gauge("misinfo_shadow_up", "1 while the shadow models are loaded and taking posts.")
SHADOW_MODEL = _gauge("misinfo_shadow_info", "The shadow model of each task.", "task", "model")
SHADOW_POSTS = _counter(
    "misinfo_shadow_posts_total",
    "Posts drawn for the shadow models: scored, late, shed or failed.",
    "result",
)
SHADOW_COMPARISONS = _counter(
    "misinfo_shadow_comparisons_total",
    "Posts that a shadow model judged, by who flags them: both, neither, live_only or shadow_only.",
    "task",
    "result",
)
SHADOW_GAP = _histogram(
    "misinfo_shadow_score_gap",
    "How far a shadow model's score is from the live one's.",
    (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1),
    "task",
)

MODEL = _gauge("misinfo_model_info", "The model that serves each task.", "task", "model")
ENGINE = _gauge("misinfo_engine_info", "The engine in use.", "engine", "device", "precision")
THRESHOLD = _gauge("misinfo_threshold", "The score at which a task flags.", "task")
GPU_MEMORY = _gauge("misinfo_gpu_memory_bytes", "In use on the GPU, by any process.", "device")
RELOADS = _counter("misinfo_reloads_total", "Reloads of the models: ok or failed.", "result")
RELOAD_FAILED = _gauge("misinfo_reload_failed", "1 if the latest reload failed.")
