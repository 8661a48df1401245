"""What the features say of a labelled file. The JSON of `characterize` is this structure."""

from collections.abc import Iterator

import msgspec

from misinfo_model.features import Family
from misinfo_report.summary import columns, percent


class Leader(msgspec.Struct, frozen=True):
    feature: str
    share: float
    """Of the sum of its family's values."""
    fires: float
    """The share of the rows that have it."""


class Spread(msgspec.Struct, frozen=True):
    mean: float
    quartiles: tuple[float, float, float]


class Part(msgspec.Struct, frozen=True):
    """The rows of one label, or all of them."""

    label: str | None
    rows: int
    leaders: dict[Family, list[Leader]]
    measures: dict[str, Spread]

    @property
    def name(self) -> str:
        return "(all rows)" if self.label is None else self.label


class Predictor(msgspec.Struct, frozen=True):
    feature: str
    description: str
    rows: int
    """Those that have it. The test is only roughly right where they are a handful."""
    p: float
    q: float
    """The p-value adjusted for the number of features tested, after Benjamini and Hochberg."""
    r_squared: float
    """The share of its variance that the label explains."""
    highest_in: str
    deviations: list[float]
    """Each label's mean, in standard deviations from the mean of all rows."""


class Selection(msgspec.Struct, frozen=True):
    features: int
    fire: int
    selected: int
    best: list[Predictor]


class Profile(msgspec.Struct, frozen=True):
    source: str
    whole: Part
    labels: list[Part]
    alpha: float
    families: dict[Family, Selection]
    caveats: list[str]


def p_value(p: float) -> str:
    return "<1e-300" if p < 1e-300 else f"{p:.0e}" if p < 0.001 else f"{p:.3f}"


def profile_lines(profile: Profile) -> Iterator[str]:
    parts = [profile.whole, *profile.labels]
    yield "Leading classes, as shares of their family"
    for family in profile.whole.leaders:
        yield f"\n{family}"
        yield from columns([[part.name, *_leaders(part, family)] for part in parts], numbers=0)

    yield "\nSentiment and readability, as means\n"
    names = list(profile.whole.measures)
    means = [
        [part.name, f"{part.rows:,}", *(f"{part.measures[name].mean:.2f}" for name in names)]
        for part in parts
    ]
    yield from columns([["", "rows", *names], *means], numbers=1 + len(names))

    yield f"\nMost predictive features, of those with p ≤ {profile.alpha:g}\n"
    rows = [["", "passed", "feature", "highest in", "in rows", "r² %", "p", "q"]]
    for family, selection in profile.families.items():
        cells = [
            [
                each.feature,
                each.highest_in,
                f"{each.rows:,}",
                percent(each.r_squared),
                *map(p_value, (each.p, each.q)),
            ]
            for each in selection.best
        ] or [["-"]]
        rows.append([family, f"{selection.selected} of {selection.features}", *cells[0]])
        rows += [["", "", *more] for more in cells[1:]]
    yield from columns(rows, numbers=4)
    yield ""
    yield from profile.caveats


def _leaders(part: Part, family: Family) -> list[str]:
    return [f"{each.feature} {percent(each.share)}%" for each in part.leaders[family]] or ["-"]
