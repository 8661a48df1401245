"""Where derived files live. Anything here can be deleted, and is then made again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("MISINFO_CACHE") or user_cache_path("misinfo")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
