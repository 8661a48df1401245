"""`misinfo-stream broker`."""

import signal
import time
from contextlib import suppress
from typing import Annotated

import typer

from misinfo_model.terminal import notes, results


def broker(
    apache: Annotated[
        bool,
        typer.Option(
            "--apache", help="Run real Apache Kafka, from KAFKA_HOME or downloaded with Maven."
        ),
    ] = False,
) -> None:
    """Start a throwaway broker on loopback. Its address is the first line printed."""
    from misinfo_stream.brokers.apache import ApacheKafka
    from misinfo_stream.brokers.embedded import EmbeddedBroker

    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    kind = "Apache Kafka" if apache else "The embedded broker"
    with suppress(KeyboardInterrupt), ApacheKafka() if apache else EmbeddedBroker() as server:
        results.print(server.address)
        notes.print(f"{kind} is serving. Ctrl-C stops it and discards its records.", style="dim")
        while True:
            time.sleep(1)
            if isinstance(server, ApacheKafka) and not server.nodes[0].running:
                raise server.nodes[0].failure("has stopped")
