"""A model in words: for the terminal after training, and for its card."""

import textwrap
from collections import Counter

from misinfo_model.folder.model import Model
from misinfo_model.text.windows import WINDOW


def _layers(numbers: tuple[int, ...]) -> str:
    return f"layer {numbers[0]}" if len(numbers) == 1 else f"layers {numbers[0]} to {numbers[-1]}"


def _printable(label: str) -> str:
    return label if label.isprintable() else repr(label)


def describe(model: Model) -> list[str]:
    manifest, design = model.manifest, model.manifest.design
    total = sum(manifest.rows.values())
    flags = (
        f"{_printable(label)}: {manifest.rows[label]:,} of {total:,}" for label in manifest.positive
    )
    families = Counter(model.table.features[column].family for column in model.feature_columns)
    by_family = ", ".join(f"{count} {family}" for family, count in families.most_common())
    head = "gated fusion" if manifest.features else "dense"
    parts = {
        "task": f"{manifest.task} ({manifest.recipe}, seed {manifest.seed})",
        "flags": ", ".join(flags),
        "backbone": f"{manifest.backbone.id}, frozen",
        "adapters": f"in {_layers(design.adapter_layers)}" if design.adapter_layers else "none",
        "pooling": f"mean over {_layers(design.pooled_layers)}, "
        f"{'inside a prompt, ' if design.prompted else ''}"
        f"up to {design.windows * WINDOW:,} tokens a post",
        "features": f"{len(manifest.features)} of {len(model.table.features)} ({by_family})"
        if manifest.features
        else "none",
        "reasons": f"may cite {len(manifest.citable)} of them"
        if manifest.citable
        else "cite no feature: the labels show none beyond chance",
        "head": "linear" if design.head == "linear" else head,
        **({"wording": "a linear term over tokens and pairs"} if design.wording_buckets else {}),
        "languages": ", ".join(manifest.languages) or "any",
        "scores": f"assume {100 * manifest.prevalence:.3g}% positives",
        "threshold": f"{manifest.threshold:.4g}: {manifest.threshold_reason}",
    }
    if model.cascade:
        parts["cascade"] = "a linear first stage settles the clear posts"
    return [f"{name:<11}{value}" for name, value in parts.items()]


def card(model: Model, results: list[str]) -> str:
    def block(lines: list[str]) -> str:
        return textwrap.indent("\n".join(lines), "    ")  # a code block, so labels stay text

    sections = [
        f"# {model.manifest.task}",
        "A misinfo model. It scores how much a post resembles the labelled examples that it was\n"
        "trained on. It checks no facts, and a flag is a reason to review a post, not a finding.",
        "## Parts",
        block(describe(model)),
        "## Figures",
        block(results),
        "## Use",
        block(["misinfo-stream score posts.jsonl --model THIS_FOLDER"]),
        "## Credits",
        "`features.safetensors` derives from openly licensed word lists and data. If you pass\n"
        "this folder on, include misinfo's `CREDITS.md`.",
    ]
    if model.manifest.is_example:
        sections.insert(
            2,
            "It was trained on the bundled example, whose posts are invented and model-labelled.\n"
            "Its figures are no measure of accuracy.",
        )
    return "\n\n".join(sections) + "\n"
