"""`misinfo-stream run`."""

import signal
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.errors import InputError
from misinfo_model.options import Engine, Precision
from misinfo_model.records import Layout
from misinfo_stream.cli import scoring, topics
from misinfo_stream.cli.connection import with_connection
from misinfo_stream.cli.layout import with_layout
from misinfo_stream.cli.scoring import option

if TYPE_CHECKING:
    from misinfo_stream.kafka.connection import Connection
    from misinfo_stream.worker.settings import Start

StartOption = Annotated[
    str,
    option("start", "Topics", "Where a new group starts: earliest, latest or a time.", "WHERE"),
]
MetricsHost = Annotated[
    str, option("metrics-host", "Worker", "Serves /metrics, /healthz and /readyz.", "HOST")
]
MetricsPort = Annotated[
    int, option("metrics-port", "Worker", "0 takes any free port.", "PORT", min=0, max=65535)
]
MaxDeadShare = Annotated[
    float,
    option(
        "max-dead-share",
        "Worker",
        "Pause a partition when more of its latest records are unreadable; 1 never pauses.",
        "SHARE",
        min=0,
        max=1,
    ),
]

AuditShare = Annotated[
    float,
    option(
        "audit-share",
        "Models",
        "Share of a cascade's settled posts that the model scores too, for the metrics.",
        "SHARE",
        min=0,
        max=1,
    ),
]
ShadowModels = Annotated[
    list[Path] | None,
    option("shadow", "Shadow", "A candidate's folder; it flags nothing. Repeatable.", "DIR"),
]
ShadowShare = Annotated[
    float, option("shadow-share", "Shadow", "Share of posts that it gets.", "SHARE", min=0, max=1)
]
ShadowWait = Annotated[
    float,
    option(
        "shadow-wait", "Shadow", "Longest that a verdict waits for it.", "SECONDS", min=0, max=5
    ),
]


def _seconds(name: str, help: str, most: float = 86_400) -> object:
    return option(name, "Worker", help, "SECONDS", min=1, max=most)


SessionTimeout = Annotated[
    float, _seconds("session-timeout", "Silence after which the group gives us up.", most=3600)
]
StallTimeout = Annotated[
    float, _seconds("stall-timeout", "Exit if one batch, or one fetch, takes longer.")
]
ShutdownTimeout = Annotated[
    float, _seconds("shutdown-timeout", "Time to finish and commit after SIGTERM.")
]


@with_connection
@with_layout
@scoring.with_shortcuts
def run(
    connection: "Connection",
    models: scoring.Models,
    layout: Layout,
    shortcuts: scoring.Shortcuts,
    thresholds: scoring.Thresholds = None,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
    allow_example: scoring.AllowExample = False,
    audit_share: AuditShare = 0.01,
    shadow: ShadowModels = None,
    shadow_share: ShadowShare = 0.1,
    shadow_wait: ShadowWait = 0.25,
    topic: topics.Topic = "posts",
    flagged_topic: topics.FlaggedTopic = "posts.flagged",
    dead_topic: topics.DeadTopic = "posts.dead",
    scored_topic: topics.ScoredTopic = None,
    group: topics.Group = None,
    start: StartOption = "earliest",
    metrics_host: MetricsHost = "127.0.0.1",
    metrics_port: MetricsPort = 9464,
    max_dead_share: MaxDeadShare = 0.95,
    session_timeout: SessionTimeout = 10,
    stall_timeout: StallTimeout = 60,
    shutdown_timeout: ShutdownTimeout = 25,
) -> None:
    """Score the posts of a Kafka topic, and publish the flagged ones. SIGHUP reloads the models."""
    # Until the worker takes these over, there is nothing to reload and nothing to finish.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    load = scoring.model_loader(models, engine, precision, thresholds, allow_example, shortcuts)

    from misinfo_stream.pipeline.routing import Topics
    from misinfo_stream.worker.process import run_worker
    from misinfo_stream.worker.settings import Settings
    from misinfo_stream.worker.shadow import Shadow

    settings = Settings(
        connection=connection,
        topic=topic,
        outputs=Topics(flagged_topic, dead_topic, scored_topic),
        group=group or topics.default_group(flagged_topic),
        start=_start(start),
        layout=layout,
        metrics_host=metrics_host,
        metrics_port=metrics_port,
        max_dead_share=max_dead_share,
        session_timeout=session_timeout,
        stall_timeout=stall_timeout,
        shutdown_timeout=shutdown_timeout,
    )
    candidate = None
    if shadow:
        load_shadow = scoring.Loader(
            shadow, engine, precision, shortcuts=replace(shortcuts, reasons=False)
        )
        candidate = Shadow(load_shadow, shadow_share, shadow_wait, stall_timeout)
    run_worker(settings, replace(load, audit_share=audit_share), candidate)


def _start(given: str) -> "Start":
    if given in ("earliest", "latest"):
        return cast("Start", given)
    try:
        return datetime.fromisoformat(given).astimezone()
    except ValueError, OverflowError:
        raise InputError(
            f"--start {given} is not understood; give earliest, latest or a time such as "
            "2027-01-02T09:00Z"
        ) from None
