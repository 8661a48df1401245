"""Failures that a user can act on. Each message is one line: the cause, then what to do."""

import traceback
from pathlib import Path


class MisinfoError(Exception):
    """The job could not be done."""

    exit_status = 1


class InputError(MisinfoError):
    """An option, a file or a model folder is not what the job needs."""

    exit_status = 2


def whereabouts(error: BaseException) -> str:
    """An error's type and place. Its message is left out, because it may quote a post."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place


def check_reachable(path: Path) -> None:
    """`Path.exists` calls a path missing when a folder above it cannot be entered."""
    try:
        path.stat()
    except PermissionError as error:
        raise InputError(f"cannot read {path} ({error.strerror}): give this user access") from error
    except OSError:
        pass  # it is missing, and the caller has the words for that
