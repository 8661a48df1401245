"""A sample to label, stratified by score, and the CSV that carries it."""

import codecs
import csv
import math
import random
import re
from array import array
from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from misinfo_model.whole_file import whole_file
from misinfo_report.cells import as_cell, id_cell, text_cell
from misinfo_report.shortlist import Shortlist

_CUTS = (-5, -3, -1.5, -0.6, 0, 0.6, 1.5, 3)
"""Between the bands, in log-odds from the threshold."""
_BAND = re.compile(r"band ([0-9]{1,2}) of ([0-9]{1,2}) with ([0-9]{1,15}) posts")


class Band(NamedTuple):
    """Written into each row, so that weights stay right when only some rows get a label."""

    number: int
    of: int
    posts: int

    def __str__(self) -> str:
        return f"band {self.number} of {self.of} with {self.posts} posts"

    @classmethod
    def parse(cls, cell: str) -> Self | None:
        found = _BAND.fullmatch(cell.strip())
        return cls(*map(int, found.groups())) if found and int(found[3]) else None


class _Drawn(NamedTuple):
    position: int
    id: str
    text: str
    score: float | None


class AuditDraw:
    """Each band keeps a uniform sample of its posts as they pass."""

    def __init__(self, size: int, threshold: float) -> None:
        self._size = size
        odds = [math.exp(cut) * threshold for cut in _CUTS]
        # Skipped posts have the first band to themselves.
        self._cuts = [
            0.0,
            *(threshold if x == threshold else x / (x + 1 - threshold) for x in odds),
        ]
        self._first_flagged = _CUTS.index(0) + 2
        self._kept = [Shortlist[_Drawn](size) for _ in range(len(self._cuts) + 1)]
        self._posts = [0] * len(self._kept)
        self._id_hashes = array("q")
        self._random = random.Random(0).random

    def add(self, post_id: str, text: str, score: float | None) -> None:
        self._id_hashes.append(hash(post_id))
        if not text or text.isspace():
            return
        band = 0 if score is None else bisect_right(self._cuts, score)
        self._posts[band] += 1
        if self._kept[band].wants(rank := self._random()):
            drawn = _Drawn(len(self._id_hashes) - 1, post_id, as_cell(text), score)
            self._kept[band].add(rank, drawn)

    def write(self, path: Path) -> int:
        """Returns the number of rows. Whoever stops early has still labelled every band."""
        sizes = self._allocation()
        used = np.flatnonzero(sizes).tolist()
        rows = []
        for number, index in enumerate(used, 1):
            band = Band(number, len(used), self._posts[index])
            for place, drawn in enumerate(self._kept[index].best_first()[: sizes[index]]):
                rows.append(((place / sizes[index], self._random()), drawn, band, sizes[index]))
        hashes = np.frombuffer(self._id_hashes, np.int64)
        # The byte-order mark tells Excel that this is UTF-8.
        with whole_file(path, overwrite=False) as file:
            writer = csv.writer(codecs.getwriter("utf-8-sig")(file, "replace"))
            writer.writerow(["id", "label", "text", "score", "weight", "band", "occurrence"])
            for _, (position, post_id, text, score), band, size in sorted(rows):
                occurrence = 1 + np.count_nonzero(hashes[:position] == hashes[position])
                cells = id_cell(post_id), "", text_cell(text)
                writer.writerow([*cells, score, round(band.posts / size, 6), band, occurrence])
        return len(rows)

    def _allocation(self) -> list[int]:
        """Half to the flags and half to the rest; within each, by the root of a band's size."""
        posts = np.array(self._posts)
        due = np.sqrt(posts)
        for side in np.split(due, [self._first_flagged]):
            side /= side.sum() or 1
        sizes = np.minimum(posts, 2)
        for _ in range(min(self._size, posts.sum()) - sizes.sum()):
            sizes[np.where(sizes < posts, due / (sizes + 0.5), -1).argmax()] += 1
        return [int(size) for size in sizes]
