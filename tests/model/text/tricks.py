"""Ways to disguise a text that leave it readable."""

import string


def _alphabet(capital_a, small_a):
    points = [*range(capital_a, capital_a + 26), *range(small_a, small_a + 26)]
    table = dict(
        zip(map(ord, string.ascii_uppercase + string.ascii_lowercase), points, strict=True)
    )
    return lambda text: text.translate(table)


def _after_letters(marks):
    return lambda text: "".join(c + marks if c.isalpha() else c for c in text)


def _swap(plain, disguised):
    return lambda text: text.translate(str.maketrans(plain, disguised))


TRICKS = {
    "cyrillic": _swap("aceopxyiABCEHKMOPTX", "асеорхуіАВСЕНКМОРТХ"),
    "loose cyrillic": _swap("aceopxyihkmtnr", "асеорхуіһкмтпг"),
    "greek": _swap("aoviABEHIKMNOPTYZ", "αονιΑΒΕΗΙΚΜΝΟΡΤΥΖ"),
    "small capitals": _swap("abcdefghijklmnoprstuvwyz", "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ"),
    "full-width": lambda text: text.translate(
        {c: c + 0xFEE0 for c in range(33, 127)} | {32: 0x3000}
    ),
    "bold": _alphabet(0x1D400, 0x1D41A),
    "bold fraktur": _alphabet(0x1D56C, 0x1D586),
    "circled": _alphabet(0x24B6, 0x24D0),
    "zero-width space": "\u200b".join,
    "zero-width joiner": "\u200d".join,
    "soft hyphen": _after_letters("\xad"),
    "variation selector": _after_letters("\ufe0f"),
    "tag characters": _after_letters("\U000e0061"),
    "direction marks": _after_letters("\u202e\u202c"),
    "nul": _after_letters("\0"),
    "stacked accents": _after_letters("\u0301\u0316\u0334\u035c"),
    "one accent each": _after_letters("\u0301"),
    "strike-through": lambda text: "".join(c + "\u0336" for c in text),
    "thai marks": _after_letters("\u0e49\u0e49"),
}
