"""When two texts count as the same one."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def _words(text: str) -> str:
    words = text.casefold().split()
    # A platform shortens a link anew for each copy. A post of links alone has nothing else.
    return " ".join([w for w in words if not w.startswith(("http://", "https://"))] or words)


def text_hashes(texts: Iterable[str]) -> NDArray[np.int64]:
    """Equal for texts that differ only in case, white space and links."""
    keys = (_words(text).encode(errors="replace") for text in texts)
    digests = b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<i8")
