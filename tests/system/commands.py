"""Running the installed `misinfo-stream` command as a user would."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

STREAM = Path(sys.executable).with_name("misinfo-stream")


def stream(*arguments, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [STREAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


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
