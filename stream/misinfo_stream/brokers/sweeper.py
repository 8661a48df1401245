"""A script that waits for its parent to end, then kills its process group and removes a folder."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path


def sweep(folder: Path) -> None:
    for name in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.SIG_IGN)
    # The pipe closes however the parent ends, SIGKILL included.
    sys.stdin.buffer.read()
    group = os.getpgrp()
    # A group's leader cannot leave it, so a child does, and outlives the signal.
    if os.fork():
        return
    os.setpgid(0, 0)
    try:
        os.killpg(group, signal.SIGKILL)
    finally:
        # A dying process may still finish creating a file.
        for _ in range(50):
            shutil.rmtree(folder, ignore_errors=True)
            if not folder.exists():
                break
            time.sleep(0.1)


if __name__ == "__main__":
    sweep(Path(sys.argv[1]))
