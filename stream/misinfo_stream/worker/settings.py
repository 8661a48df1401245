"""What one worker is told."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from misinfo_model.errors import InputError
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
        names = [self.topic, *self.outputs.names]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"topic {name} is named for two purposes; give each its own topic")
