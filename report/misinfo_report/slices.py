"""The same figures for parts of the stream: by length, language, identity and overlap."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec
import numpy as np

from misinfo_report.bootstrap import Mask
from misinfo_report.figures import Figures
from misinfo_report.scored import Scored
from misinfo_report.survey import Column, Survey

IDENTITY = "identity terms"

_LENGTHS = (0, 80, 160, 320, 1000)
_LANGUAGES = 8


class Slice(msgspec.Struct, frozen=True):
    by: str
    name: str
    posts: int
    flags: int
    flag_rate: float | None
    skipped: int
    figures: Figures | None


def slices(survey: Survey, column: Column, scored: Scored) -> list[Slice]:
    return [_slice(scored, *part) for part in _parts(survey, column) if part[-1].any()]


def _slice(scored: Scored, by: str, name: str, posts: Mask) -> Slice:
    count, flags = int(posts.sum()), int((posts & scored.flagged).sum())
    skipped = int((posts & (scored.scores < 0)).sum())
    figures = scored.among(posts) if (posts & scored.labelling.labelled).any() else None
    return Slice(by, name, count, flags, scored.flag_rate(flags, count, figures), skipped, figures)


def _parts(survey: Survey, column: Column) -> Iterator[tuple[str, str, Mask]]:
    lengths = np.asarray(survey.lengths)
    for low, high in pairwise(_LENGTHS):
        yield "characters", f"{low} to {high - 1}", (low <= lengths) & (lengths < high)
    yield "characters", f"{_LENGTHS[-1]:,} or more", lengths >= _LENGTHS[-1]

    languages, names = np.asarray(survey.languages), list(survey.language_names)
    common = np.argsort(-np.bincount(languages), kind="stable")[:_LANGUAGES]
    for number in common:
        name = "undetermined" if names[number] == "und" else names[number]
        yield "language", name, languages == number
    yield "language", "others", ~np.isin(languages, common)

    if survey.mentions:
        some = np.logical_or.reduce(list(survey.mentions.values()))
        for name, posts in {"none": ~some, "any": some, **survey.mentions}.items():
            yield IDENTITY, name, posts

    if (seen := np.frombuffer(column.seen, bool)).any():
        yield "training", "new to the model", ~seen
        yield "training", "seen in training", seen
