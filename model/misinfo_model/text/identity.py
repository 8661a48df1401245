"""When two texts count as the same one."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from misinfo_model.text.folding import fold


def _words(folded: str) -> str:
    words = folded.casefold().split()
    # Each copy has its own shortened links and addressees. A post of those alone has nothing else.
    own = [word for word in words if not word.startswith(("http://", "https://", "@"))]
    return " ".join(own[own[:1] == ["rt"] :] or words)


def text_hashes(texts: Iterable[str]) -> NDArray[np.int64]:
    """Equal for texts that, folded, differ only in case, spacing, links, mentions and "RT"."""
    keys = (_words(text).encode() for text in fold(list(texts)))
    digests = b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<i8")
