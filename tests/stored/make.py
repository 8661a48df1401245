"""Writes two tiny models, an archive and its verdicts, which every later release must reproduce.

    python -m tests.stored.make tests/stored/format-N

Run it once for each new format, and never again: the folder stands for those that users keep.
The weights are random, so that every part, feature and token moves a score.
"""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch
import transformers

from misinfo_model import Classifier
from misinfo_model.engines.fidelity import Fidelity
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.features import FeatureTable
from misinfo_model.features.compiler import current_table
from misinfo_model.features.scan.keys import word_keys
from misinfo_model.folder.manifest import Manifest
from misinfo_model.folder.model import Model
from misinfo_model.folder.storage import write_model
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.text.folding import fold
from misinfo_model.text.identity import text_hashes
from misinfo_model.text.windows import ranges
from misinfo_stream.archive.file import Archived, write_archive
from misinfo_stream.pipeline.record import KafkaSource
from misinfo_train.cascade.job import with_cascade
from misinfo_train.cascade.posts import Posts
from misinfo_train.gate import decisions, scales_for
from misinfo_train.golden import golden_scores
from misinfo_train.recipes.adapter_model import tokenizer_definition
from tests.backbones import TEXTS, write_backbone
from tests.model.text.tricks import TRICKS
from tests.stored.test_formats import EMULATED_FP8, RUNS
from tests.system.commands import STREAM

WIDTH = 16
CARD = "# A test's model\n\nIts weights are random. `tests/stored/make.py` wrote it.\n"
POSTS = [
    *TEXTS[::16],
    *(trick("Garlic cures the flu, and THEY hide it!") for trick in TRICKS.values()),
    " ".join(TEXTS[:3]),
    " ".join(TEXTS[:40]),
    "a" * 20_001,
    " \n",
    "Die Regierung hat heute beschlossen, dass die Schulen nach den Ferien wieder öffnen.",
    "RT @a_friend: Café olé ☕👩‍👩‍👧 🇫🇷 with José, Это сор, 東京！ #SundayMood :-) www.example.org",
    'He is NOT very honest; "sooo good" (£3.50, 45%)... really?!\nNo. No. A/B - https://example.org',
    "<s> </s> <mask> [SEP] [MASK] <unk>",
    "We must avenge our brothers and protect our people. I will kill you, you stupid idiot.",
]


def tiny_backbone(kind, folder):
    """The tests' backbone, narrower and with a shorter vocabulary."""
    write_backbone(kind, folder, vocabulary=400)
    config = transformers.AutoConfig.from_pretrained(folder)
    config.update({"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_hidden_layers": 3})
    randomise(network := transformers.AutoModel.from_config(config, add_pooling_layer=False), 0.3)
    network.save_pretrained(folder)
    return folder


@torch.no_grad()
def randomise(module, spread):
    for parameter in module.parameters():
        parameter += spread * torch.randn_like(parameter)


def tiny_table():
    """The current table, with only the words of the posts."""
    table = current_table()
    arrays, text = table.arrays, " ".join(fold(POSTS)).lower()
    words = {"", ".", "@", *text.split(), *re.findall(r"[\w']+", text)}
    rows = np.flatnonzero(np.isin(arrays.word_keys, word_keys(words)) | (arrays.word_roles > 0))
    kept = {name: array[rows] for name, array in arrays._asdict().items() if name[:5] == "word_"}
    for starts, names in {
        "weight_starts": ("weight_columns", "weights"),
        "edge_starts": ("edge_sources", "edge_targets"),
    }.items():
        counts = np.diff(getattr(arrays, starts))[rows]
        entries = ranges(getattr(arrays, starts)[rows], counts)
        kept[starts] = np.cumsum([0, *counts], dtype=np.int32)
        kept |= {name: getattr(arrays, name)[entries] for name in names}
    return FeatureTable(table.features, arrays._replace(**kept))


def probabilities(model, texts):
    classifier = Classifier([model], REFERENCE)
    return classifier.run(classifier.prepare(texts, skip=False))[model.manifest.task]


