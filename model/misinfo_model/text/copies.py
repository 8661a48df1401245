"""When one labelled text is a copy of another, as an article is under a new title."""

from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from misinfo_model.text.identity import text_hashes
from misinfo_model.text.windows import Ints

_SHORTEST_BODY = 200  # characters
_SLICE = 1024  # texts, since hashing copies them several times


def copy_keys(texts: Iterable[str]) -> Ints:
    """[texts, 3]: copies share a key. A short post is all of its lines."""
    slices = map(_keys, batched(texts, _SLICE))  # noqa: B911
    return np.concatenate([np.empty((0, 3), np.int64), *slices])


def _keys(texts: Sequence[str]) -> Ints:
    keys = np.repeat(text_hashes(texts)[:, None], 3, 1)
    # Some corpora have the article in the title's column, so the title can come last.
    for column, (cut, side) in enumerate([(str.partition, 2), (str.rpartition, 0)], 1):
        bodies = {
            row: parts[side]
            for row, parts in enumerate(cut(text, "\n\n") for text in texts)
            if len(parts[side]) >= max(len(parts[2 - side]), _SHORTEST_BODY)
        }
        keys[list(bodies), column] = text_hashes(bodies.values())
    return keys


def have_copies(texts: Iterable[str], keys: Ints) -> NDArray[np.bool_]:
    """[texts]: whether each is a copy of one that gave these keys."""
    return np.asarray(np.isin(copy_keys(texts), keys).any(1))
