"""`misinfo-stream redrive`."""

from typing import TYPE_CHECKING

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.options import Engine, Precision
from misinfo_model.records import Layout
from misinfo_model.terminal import SOME_UNREADABLE, notes, results
from misinfo_stream.cli import scoring, topics
from misinfo_stream.cli.connection import with_connection
from misinfo_stream.cli.layout import with_layout

if TYPE_CHECKING:
    from misinfo_stream.kafka.connection import Connection


@with_connection
@with_layout
@scoring.with_shortcuts
def redrive(
    connection: "Connection",
    layout: Layout,
    models: scoring.Models,
    shortcuts: scoring.Shortcuts,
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
    """Score the dead letters again, under their original ids and sources."""
    load = scoring.model_loader(models, engine, precision, thresholds, allow_example, shortcuts)

    from misinfo_stream.kafka.redrive import Redrive
    from misinfo_stream.pipeline.routing import Topics

    tally = Redrive(
        connection=connection,
        topic=topic,
        outputs=Topics(flagged_topic, dead_topic, scored_topic),
        group=f"{group or topics.default_group(flagged_topic)}.redrive",
        layout=layout,
    ).run(load, notes.print)
    counts = tally.outcomes
    if tally.deleted:
        lost = f"Retention removed {tally.deleted:,} offsets of {dead_topic} before this run."
        notes.print(lost, style="yellow")
    results.print(
        f"Letters tried: {counts.total():,}. Scored {counts['scored']:,} "
        f"({tally.flagged:,} flagged), skipped {counts['skipped']:,}, "
        f"ignored {counts['ignored']:,}, still dead {counts['dead']:,}."
    )
    if counts["dead"]:
        notes.print(f"Those still dead stay in {dead_topic}, and the next run tries them again.")
        raise typer.Exit(SOME_UNREADABLE)
