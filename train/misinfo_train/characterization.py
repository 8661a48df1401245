"""The first paper's Tables 3 to 5, for any labelled rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rich.progress import Progress
from scipy.stats import false_discovery_control

from misinfo_model.features import Family, Feature
from misinfo_model.features.compiler import current_table
from misinfo_model.features.descriptions import describe
from misinfo_model.prepared import Floats
from misinfo_model.records import LabelledRow
from misinfo_model.text.identity import fingerprints
from misinfo_model.text.language import main_languages
from misinfo_model.text.reading import Reading
from misinfo_model.text.windows import Ints
from misinfo_report.profile import Leader, Part, Predictor, Profile, Selection, Spread
from misinfo_train.selection import ALPHA, p_values

_CLASSIFYING = (Family.EMOTION, Family.BEHAVIOUR, Family.HATE, Family.NARRATIVE)
_MEASURES = {
    "positivity": "positivity",
    "negativity": "negativity",
    "overall": "overall_sentiment",
    "Coleman-Liau": "coleman_liau",
    "Gulpease": "gulpease",
    "ARI": "automated_readability",
}
_SLICE = 2048  # rows


@dataclass(frozen=True)
class _Values:
    features: Sequence[Feature]
    values: Floats  # [features, rows]: every statistic reads one feature at a time
    languages: list[str]
    repeats: int

    def of(self, family: Family) -> list[int]:
        return [n for n, feature in enumerate(self.features) if feature.family is family]


def characterize(rows: Sequence[LabelledRow], source: str, top: int, progress: Progress) -> Profile:
    rows = sorted(rows, key=lambda row: row.label)
    labels = list(dict.fromkeys(row.label for row in rows))
    numbers = {label: number for number, label in enumerate(labels)}
    targets = np.array([numbers[row.label] for row in rows], np.int64)
    bounds = np.searchsorted(targets, np.arange(len(labels) + 1))
    found = _extract([row.text for row in rows], progress)
    return Profile(
        source=source,
        whole=_part(found, None, slice(0, len(rows)), top),
        labels=[_part(found, x, slice(*bounds[n : n + 2]), top) for n, x in enumerate(labels)],
        alpha=ALPHA,
        families=_selections(found, labels, targets, top),
        caveats=list(_caveats(found, len(labels))),
    )


def _extract(texts: Sequence[str], progress: Progress) -> _Values:
    bar = progress.add_task(f"reading {len(texts):,} texts", total=len(texts))
    table = current_table()
    values = np.empty((len(table.features), len(texts)), np.float32)
    languages, hashes = [], []
    for first in range(0, len(texts), _SLICE):
        reading = Reading.of(texts[first : first + _SLICE])
        values[:, first : first + _SLICE] = table.extract(reading.folded).T
        languages += reading.languages
        hashes.append(fingerprints(reading.folded))
        progress.advance(bar, len(reading.folded))
    repeats = len(texts) - len(np.unique(np.concatenate(hashes)))
    return _Values(table.features, values, main_languages(languages), repeats)


def _part(found: _Values, label: str | None, rows: slice, top: int) -> Part:
    values, names = found.values[:, rows], [feature.name for feature in found.features]
    sums = values.sum(1, np.float64)

    def leaders(family: Family) -> list[Leader]:
        own = found.of(family)
        return [
            Leader(names[n], float(sums[n] / sums[own].sum()), float(np.mean(values[n] > 0)))
            for n in sorted(own, key=lambda n: -sums[n])[:top]
            if sums[n]
        ]

    def spread(n: int) -> Spread:
        quartiles = np.quantile(values[n], [0.25, 0.5, 0.75]).tolist()
        return Spread(float(sums[n] / values.shape[1]), tuple(quartiles))

    return Part(
        label,
        values.shape[1],
        {family: leaders(family) for family in _CLASSIFYING},
        {title: spread(names.index(name)) for title, name in _MEASURES.items()},
    )


def _selections(
    found: _Values, labels: list[str], targets: Ints, top: int
) -> dict[Family, Selection]:
    p = np.concatenate([p_values(column[:, None], targets) for column in found.values])
    varies = np.ptp(found.values, axis=1) > 0
    q = np.ones_like(p)
    q[varies] = false_discovery_control(p[varies])
    sizes = np.bincount(targets)

    def predictor(n: int) -> Predictor:
        feature, values = found.features[n], found.values[n].astype(np.float64)
        deviations: NDArray[np.float64] = np.bincount(targets, values - values.mean()) / sizes
        deviations /= values.std()
        return Predictor(
            feature.name,
            describe(feature),
            int(np.count_nonzero(values)),
            float(p[n]),
            float(q[n]),
            float(np.average(deviations**2, weights=sizes)),
            labels[deviations.argmax()],
            deviations.tolist(),
        )

    def selection(family: Family) -> Selection:
        own = found.of(family)
        # r² orders features as p does, and goes on doing so where p underflows to zero.
        passed = sorted((predictor(n) for n in own if p[n] <= ALPHA), key=lambda x: -x.r_squared)
        fire = sum(bool(found.values[n].any()) for n in own)
        return Selection(len(own), fire, len(passed), passed[:top])

    return {family: selection(family) for family in Family}


def _caveats(found: _Values, labels: int) -> Iterator[str]:
    if labels < 2:
        yield "Every row has the same label, so no feature can predict it."
    else:
        yield (
            f"Of features that mean nothing, {ALPHA:.0%} pass by chance. "
            f"q allows for that: doubt a feature whose q is over {ALPHA:g}."
        )
    if found.repeats:
        yield f"{found.repeats:,} rows repeat another's text, which makes p-values too small."
    if others := [language for language in found.languages if language != "en"]:
        yield f"Many rows are in other languages ({', '.join(others)}); the features read English."
