"""Where a job keeps what it has computed, so that it can go on after a kill."""

import hashlib
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from misinfo_model.cache import cache_folder
from misinfo_model.errors import MisinfoError

_KEPT_SECONDS = 7 * 24 * 3600
"""How long the work of a job that was killed waits for it to be run again."""


def digest(*parts: object) -> str:
    """Names a piece of work by all that it depends on."""
    hashed = hashlib.sha256()
    for part in parts:
        content = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        hashed.update(hashlib.sha256(content).digest())
    return hashed.hexdigest()[:24]


def job_folder(job: str) -> Path:
    """A private folder for the job of this name. Those that have lain unused are deleted."""
    jobs = cache_folder("training")
    for other in jobs.iterdir():
        with suppress(OSError):  # a Timeout too: that job is running
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                with FileLock(other / "lock", timeout=0):
                    shutil.rmtree(other)
    folder = jobs / digest(job)
    # Activations say much about the texts that they came from.
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def workspace(job: str) -> Iterator[Path]:
    """The job's folder, for one process at a time. It is deleted once the job is done."""
    folder = job_folder(job)
    lock = FileLock(folder / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise MisinfoError(f"another process is at work on {job}: wait for it to end") from None
    try:
        yield folder
        shutil.rmtree(folder)
    finally:
        lock.release()
