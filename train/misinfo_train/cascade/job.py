"""`cascade`'s whole job: the same model with a first stage, in a new folder."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from misinfo_model.cascade.first_stage import softmax
from misinfo_model.cascade.kernel import Kernel
from misinfo_model.cascade.stored import Cascade
from misinfo_model.classifier import Classifier
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.folder.model import Model
from misinfo_model.folder.storage import CARD, check_destination, read_model, write_model
from misinfo_model.network.encoder import Encoder
from misinfo_model.prepared import Floats
from misinfo_model.records import Sample
from misinfo_model.terminal import note_unused, progress_bars
from misinfo_model.text.tokens import Tokenizer
from misinfo_train.cascade.account import standing
from misinfo_train.cascade.distilling import distil
from misinfo_train.cascade.posts import Posts
from misinfo_train.corpus import Corpus
from misinfo_train.inputs import Inputs
from misinfo_train.recipes.wording import BUCKETS

_HEADING = "\n## Cascade\n"
_BUCKETS_A_TOKEN = 5
"""At least. A pair of tokens that lands in a token's bucket takes on that token's weight."""


@dataclass(frozen=True)
class Order:
    posts: Path
    model: Path
    out: Path
    overwrite: bool
    limit: int
    seed: int
    engine: EngineChoice
    precision: PrecisionChoice


def add_cascade(order: Order, inputs: Inputs) -> list[str]:
    """Writes the folder, and returns the lines that describe its cascade."""
    model = read_model(order.model)
    check_destination(order.out, order.overwrite)
    texts = inputs.texts(order.posts, Sample(order.limit, order.seed))
    posts = Posts.divide(texts, model, order.limit, order.seed)
    note_unused(order.posts, posts.left_out)
    classifier = Classifier.load(
        order.model, engine=order.engine, precision=order.precision, cascade=False, reasons=False
    )
    with progress_bars() as progress:
        probabilities = posts.scored(model, classifier, progress)
        bar = progress.add_task("fitting the first stage", total=None)
        model = with_cascade(model, posts, *probabilities)
        progress.update(bar, total=1, completed=1)
    lines = [f"Distilled from the model {model.id} on {len(posts.fitted):,} posts."]
    lines += standing(model)
    card = (order.model / CARD).read_text("utf-8") if (order.model / CARD).is_file() else ""
    card = "\n".join([card.partition(_HEADING)[0] + _HEADING, *lines, ""])
    write_model(model, card, order.out, order.overwrite)
    return lines


def with_cascade(
    model: Model, posts: Posts, fitted: Floats, held_out: Floats, buckets: int | None = None
) -> Model:
    """`fitted` and `held_out` are the model's probabilities for those posts."""
    reading = Tokenizer(model.tokenizer), model.table, model.manifest.design.windows
    embeddings = Encoder.load(model.backbone, 0, "cpu", torch.float32).words.numpy()
    buckets = buckets or BUCKETS * math.ceil(_BUCKETS_A_TOKEN * len(embeddings) / BUCKETS)
    stage = distil(Corpus.of(posts.fitted, *reading), fitted, embeddings, buckets)
    unseen = Corpus.of(posts.held_out, *reading)
    first = softmax(Kernel.of(stage).logits(unseen.windows, unseen.features)[1])
    return replace(model, cascade=Cascade.of(stage, first, held_out, model.weights))
