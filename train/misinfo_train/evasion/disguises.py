"""Ways to change a post's characters that leave it readable."""

import string
from collections.abc import Callable, Mapping, Sequence
from random import Random

Disguise = Callable[[str, Random], str]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_LOOKALIKES = (
    dict(zip("aceijopsxyABCEHIJKMOPSTX", "асеіјорѕхуАВСЕНІЈКМОРЅТХ", strict=True)),
    dict(zip("aiopuvABEHIKMNOPTXYZ", "αιορυνΑΒΕΗΙΚΜΝΟΡΤΧΥΖ", strict=True)),
    dict(zip("ghnoquACDEHKMSTW", "ցհոօզսᎪᏟᎠᎬᎻᏦᎷᏚᎢᎳ", strict=True)),
)
_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff\xad"
_FULL_WIDTH = {chr(c): chr(c + 0xFEE0) for c in range(33, 127)} | {" ": "\u3000"}
# Bold, bold italic, script, Fraktur, sans-serif and monospace: alphabets that have no gaps.
_MATHEMATICAL = [
    {letter: chr(first + n) for n, letter in enumerate(_LETTERS)}
    for first in (0x1D400, 0x1D468, 0x1D4D0, 0x1D56C, 0x1D5A0, 0x1D670)
]
_ACCENTS = [chr(c) for c in range(0x0300, 0x0370)]


def _some(text: str, random: Random, change: Callable[[str], str]) -> str:
    """A few changed characters can be harder to see through than all, so the share varies."""
    share = random.choice((0.1, 0.5, 1.0))
    places = [n for n, character in enumerate(text) if change(character) != character]
    chosen = set(random.sample(places, min(len(places), 1 + int(share * len(places)))))
    return "".join(change(c) if n in chosen else c for n, c in enumerate(text))


def _respelling(alphabets: Sequence[Mapping[str, str]]) -> Disguise:
    def disguise(text: str, random: Random) -> str:
        alphabet = random.choice(alphabets)
        return _some(text, random, lambda c: alphabet.get(c, c))

    return disguise


def _zero_width(text: str, random: Random) -> str:
    return _some(text, random, lambda c: c + random.choice(_INVISIBLE))


def _stacked(text: str, random: Random) -> str:
    def stack(c: str) -> str:
        return c + "".join(random.sample(_ACCENTS, random.randint(2, 5))) if c.isalpha() else c

    return _some(text, random, stack)


CHARACTER_TRICKS: dict[str, Disguise] = {
    "look-alike letters": _respelling(_LOOKALIKES),
    "zero-width characters": _zero_width,
    "full-width letters": _respelling([_FULL_WIDTH]),
    "mathematical letters": _respelling(_MATHEMATICAL),
    "stacked accents": _stacked,
}
