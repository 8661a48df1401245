"""Writing a file that appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from misinfo_model.errors import InputError


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuses what `whole_file` would, so that a command can fail before its work."""
    with _writing(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file; give the name of a file to write")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists already; choose another name, or pass --overwrite")
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def whole_file(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """Only its owner may read it, since it may hold posts."""
    check_destination(path, overwrite)
    with _writing(path):
        descriptor, name = tempfile.mkstemp(".partial", ".misinfo-", path.parent)
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                yield stream
                stream.flush()
                os.fsync(descriptor)
            check_destination(path, overwrite)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write {path} ({error.strerror}); check its folder and the room on its disk"
        ) from None
