"""`misinfo-stream doctor`."""

from typing import TYPE_CHECKING

import typer
from rich.text import Text

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.options import Engine, Precision
from misinfo_model.records import Layout
from misinfo_model.terminal import results
from misinfo_stream.cli import scoring, topics
from misinfo_stream.cli.connection import with_connection
from misinfo_stream.cli.layout import with_layout

if TYPE_CHECKING:
    from misinfo_stream.kafka.connection import Connection
    from misinfo_stream.pipeline.model import Model

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}


@with_connection
@with_layout
def doctor(
    connection: "Connection",
    layout: Layout,
    models: scoring.Models = [],  # noqa: B006 (never changed)
    thresholds: scoring.Thresholds = None,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
    allow_example: scoring.AllowExample = False,
    topic: topics.Topic = "posts",
    flagged_topic: topics.FlaggedTopic = "posts.flagged",
    dead_topic: topics.DeadTopic = "posts.dead",
    scored_topic: topics.ScoredTopic = None,
    group: topics.Group = None,
) -> None:
    """Check what `run` would need with these options, and say how to fix what fails."""
    from misinfo_stream.doctor.examination import Examination
    from misinfo_stream.pipeline.routing import Topics

    def load() -> "Model":
        return scoring.model_loader(models, engine, precision, thresholds, allow_example)()

    examination = Examination(
        connection=connection,
        topic=topic,
        outputs=Topics(flagged_topic, dead_topic, scored_topic),
        group=group or topics.default_group(flagged_topic),
        layout=layout,
        load=load if models else None,
    )
    failed = False
    for finding in examination.findings():
        status = (f"{finding.status:6}", _COLOURS[finding.status])
        results.print(Text.assemble(status, (f"{finding.subject}: ", "bold"), finding.text))
        failed |= finding.status == "fail"
    if failed:
        raise typer.Exit(1)
