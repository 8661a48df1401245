"""The options that make `replay` publish to a running worker.

Neither --brokers nor a topic is read from the environment: a worker's variables name the live
stream, and an old archive must never be published to that by accident.
"""

import inspect
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from misinfo_model.errors import InputError
from misinfo_model.option_groups import with_options
from misinfo_stream.cli.connection import connection_from

if TYPE_CHECKING:
    from misinfo_stream.replay.live import Target


def _option(help: str, metavar: str, **more: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="To a running worker", **more)


def _target(
    *,
    brokers: Annotated[str | None, _option("Publish to this cluster.", "HOST:PORT")] = None,
    topic: Annotated[str | None, _option("The topic that the worker reads.", "NAME")] = None,
    scored_topic: Annotated[
        str | None, _option("The worker's --scored-topic.", "NAME", show_default="TOPIC.scored")
    ] = None,
    dead_topic: Annotated[
        str | None, _option("The worker's --dead-topic.", "NAME", show_default="TOPIC.dead")
    ] = None,
    speed: Annotated[
        str | None, _option("A multiple of the recorded pace, or max.", "X", show_default="1")
    ] = None,
    timeout: Annotated[
        float, _option("Give up after so long without an answer.", "SECONDS", min=1)
    ] = 60,
    **security: Any,
) -> "Target | None":
    if brokers is None:
        if topic or scored_topic or dead_topic or speed:
            raise InputError("topics and --speed are for a replay to a worker; add --brokers")
        return None
    if not topic:
        raise InputError("--brokers publishes the archive, so name a --topic that is meant for it")

    from misinfo_stream.replay.live import Target

    return Target(
        connection=connection_from(brokers, **security),
        topic=topic,
        scored_topic=scored_topic or f"{topic}.scored",
        dead_topic=dead_topic or f"{topic}.dead",
        speed=_speed(speed or "1"),
        timeout=timeout,
    )


def _speed(given: str) -> float:
    try:
        if (speed := math.inf if given == "max" else float(given)) >= 0.001:
            return speed
    except ValueError:
        pass
    raise InputError(f"--speed {given!r} is not understood; give a multiple such as 10, or max")


_own = list(inspect.signature(_target).parameters.values())[:-1]
_security = list(inspect.signature(connection_from).parameters.values())[1:]
_target.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [each.replace(kind=each.KEYWORD_ONLY) for each in (*_own, *_security)]
)
with_target = with_options("target", _target)
