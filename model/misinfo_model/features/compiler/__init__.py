"""Lexicons and rule files in, a feature table out. Training needs this; serving does not."""

import hashlib
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from misinfo_model.cache import cache_folder
from misinfo_model.errors import InputError
from misinfo_model.features.compiler.assembly import compile_table
from misinfo_model.features.compiler.sources import PACKAGES
from misinfo_model.features.table import FeatureTable


@cache
def current_table() -> FeatureTable:
    """The table of the installed lexicons, compiled once and then read from the cache."""
    path = cache_folder("features") / f"{_sources_digest()}.safetensors"
    with suppress(InputError):  # not there yet, or damaged
        return FeatureTable.load(path)
    table = compile_table()
    # Processes that race here write equal files, and a reader sees a whole one or none.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        table.save(draft)
        draft.replace(path)
    return table


def _sources_digest() -> str:
    # Python's version stands for that of its Unicode data.
    digest = hashlib.sha256(repr([sys.version_info[:2], *map(version, PACKAGES)]).encode())
    folder = Path(__file__).parent.parent
    for pattern in ("*.py", "*/*.py", "lexicons/*.t*"):
        for path in sorted(folder.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
