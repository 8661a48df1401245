"""The second paper's preparation of a corpus."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from misinfo_model.records import LabelledRow
from misinfo_train.splits import copy_groups

_PHRASES = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text("utf-8"))
_WORDS: dict[str, str] = _PHRASES["contractions"]["words"]
_ENDINGS: dict[str, str] = _PHRASES["contractions"]["endings"]


def _any_of(phrases: Iterable[str]) -> str:
    return "|".join(re.escape(phrase).replace("'", "['’]") for phrase in phrases)


_PROMOTION = re.compile(
    rf"^[ \t]*(?:{_any_of(_PHRASES['promotions']['lines'])})[ \t\r.:…]*$"
    rf"|^(?:{_any_of(_PHRASES['promotions']['pointers'])}):.{{0,200}}+$"
    rf"|(?:^|(?<=[.!?] ))(?:{_any_of(_PHRASES['promotions']['openings'])})\b"
    # A full stop inside a link ends nothing. A longer sentence is more than a promotion.
    r"(?:[^.!?\n]|[.!?](?=\S)){0,200}+(?:[.!?] ?|$)",
    re.IGNORECASE | re.MULTILINE,
)
_CONTRACTION = re.compile(
    rf"\b(?P<word>{_any_of(_WORDS)})\b|(?<=[^\W\d])(?:{_any_of(_ENDINGS)})\b",
    re.IGNORECASE,
)


def without_promotions(text: str) -> str:
    """A text that is nothing else stays as it is."""
    return _PROMOTION.sub("", text).strip() or text


def expand_contractions(text: str) -> str:
    return _CONTRACTION.sub(_expanded, text)


def _expanded(match: re.Match[str]) -> str:
    short = match[0]
    key = short.casefold().replace("’", "'")
    long = _WORDS.get(key, short) if match["word"] else f" {_ENDINGS[key]}"
    # Capitals are counted afterwards.
    if short.isupper():
        return long.upper()
    return short[0] + long[1:] if match["word"] else long


def prepared(text: str) -> str:
    return expand_contractions(without_promotions(text))


def distinct(rows: Sequence[LabelledRow]) -> tuple[list[LabelledRow], dict[str, int]]:
    """The first row of each text whose rows agree, and how many went for each reason."""
    keys = copy_groups([prepared(row.text) for row in rows]).tolist()
    copies = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        copies[key].append(row)
    kept = []
    left_out: Counter[str] = Counter()
    for same in copies.values():
        if len({row.label for row in same}) > 1:
            left_out["one text with different labels"] += len(same)
        else:
            kept.append(same[0])
            left_out["repeats an earlier row"] += len(same) - 1
    return kept, dict(+left_out)
