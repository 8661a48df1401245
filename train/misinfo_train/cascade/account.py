"""What a cascade does to its held-out posts, in words."""

import numpy as np

from misinfo_model.cascade.bounds import CONFIDENCE, TOLERANCE
from misinfo_model.decision import apply_threshold
from misinfo_model.folder.model import Model

_LITTLE_GAIN = 0.7
"""A share passed on. Above it, the cascade makes the model less than 1.5 times as fast."""


def standing(model: Model) -> list[str]:
    """At the model's threshold. Nothing, if it has no cascade."""
    if model.cascade is None:
        return []
    cascade, threshold = model.cascade, model.manifest.threshold
    if (bounds := cascade.bounds(model.positive, threshold)) is None:
        return [
            "At this threshold its cascade is off: too few of its held-out posts are flagged to "
            "set bounds on. Run `misinfo-train cascade` again, on more posts."
        ]
    scores, first_flags, first_labels = apply_threshold(cascade.first, model.positive, threshold)
    model_scores, flags, labels = apply_threshold(cascade.model, model.positive, threshold)
    settled = bounds.settle(scores)
    lost, added = np.sum(settled & flags & ~first_flags), np.sum(settled & ~flags & first_flags)
    passed = 1 - settled.mean()
    sides = [f"below {bounds.low:.4g}"] * (bounds.low > 0)
    sides += [f"from {bounds.high:.5g} up"] * (bounds.high <= 1)
    lines = [
        f"The first stage settles scores {' and '.join(sides) or 'nowhere'}, and passes on "
        f"{passed:.1%} of {len(scores):,} held-out posts.",
        f"Of the model's {flags.sum():,} flags there it loses {lost:,} and adds {added:,}. On "
        f"posts like these, each is at most {TOLERANCE:.0%} of the flags, with {CONFIDENCE:.0%} "
        "confidence.",
    ]
    if settled.any():
        gap = np.abs(scores - model_scores)[settled].mean()
        lines.append(f"A settled post's score is {gap:.3f} from the model's on average.")
    if settled.any() and len(model.manifest.labels) > 2:
        same = np.mean(first_labels[settled] == labels[settled])
        lines.append(
            f"The bounds protect flags only: {same:.1%} of settled posts keep their label."
        )
    if passed > _LITTLE_GAIN:
        lines.append("That saves little. More posts may help, unless the task is not one of words.")
    return lines
