"""Undo the character tricks that hide words from a model and not from a reader.

Accented names, emoji and real text in other scripts come through as they were, in NFC.
"""

import re
import unicodedata
from collections.abc import Sequence

from misinfo_model.text.lookalikes import DECORATIVE, LATIN, unmask

_PLAIN = b"\t\n\r" + bytes(range(0x20, 0x7F))
_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\ud800-\udfff\ufe00-\ufe0f\ufeff\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_BLANKS = "\xa0\u115f\u1160\u1680\u2000-\u200a\u202f\u205f\u2800\u3164\uffa0"
_EMOJI = "©®\u203c-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
_JOINED_SCRIPTS = "\u0620-\u0dff\u1000-\u109f\u1780-\u17b3\u1820-\u18af"
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
# Marks that belong to no one script, of which "Zalgo" text is made.
_ACCENTS = (
    "\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20e2\u20e4-\u20ff\ufe20-\ufe2f"
)
_MARKS = _ACCENTS + "".join(
    mark
    for mark in map(chr, range(0x0590, 0x10000))
    if (unicodedata.category(mark) == "Mn" or unicodedata.combining(mark))
    and not "\ufe00" <= mark <= "\ufe0f"
)
# One range for all marks past the basic plane, since `re` would try theirs one by one.
_RARE_SCRIPTS = "\U00010000-\U0001efff"

# Anything but Latin letters, common punctuation and single emoji, which need no folding.
_UNUSUAL = re.compile("[^¡-¬®-ķĹ-ž‐-‧‰-⁞€™←-⌿─-⟿\U0001f300-\U0001faff]")
_ANY_DECORATIVE = re.compile(
    f"[{''.join(c for c in DECORATIVE if c <= chr(0xFFFF))}"
    "\U0001d400-\U0001d7ff\U0001f110-\U0001f189]"
)
_DECORATIVE = re.compile(
    # Some squared letters double as emoji, which stand alone and carry a selector.
    "(?<![\\w\ufe0f\U0001f130-\U0001f189])[ℹⓂ🅰🅱🅾🅿]\ufe0f(?![\\w\U0001f130-\U0001f189])"
    f"|({_ANY_DECORATIVE.pattern}+)"
)
_TO_PLAIN = str.maketrans(DECORATIVE)
_ANY_FLAG_LETTER = re.compile(f"[{_FLAG_LETTERS}]")
# Two of these make a flag; one alone is drawn as a letter.
_FLAG_LETTER = re.compile(f"[{_FLAG_LETTERS}](?<![{_FLAG_LETTERS}].)(?![{_FLAG_LETTERS}])")
_ANY_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_HIDDEN = re.compile(
    # The group holds the invisible characters that have work to do where they stand.
    f"(?=[{_INVISIBLE}])(?:("
    f"(?<=[{_EMOJI}])(?:[\ufe0e\ufe0f]?\u200d(?=[{_EMOJI}])|[\ufe0e\ufe0f])"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    "|(?<=\U0001f3f4)[\U000e0030-\U000e007a]{3,6}\U000e007f"
    f"|(?<=[{_JOINED_SCRIPTS}])[\u200c\u200d]"
    f")|[{_INVISIBLE}]+)"
)
_BLANK = re.compile(f"[{_BLANKS}]")
_EAST_ASIAN = re.compile("[\u3001-\u30fb\u3105-\u9fff\uac00-\ud7af]")
_WIDE = re.compile("[\u3000\uff01-\uff5e]+")
_ANY_MARK = re.compile(f"[{_MARKS}{_RARE_SCRIPTS}]")
_MARK_RUN = re.compile(f"[{_MARKS}{_RARE_SCRIPTS}]{{9,}}")
_MARK = re.compile(f"[{_MARKS}]")
_DROPPABLE = re.compile(f"[{_MARKS}{_INVISIBLE}]")
_ACCENT = re.compile(f"[{_ACCENTS}]")
# In composed text, real spelling leaves at most a tone or stress mark on a letter: "ẹ́", "о́".
_STRAY_MARK = re.compile(
    f"(?<=[{LATIN}])(?![{_ACCENTS}])[{_MARKS}]"
    f"|(?<![^\\W\\x00-\\x7f])[{_ACCENTS}]|(?![\u0300-\u0304\u0307\u030c])[{_ACCENTS}]"
)
_LATIN_RUN = re.compile(f"[{LATIN}][{LATIN}{_MARKS}]*")
_SPACES = re.compile(r"(\s+)")
_MANY_STRAY_MARKS = 4
_NEAR = 12  # characters


