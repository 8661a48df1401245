"""Options that several commands share, and that together make one object."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def with_options(name: str, build: Callable[..., object]) -> Callable[[Command], Command]:
    """Gives a command the options of `build`, in place of the parameter that takes its result."""
    shared = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def grouped(**options: Any) -> None:
            built = build(**{each: options.pop(each) for each in shared})
            command(**options | {name: built})

        parameters = [
            each.replace(kind=each.KEYWORD_ONLY)
            for own in inspect.signature(command).parameters.values()
            for each in (shared.values() if own.name == name else [own])
        ]
        grouped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        grouped.__annotations__ = {each.name: each.annotation for each in parameters}
        return grouped

    return decorate
