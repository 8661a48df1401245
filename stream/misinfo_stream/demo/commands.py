"""The real commands, each printed as it starts."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from misinfo_model.errors import MisinfoError
from misinfo_model.terminal import notes, results
from misinfo_stream.brokers.workspace import Workspace

# Any other variable of ours may describe the user's real cluster, and is kept from the commands.
_INHERITED = ("MISINFO_CACHE", "MISINFO_ENGINE", "MISINFO_PRECISION")
_STOP_SECONDS = 30


def start(
    workspace: Workspace, program: str, *arguments: str | Path, **options: Any
) -> subprocess.Popen[bytes]:
    # The environment that holds this command need not be on the PATH.
    folders = [sysconfig.get_path("scripts"), str(Path(sys.argv[0]).parent)]
    path = shutil.which(program, path=os.pathsep.join(folders)) or shutil.which(program)
    if path is None:
        raise MisinfoError(f"The command {program} was not found. Install misinfo again.")
    results.print(_as_typed([program, *map(str, arguments)]), style="cyan")
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or not name.startswith("MISINFO_")
    }
    return workspace.spawn([path, *arguments], env=environment, **options)


def _as_typed(command: list[str]) -> str:
    """On a terminal it breaks between options, so that it still runs when pasted."""
    lines: list[str] = []
    for part in re.split(r" (?=--)", "$ " + shlex.join(command)):
        if lines and (not results.is_terminal or len(lines[-1]) + len(part) + 3 < results.width):
            lines[-1] += f" {part}"
        else:
            lines.append(f"    {part}" if lines else part)
    return " \\\n".join(lines)


class Service:
    """A `misinfo-stream` command that keeps running. Its output goes to a file."""

    def __init__(self, workspace: Workspace, name: str, *arguments: str | Path) -> None:
        self._name = name
        self._log = workspace.folder / f"{name}.log"
        with self._log.open("wb") as log:
            self._process = start(
                workspace, "misinfo-stream", name, *arguments, stdout=log, stderr=log
            )

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise self._failure()

    def first_line(self) -> str:
        while not (lines := self._lines()):
            self.check_alive()
            time.sleep(0.05)
        return lines[0]

    def wait_for(self, event: str) -> list[str]:
        """What a worker has logged, up to that event."""
        with notes.status("Loading the model"):
            while event not in [entry.get("event") for entry in self._entries()]:
                self.check_alive()
                time.sleep(0.05)
        return [entry["message"] for entry in self._entries()]

    def stop(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        if self._process.returncode != 0:
            raise self._failure()

    def _lines(self) -> list[str]:
        return self._log.read_text(errors="replace").split("\n")[:-1]

    def _entries(self) -> list[dict[str, Any]]:
        return [msgspec.json.decode(line) for line in self._lines() if line.startswith("{")]

    def _failure(self) -> MisinfoError:
        last = "".join(self._lines()[-1:])
        return MisinfoError(
            f"`misinfo-stream {self._name}` ended with status {self._process.returncode}. "
            f"Its last line: {last}"
        )
