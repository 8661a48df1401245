"""Cells that a spreadsheet leaves as they are: no formula, number or date is made of them."""

import re

_ID_MARK = "id:"
# Where the list separator is not the comma, a cell can start after any of these.
_RISKY = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*+[=+\-@'＝＋－＠])""")
_GUARD = re.compile(r"(?:^|(?<=[;\t\r\n]))'")
_LONGEST_DATE = 32
_CELL_CHARS = 16_000
"""A spreadsheet's cell holds 32,767 UTF-16 units."""


def as_cell(text: str) -> str:
    """As much of a post as a sheet can hold."""
    return text[:_CELL_CHARS].replace("\0", " ")


def text_cell(text: str) -> str:
    """With an apostrophe before whatever could be read as something other than text."""
    guarded = _RISKY.sub("'", text)
    is_safe = guarded.startswith("'") or (text[:1].isalpha() and len(text) > _LONGEST_DATE)
    return guarded if is_safe else f"'{guarded}"


def text_of(cell: str) -> str:
    return _GUARD.sub("", cell)


def id_cell(post_id: str) -> str:
    """A spreadsheet keeps 15 digits of a number, and a tweet's id has 19."""
    return _RISKY.sub("'", _ID_MARK + post_id)


def id_of(cell: str) -> str:
    return text_of(cell).removeprefix(_ID_MARK)
