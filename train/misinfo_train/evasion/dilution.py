"""How filler moves an embedding, so that a head can be fitted to pay that little heed."""

import json
from random import Random

import numpy as np
from cachetools import LRUCache, cached
from rich.progress import Progress

from misinfo_model.cache import cache_folder
from misinfo_model.example import EXAMPLE_FILE
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.prepared import Floats
from misinfo_model.text.reading import Reading
from misinfo_model.text.tokens import Tokenizer
from misinfo_train import frozen
from misinfo_train.evasion.filler import padded
from misinfo_train.recipes.adapter_model import tokenizer_definition

DILUTION_WEIGHT = 1.0
"""As a ridge's noise, for each labelled row."""
_POSTS = 32


@cached(LRUCache(4), key=lambda backbone, design, progress: (backbone, design))
def dilutions(backbone: Backbone, design: Design, progress: Progress) -> Floats:
    """[any, width]: a padded post's embedding less its own.

    The example's posts serve as well as a task's own, so a backbone encodes them only once.
    """
    rows = map(json.loads, EXAMPLE_FILE.read_text("utf-8").splitlines())
    random = Random(0)
    posts = random.sample([row["text"] for row in rows if row["split"] == "train"], _POSTS)
    texts = [
        *posts,
        *(padded(post, random, (20, 60)[n % 2], "training") for n, post in enumerate(posts)),
        *(padded(post, random, 1, "foreign_training") for post in posts),
    ]
    found = built_in_embeddings(texts, backbone, design, progress)
    return np.asarray(found[_POSTS:] - np.tile(found[:_POSTS], (2, 1)))


def built_in_embeddings(
    texts: list[str], backbone: Backbone, design: Design, progress: Progress
) -> Floats:
    """Kept in the cache for good, so not for users' texts."""
    tokenizer = Tokenizer(tokenizer_definition(backbone, design.prompted))
    windows, _ = Reading.of(texts).windows(tokenizer, design.windows, np.ones(len(texts), bool))
    return frozen.embeddings(backbone, design, windows, 0, progress, cache_folder("dilutions"))[0]
