"""Running the installed `misinfo-stream` command as a user would."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.system.workers import REPOSITORY

STREAM = Path(sys.executable).with_name("misinfo-stream")


def stream(*arguments, **variables):
    return _run([STREAM, *arguments], variables)


def on_stand_in(folder, *arguments, **variables):
    """The same command line with the stand-in for its model, which spares it loading torch."""
    (folder / "behaviour.json").write_text("{}")
    command = [sys.executable, "-m", "tests.system.stand_in", *arguments, "--model", folder]
    return _run(command, {"PYTHONPATH": REPOSITORY, **variables})


def _run(command, variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)


def topic_options(topic):
    outputs = [f"--{output}-topic={topic}.{output}" for output in ("flagged", "scored", "dead")]
    return [f"--topic={topic}", *outputs]


def assert_nothing_left(temporary):
    """No folder of ours in this TMPDIR, and no process that was given it."""

    def left():
        processes = psutil.process_iter(["environ", "cmdline"])
        return [
            *temporary.glob("misinfo-*"),
            *(
                p.info["cmdline"]
                for p in processes
                if (p.info["environ"] or {}).get("TMPDIR") == str(temporary)
            ),
        ]

    deadline = time.monotonic() + 10
    while left() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert left() == []
