"""Texts as sequences of fixed vectors: a backbone's token states, or word vectors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from rich.progress import Progress

from misinfo_model.errors import InputError
from misinfo_model.network.backbone import Backbone
from misinfo_model.prepared import Floats
from misinfo_model.terminal import notes
from misinfo_model.text.reading import MAX_CHARACTERS, Reading
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import WINDOW, Ints, Windows
from misinfo_train import frozen
from misinfo_train.comparison.grams import WORD_OR_MARK
from misinfo_train.comparison.vectors import read_vectors
from misinfo_train.recipes.adapter_model import tokenizer_definition

_LONGEST = 512  # tokens, which is all that BERT reads


def _forms(word: str) -> list[str]:
    """What a word is looked up as, in order. GloVe has no possessives."""
    straight = word.replace("’", "'")
    cuts = (word, straight, straight.partition("'")[0] or word)
    return [form for cut in cuts for form in (cut, cut.lower())]


@dataclass(frozen=True)
class Sequences:
    table: NDArray[Any]  # [vectors, width]
    texts: Windows
    """Its ids are rows of the table. Each text has at least one."""

    @classmethod
    def of_backbone(cls, texts: Sequence[str], backbone: Backbone, progress: Progress) -> Self:
        tokenizer, every = Tokenizer(tokenizer_definition(backbone)), np.ones(len(texts), bool)
        windows, _ = Reading.of(texts).windows(tokenizer, _LONGEST // WINDOW, every)
        depth = backbone.shape().num_hidden_layers
        states = frozen.token_states(backbone, depth, windows, progress)
        return cls(states, Windows(np.arange(len(states)), windows.sizes))

    @classmethod
    def of_vectors(cls, texts: Sequence[str], file: Path) -> Self:
        split = [re.findall(WORD_OR_MARK, text[:MAX_CHARACTERS])[:_LONGEST] for text in texts]
        forms = {word: _forms(word) for word in set(chain(*split))}
        vectors = read_vectors(file, set(chain(*forms.values())))
        if not vectors:
            raise InputError(
                f"{file} has a vector for none of the texts' words: give --vectors a file of "
                "their language"
            )
        row = {word: number for number, word in enumerate(vectors, 1)}  # 0 is for unknown words
        found = {word: next(filter(None, map(row.get, own)), 0) for word, own in forms.items()}
        rows = [[found[word] for word in text] or [0] for text in split]
        ids = np.concatenate(rows)
        notes.print(f"{file} has vectors for {np.mean(ids > 0):.0%} of the words read")
        table = np.pad(np.stack(list(vectors.values())), ((1, 0), (0, 0)))
        return cls(table, Windows(ids, np.array([len(text) for text in rows])))

    def padded(self, rows: Ints) -> tuple[Floats, NDArray[np.bool_]]:
        """[rows, tokens, width] with zeros after each text, and [rows, tokens] that are its own."""
        texts = self.texts[rows]
        filled = np.arange(texts.sizes.max()) < texts.sizes[:, None]
        vectors = np.zeros((*filled.shape, self.table.shape[1]), np.float32)
        vectors[filled] = self.table[texts.ids]
        return vectors, filled