def fold(texts: Sequence[str]) -> list[str]:
    """Each text as a reader sees it. The results can always be encoded as UTF-8."""
    return [_fold(text) for text in texts]


def visible_length(character: str) -> int:
    """Letters that it shows, accents aside. Folding never changes a text's sum of these."""
    parts = unicodedata.normalize("NFD", DECORATIVE.get(character, character))
    return sum(not (unicodedata.combining(part) or _DROPPABLE.match(part)) for part in parts)


def _beyond_ascii(text: str) -> str:
    """All but printable ASCII, tabs and line ends: mostly a few characters, and quick to search."""
    rest = text.encode("utf-8", "surrogatepass").translate(None, _PLAIN)
    return rest.decode("utf-8", "surrogatepass")


def _fold(text: str) -> str:
    # The steps that `rest` guards add only letters, digits, spaces and ASCII's punctuation.
    if not (rest := _beyond_ascii(text)) or not _UNUSUAL.search(rest):
        return text
    if _ANY_DECORATIVE.search(rest):
        text = _DECORATIVE.sub(lambda m: m[1].translate(_TO_PLAIN) if m[1] else m[0], text)
    if _ANY_FLAG_LETTER.search(rest):
        text = _FLAG_LETTER.sub(lambda m: chr(ord(m[0]) - 0x1F1E6 + ord("A")), text)
    if _ANY_INVISIBLE.search(rest):
        text = _HIDDEN.sub(lambda m: m[1] or "", text)
    if _BLANK.search(rest):
        text = _BLANK.sub(" ", text)
    if _WIDE.search(rest):
        text = _WIDE.sub(_narrow, text)
    if _ANY_MARK.search(_beyond_ascii(text)):
        text = _unstack(_MARK_RUN.sub(_shorten_stack, text))
    # Some look-alikes have a second code point, such as Greek letters with an oxia.
    return unicodedata.normalize("NFC", unmask(unicodedata.normalize("NFC", text)))


def _narrow(run: re.Match[str]) -> str:
    """Wide punctuation is the ordinary kind near Chinese, Japanese or Korean."""
    is_at_home = _EAST_ASIAN.search(run.string, run.start() - _NEAR, run.end() + _NEAR)
    return run[0] if is_at_home else unicodedata.normalize("NFKC", run[0])


def _shorten_stack(run: re.Match[str]) -> str:
    """No script stacks nine marks, and normalising takes time quadratic in a stack's height."""
    kept, height = [], 0
    for character in run[0]:
        is_mark = unicodedata.combining(character) or _MARK.match(character)
        height = height + 1 if is_mark else 0
        if height <= 8:
            kept.append(character)
    return "".join(kept)


def _unstack(text: str) -> str:
    """Strip the words that carry stray marks; among many such, every word written with marks."""
    composed = unicodedata.normalize("NFC", text)
    strays = len(_STRAY_MARK.findall(composed))
    if not strays:
        return composed
    suspect = _MARK if strays >= _MANY_STRAY_MARKS else _STRAY_MARK
    pieces = _SPACES.split(text if suspect is _MARK else composed)
    return "".join(_strip_marks(piece) if suspect.search(piece) else piece for piece in pieces)


def _strip_marks(word: str) -> str:
    bare = _LATIN_RUN.sub(lambda m: _MARK.sub("", unicodedata.normalize("NFD", m[0])), word)
    return _ACCENT.sub("", bare)
