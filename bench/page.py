"""Writes the benchmarks' tables into docs/speed.md, and their plot beside it.

docs/speed.json keeps every table, so that a run replaces its own and leaves other machines'.
"""

import re
import shlex
import sys
from html import escape
from itertools import groupby
from pathlib import Path

import msgspec

DOCS = Path(__file__).parents[1] / "docs"
_LINE, _LEFT, _LONGEST = 18, 300, 380
"""Pixels: a bar's pitch, where bars start, and the longest one."""


class Row(msgspec.Struct):
    posts: str
    side: str
    rate: float
    ratio: float
    note: str


class Table(msgspec.Struct):
    title: str
    note: str
    rows: list[Row]
    command: str = ""


def name_of(path):
    return path.name.partition(".")[0]


def markdown(table):
    lines = [f"**{table.title}.** `{table.command}`", ""]
    lines += [f"| posts | | posts/s | × stock | {table.note} |", "|---|---|--:|--:|---|"]
    for posts, rows in groupby(table.rows, lambda row: row.posts):
        for number, row in enumerate(rows):
            rate = f"{row.rate:,.{(row.rate < 100) + (row.rate < 1)}f}"
            cells = ("" if number else posts, row.side, rate, f"{row.ratio:.2f}", row.note)
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def plot(tables):
    """SVG: a bar for each side, as a multiple of the best baseline on the same posts."""
    unit = _LONGEST / max(row.ratio for table in tables for row in table.rows)
    parts, y = [], 0
    for table in tables:
        for posts, rows in groupby(table.rows, lambda row: row.posts):
            y += 2 * _LINE
            title = escape(f"{table.title}, {posts}")
            parts.append(f'<text x="10" y="{y - 5}" font-weight="bold">{title}</text>')
            top = y
            for row in rows:
                width, side = round(row.ratio * unit), escape(row.side.replace("`", ""))
                colour = "#2166ac" if side.startswith("misinfo") else "#999"
                parts += [
                    f'<text x="{_LEFT - 6}" y="{y + 12}" text-anchor="end">{side}</text>',
                    f'<rect x="{_LEFT}" y="{y + 2}" width="{width}" height="13" fill="{colour}" '
                    f'opacity="{0.45 if "†" in side else 1}"/>',
                    f'<text x="{_LEFT + width + 5}" y="{y + 12}">{row.ratio:.2f}×</text>',
                ]
                y += _LINE
            parts.append(f'<path d="M{_LEFT + unit:.0f} {top}V{y}" stroke="#000" opacity=".25"/>')
    size = f'width="{_LEFT + _LONGEST + 60}" height="{y + _LINE}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


def publish(benchmark, table, write):
    # Files are named without their folders, which differ from one machine to the next.
    given = (Path(word).name if Path(word).exists() else word for word in sys.argv[1:])
    table.command = f"python -m bench.{benchmark} {shlex.join(given)}"
    print(markdown(table))
    if not write:
        return
    store, manual = DOCS / "speed.json", DOCS / "speed.md"
    kept = msgspec.json.decode(store.read_bytes(), type=dict[str, dict[str, Table]])
    kept.setdefault(benchmark, {})[table.title] = table
    store.write_bytes(msgspec.json.format(msgspec.json.encode(kept), indent=1) + b"\n")
    tables = "\n\n".join(map(markdown, kept[benchmark].values()))
    between = rf"(?s)(?<=<!-- bench\.{benchmark} -->\n).*?(?=<!-- end -->)"
    manual.write_text(re.sub(between, lambda _: f"{tables}\n", manual.read_text("utf-8")), "utf-8")
    if benchmark == "engine":
        (DOCS / "speed.svg").write_text(plot(list(kept[benchmark].values())), "utf-8")
