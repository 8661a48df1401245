"""The file of each test row's predicted label."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from misinfo_model.records import LabelledFile
from misinfo_report.cells import text_cell

# Programs join this file to the test file, so whatever can be no formula is left bare.
_BARE = re.compile(r"|-\d+|\w[\w .:/@+-]*")


def predictions_csv(test: LabelledFile, labels: Mapping[str, Sequence[str]]) -> bytes:
    """`labels` are by model, the best first. An unreadable line keeps its place, with none."""
    names = list(labels) if len(labels) > 1 else []
    rows = [(line.line, [""] * (3 + len(names))) for line in test.unreadable]
    for row, *found in zip(test.rows, *labels.values(), strict=True):
        rows.append((row.line, [row.id or "", found[0], row.label, *found[: len(names)]]))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["line", "id", "prediction", "label", *names])
    for line, cells in sorted(rows, key=lambda row: row[0]):
        writer.writerow([line, *(c if _BARE.fullmatch(c) else text_cell(c) for c in cells)])
    # The byte-order mark tells Excel that this is UTF-8.
    return text.getvalue().encode("utf-8-sig")
