"""Texts to token ids, without those that frame each window."""

import json
from collections.abc import Sequence
from itertools import chain

import fastokens
import numpy as np
import tokenizers
from numpy.typing import NDArray


class Tokenizer:
    """A backbone's `tokenizer.json`. A literal `</s>` in a post stays ordinary text."""

    def __init__(self, definition: str) -> None:
        settings = json.loads(definition) | {"truncation": None, "padding": None}
        self._general = tokenizers.Tokenizer.from_str(json.dumps(settings))
        self._general.encode_special_tokens = True
        framed = self._general.encode("a")
        text = np.flatnonzero(np.equal(framed.special_tokens_mask, 0))
        self.start: list[int] = framed.ids[: text[0]]
        self.end: list[int] = framed.ids[text[-1] + 1 :]
        self._controls = [token["id"] for token in settings["added_tokens"] if token["special"]]
        # A unigram vocabulary lists its control tokens as pieces, and would match them in text.
        self._unknown: int | None = settings["model"].get("unk_id")
        self._fast = None
        if "merges" in settings["model"]:  # fastokens is 20 times faster, but reads only BPE
            self._fast = fastokens.Tokenizer.from_json_str(
                json.dumps(settings | {"post_processor": None})
            )

    def encode(self, texts: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Every text's ids end to end, and how many each text has."""
        if self._fast is not None:
            flat, offsets = self._fast.encode_batch_flat(list(texts), split_special_tokens=True)
            ids = np.frombuffer(flat, np.uint32).astype(np.int64)
            return ids, np.diff(np.frombuffer(offsets, np.uint64)).astype(np.int64)
        encoded = self._general.encode_batch_fast(list(texts), add_special_tokens=False)
        each = [encoding.ids for encoding in encoded]
        ids = np.fromiter(chain.from_iterable(each), np.int64)
        if self._unknown is not None:
            ids[np.isin(ids, self._controls)] = self._unknown
        return ids, np.fromiter(map(len, each), np.int64)