def random_model(task, backbone, design, labels, columns):
    table = tiny_table()
    names = tuple(feature.name for feature in table.features[columns])
    randomise(branch := Branch(design, WIDTH, len(names), len(labels)), 0.3)
    # Wide enough that no value is clipped, which would hide a change in it.
    values = table.extract(fold(POSTS))[:, columns]
    branch.head.feature_scale.mean.copy_(torch.from_numpy(values.mean(0)))
    branch.head.feature_scale.spread.copy_(torch.from_numpy(np.ptp(values, axis=0) / 2 + 0.5))
    if branch.wording:
        branch.wording.rarity.uniform_(0, 3)
        branch.wording.weights.normal_(std=2)
    manifest = Manifest(
        task=task,
        labels=labels,
        positive=labels[::2],
        threshold=0.5,
        threshold_reason="set to flag half of the posts",
        flag_rate=0.5,
        prevalence=0.5,
        recipe="random",
        seed=0,
        rows=dict.fromkeys(labels, 1),
        is_example=True,
        languages=("en",),
        backbone=Backbone(backbone.name, None),
        design=design,
        features=names,
        citable=names[::2],
        golden=(),
    )
    tokenizer = tokenizer_definition(Backbone(str(backbone), None), design.prompted)
    weights = safetensors.torch.save(branch.state_dict())
    model = Model(manifest, weights, tokenizer, table, np.unique(text_hashes(POSTS[:5])), backbone)
    # Scores near a half are those that a change moves most.
    with torch.no_grad():
        usual = (
            np.log(probabilities(model, TEXTS)).mean(0)
            + np.log(model.positive.sum()) * model.positive
        )
        branch.head.out.bias -= torch.from_numpy(usual).float()
    model = replace(model, weights=safetensors.torch.save(branch.state_dict()))
    return replace(model, manifest=msgspec.structs.replace(manifest, golden=golden_scores(model)))


def cascaded(model):
    texts = [f"{text[:60]} {other[-40:]}" for text, other in product(TEXTS, TEXTS[::40])]
    posts = Posts(texts[::2], texts[1::2], {}, False)
    found = (probabilities(model, part) for part in (posts.fitted, posts.held_out))
    return with_cascade(model, posts, *found, buckets=1021)


def with_scales(model):
    """Its record is measured, but would not pass the gate: a random model has no clear posts."""
    model = replace(model, scales=scales_for(model, TEXTS, REFERENCE))
    fp32, fp8 = (decisions(Classifier([model], spec), TEXTS) for spec in (REFERENCE, EMULATED_FP8))
    record = Fidelity(
        "fp8",
        texts=len(TEXTS),
        flags=int(fp32.flagged.sum()),
        changed=int(np.sum((fp8.flagged != fp32.flagged) | (fp8.labels != fp32.labels))),
        largest_gap=round(float(np.abs(fp8.scores - fp32.scores).max()), 4),
        threshold=model.manifest.threshold,
        weights=hashlib.sha256(model.weights).hexdigest(),
    )
    return replace(model, manifest=msgspec.structs.replace(model.manifest, fidelity=(record,)))


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        roberta, bert = (tiny_backbone(kind, Path(scratch, kind)) for kind in ("roberta", "bert"))
        design = Design((2, 3), (1, 3), "fusion", 8, prompted=True, wording_buckets=509)
        fused = random_model("fused", roberta, design, ("fake", "real"), slice(0, None, 8))
        write_model(cascaded(fused), CARD, folder / "fused")
        design = Design((), (2,), "linear", 2)
        linear = random_model("linear", bert, design, ("false", "true", "mixed"), slice(None))
        write_model(with_scales(linear), CARD, folder / "linear")
    records = [
        Archived(
            KafkaSource("posts", number % 3, number, 1798884000000 + 60_000 * number),
            str(number).encode(),
            json.dumps({"text": text}).encode(),
            [],
        )
        for number, text in enumerate(POSTS)
    ]
    with (folder / "posts.zst").open("wb") as file:
        write_archive(file, "posts", records)
    for name, words in RUNS.items():
        command = [STREAM, "score", "posts.zst", *words, "--engine=torch", "--precision=fp32"]
        (folder / name).write_bytes(subprocess.check_output(command, cwd=folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
