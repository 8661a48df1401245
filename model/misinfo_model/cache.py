"""Where derived files live. Anything here can be deleted, and is then made again."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from misinfo_model.errors import MisinfoError


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("MISINFO_CACHE") or user_cache_path("misinfo")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MisinfoError(
            f"cannot write to the cache {folder} ({error.strerror}): "
            "set MISINFO_CACHE to a folder that you can write to"
        ) from error
    return folder
