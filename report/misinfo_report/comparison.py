"""Two models on the same posts: where they disagree, and whether that is more than noise."""

import msgspec
import numpy as np

from misinfo_report.bootstrap import Array, Estimate, tally
from misinfo_report.coverage import Reach
from misinfo_report.figures import flag_shares, label_shares
from misinfo_report.options import RARE
from misinfo_report.scored import Scored
from misinfo_report.survey import Example


class Difference(msgspec.Struct, frozen=True):
    """The second model's figure less the first's, with both judged as flag or no flag."""

    figure: str
    change: Estimate
    is_beyond_noise: bool


class Comparison(msgspec.Struct, frozen=True):
    second: int
    """Its place among the report's models. It is compared with the first."""
    both: int
    only_first: int
    only_second: int
    differences: list[Difference]
    flagged_only_by_first: list[Example]
    flagged_only_by_second: list[Example]


def differences(first: Scored, second: Scored) -> list[Difference]:
    """Each draw resamples the rows once for both models, so what they share cancels."""
    reaches = {first.reach, second.reach}
    if Reach.NONE in reaches:
        return []
    cells = (first.is_positive, first.labelled_flags, second.labelled_flags)
    found = tally(cells, (2, 2, 2), first.labelling.weights)
    changes, draws = _changes(found.counts), _changes(found.draws)
    names = ("macro_f1", "precision", "recall") if reaches == {Reach.ALL} else ("precision",)
    return [
        Difference(name, change, not change.low <= 0 <= change.high)
        for name in names
        if (change := Estimate.of(changes[name], draws[name]))
    ]


def _changes(counts: Array) -> dict[str, Array]:
    """counts: [..., positive, flagged by the first, flagged by the second]"""
    before, after = (
        label_shares(own, np.ones(2, bool)) | flag_shares(own, RARE)
        for own in (counts.sum(-1), counts.sum(-2))
    )
    return {name: after[name] - before[name] for name in before}
