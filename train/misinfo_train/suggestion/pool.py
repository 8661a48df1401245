"""A bounded sample of a file's posts, with one post of each set of copies."""

import math
import zlib
from collections.abc import Container, Iterable
from typing import NamedTuple

from misinfo_model.records import Post
from misinfo_model.text.identity import text_hashes
from misinfo_report.cells import as_cell

_BATCH = 256


class Drawn(NamedTuple):
    rank: int
    post: Post
    is_known: bool


def draw(posts: Iterable[Post], size: int, known: Container[int], seed: int) -> list[Drawn]:
    """Up to `size` posts. `known` holds the hashes of those that are labelled.

    A post's rank follows from its text, so each round draws the same posts and finds their
    embeddings cached. Known ones stay among them for that reason, until they are half.
    """
    kept: dict[int, Drawn] = {}
    batch: list[tuple[int, Post]] = []
    bar, salt = math.inf, zlib.crc32(str(seed).encode())
    for post in posts:
        if (rank := zlib.crc32(post.text.encode(), salt)) < bar:
            batch.append((rank, post))
            if len(batch) == _BATCH:
                bar = _admit(batch, kept, size, known)
                batch = []
    _admit(batch, kept, size, known)
    ranked = sorted(kept.values(), key=lambda drawn: drawn.rank)
    if 2 * sum(drawn.is_known for drawn in ranked[:size]) > min(size, len(ranked)):
        return [drawn for drawn in ranked if not drawn.is_known]
    return ranked[:size]


def _admit(
    batch: list[tuple[int, Post]], kept: dict[int, Drawn], size: int, known: Container[int]
) -> float:
    """Keeps the lowest ranks up to `size` unknown posts, and gives the rank to beat from now on."""
    cells = [as_cell(post.text) for _, post in batch]
    # A model knows a long post by all its text, and a sheet by the start.
    hashes = text_hashes(cells).tolist(), text_hashes(post.text for _, post in batch).tolist()
    for (rank, post), cell, key, whole in zip(batch, cells, *hashes, strict=True):
        if key not in kept or rank < kept[key].rank:
            kept[key] = Drawn(rank, Post(post.id, cell), key in known or whole in known)
    unknown = sorted(drawn.rank for drawn in kept.values() if not drawn.is_known)
    if len(unknown) < size:
        return math.inf
    for key in [key for key, drawn in kept.items() if drawn.rank > unknown[size - 1]]:
        del kept[key]
    return unknown[size - 1]
