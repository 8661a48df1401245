"""Where everyday talk lies among a backbone's embeddings."""

import numpy as np
from cachetools import LRUCache, cached
from rich.progress import Progress

from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.prepared import Floats
from misinfo_train.evasion.dilution import built_in_embeddings
from misinfo_train.evasion.filler import sentences


@cached(LRUCache(4), key=lambda backbone, design, progress: (backbone, design))
def everyday_centre(backbone: Backbone, design: Design, progress: Progress) -> Floats:
    """[width]"""
    return np.asarray(
        built_in_embeddings(sentences("training"), backbone, design, progress).mean(0)
    )
