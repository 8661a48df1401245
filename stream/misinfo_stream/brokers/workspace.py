"""A temporary folder and child processes that cannot outlive this process."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self


class Workspace:
    """Closing it, or this process dying in any way, kills its children and removes its folder.

    The children have a process group of their own, so Ctrl-C reaches only this process.
    """

    def __init__(self, name: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=f"misinfo-{name}-"))
        self._children: list[subprocess.Popen[bytes]] = []
        self._sweeper = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("sweeper.py"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def spawn(self, command: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
        """Start a child. The options are those of `subprocess.Popen`."""
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, process_group=self._sweeper.pid, **options
        )
        self._children.append(child)
        return child

    def close(self) -> None:
        if self._sweeper.returncode is None:
            self._sweeper.communicate()
        for child in self._children:
            child.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
