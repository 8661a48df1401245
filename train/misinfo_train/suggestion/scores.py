"""A model's scores of the pool, without a second pass through the encoder where that can be."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress

from misinfo_model.classifier import Classifier
from misinfo_model.decision import scores_of
from misinfo_model.folder.model import Model
from misinfo_model.prepared import Floats
from misinfo_model.text.reading import Reading
from misinfo_train.frozen import hardware
from misinfo_train.scoring import score_texts
from misinfo_train.suggestion.encoding import openings


@torch.no_grad()
def pool_scores(
    model: Model, texts: Sequence[str], embeddings: Floats, progress: Progress
) -> NDArray[np.float64]:
    """`embeddings` are those of `Encoding.of_model`, and none of the texts is one that it skips."""
    manifest, texts = model.manifest, openings(texts)
    if manifest.design.adapter_layers or manifest.design.wording_buckets:
        classifier = Classifier([model], hardware(), cascade=False, reasons=False)
        judgements = score_texts(classifier, texts, "posts", progress)
        return np.array([judgement.scores[manifest.task] for judgement in judgements])
    features = model.table.extract(Reading.of(texts).folded)[:, model.feature_columns]
    head = model.branch(embeddings.shape[1]).head.eval()
    logits = head(torch.from_numpy(embeddings), torch.from_numpy(features))
    return scores_of(logits.softmax(1).numpy(), model.positive)
