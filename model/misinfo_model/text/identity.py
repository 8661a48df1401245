"""When two texts count as the same one."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def text_hashes(texts: Iterable[str]) -> NDArray[np.int64]:
    """Equal for texts that differ only in case and white space."""
    keys = (" ".join(text.casefold().split()).encode(errors="replace") for text in texts)
    digests = b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<i8")
