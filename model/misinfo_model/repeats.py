"""What a network gave the texts that it has lately read, so that a repeat is not run again."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np

from misinfo_model.prepared import Floats, Keys, Mask

CAPACITY = 50_000
"""Texts, at about 300 bytes each."""


def keys_of(texts: Sequence[str], wanted: Mask) -> Keys:
    """None where a text is not wanted. Nobody can craft a text that takes another's score."""
    keys = np.full(len(texts), None, object)
    keys[wanted] = [
        hashlib.blake2s(texts[place].encode(errors="surrogatepass"), digest_size=16).digest()
        for place in np.flatnonzero(wanted).tolist()
    ]
    return keys


class Repeats:
    """Only `run` changes it or takes a result from it, so it needs no lock."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._rows: OrderedDict[bytes, bytes] = OrderedDict()  # the least lately used first

    def expected(self, keys: Keys, wanted: Mask) -> Mask:
        """Which texts `run` will probably have the result of. Any thread may ask."""
        places = np.flatnonzero(wanted & keys.astype(bool))
        firsts: dict[bytes, int] = {}
        expected = np.zeros(len(keys), bool)
        expected[places] = [
            key in self._rows or firsts.setdefault(key, place) != place
            for place, key in zip(places.tolist(), keys[places].tolist(), strict=True)
        ]
        return expected

    def run(self, keys: Keys, wanted: Mask, compute: Callable[[Mask], Floats]) -> Floats:
        """[texts, outputs]. `compute` is asked for the rows that are new, and those with no key."""
        rows, new = self._rows, wanted.copy()
        firsts: dict[bytes, int] = {}
        known: dict[int, bytes] = {}
        copies: dict[int, int] = {}
        for place, key in zip(np.flatnonzero(wanted).tolist(), keys[wanted].tolist(), strict=True):
            if key in rows:
                rows.move_to_end(key)
                known[place] = rows[key]
            elif key is not None and firsts.setdefault(key, place) != place:
                copies[place] = firsts[key]
        new[[*known, *copies]] = False
        results = compute(new)
        results[list(copies)] = results[list(copies.values())]
        stored = np.frombuffer(b"".join(known.values()), np.float32)
        results[list(known)] = stored.reshape(len(known), results.shape[1])
        # A device's passing fault must not become a text's score for good.
        is_sound = np.isfinite(results.sum(1)).tolist()
        rows.update((key, results[n].tobytes()) for key, n in firsts.items() if is_sound[n])
        while len(rows) > self._capacity:
            rows.popitem(last=False)
        return results
