"""What one worker is told."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from misinfo_model.records import Layout
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.pipeline.routing import Topics

Start = Literal["earliest", "latest"] | datetime


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `misinfo-stream run`. Timeouts are in seconds."""

    connection: Connection
    topic: str
    outputs: Topics
    group: str
    start: Start
    layout: Layout
    metrics_host: str
    metrics_port: int
    max_dead_share: float
    session_timeout: float
    stall_timeout: float
    shutdown_timeout: float

    def __post_init__(self) -> None:
        self.outputs.check_apart_from(self.topic)
