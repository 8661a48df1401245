"""What both command lines share: their streams, progress bars and way of failing."""

import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from threading import Event, Thread
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from misinfo_model.errors import MisinfoError

SOME_UNREADABLE = 3
"""Exit status of a job that finished, but could not read some of its records."""
_LOG_EVERY = 60  # seconds

# Labels, paths and posts are users' text, so nothing printed is read as markup or emoji codes.
results = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
notes = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


class _Bars(Progress):
    """rich shows a log nothing until the job ends, which may be hours."""

    def start(self) -> None:
        super().start()
        self._stopped, self._logger = Event(), Thread(target=self._log, daemon=True)
        self._logger.start()

    def stop(self) -> None:
        self._stopped.set()
        self._logger.join()
        super().stop()

    def _log(self) -> None:
        while not self.console.is_interactive and not self._stopped.wait(_LOG_EVERY):
            if running := [task for task in self.tasks if not task.finished]:
                self.console.print(self.make_tasks_table(running))


def progress_bars() -> Progress:
    return _Bars(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=notes,
    )


def note_unused(file: Path, left_out: Mapping[str, int], unreadable: Iterable[object] = ()) -> None:
    """No row of a user's file is dropped without a count, or its line."""
    for reason, count in left_out.items():
        notes.print(f"{file}: {count:,} left out ({reason})", style="yellow")
    for line in unreadable:
        notes.print(f"{file}, {line}", style="yellow")


def _print_version(wanted: bool) -> None:
    if wanted:
        results.print(f"misinfo {version('misinfo')}")
        raise typer.Exit


def command_line(summary: str) -> typer.Typer:
    # Typer's own tracebacks can show local variables, which hold post text.
    app = typer.Typer(help=summary, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def options(
        _: Annotated[
            bool,
            typer.Option(
                "--version", callback=_print_version, is_eager=True, help="Print the version."
            ),
        ] = False,
    ) -> None: ...

    return app


def run_command_line(app: typer.Typer) -> None:
    try:
        app()
    except MisinfoError as error:
        notes.print(f"error: {error}", style="red")
        sys.exit(error.exit_status)
