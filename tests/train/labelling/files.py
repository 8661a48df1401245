"""Files as a user writes them, and sheets as a moderator fills them in."""

import csv
import json
from pathlib import Path

from misinfo_report.cells import id_of
from tests.backbones import EXAMPLE

ROWS = [(row["text"], row["label"]) for row in EXAMPLE]
TRUTH = {row["id"]: row["label"] for row in EXAMPLE}


def table(name, rows, header=("text", "label")):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return Path(name)


def posts(name, rows=EXAMPLE):
    lines = (json.dumps({"id": row["id"], "text": row["text"]}) + "\n" for row in rows)
    Path(name).write_text("".join(lines))


def sheet(name):
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))[1:]


def ids_in(name):
    return [id_of(row[0]) for row in sheet(name)]


def fill_in(name, label=TRUTH.get):
    rows = [(id, label(id_of(id)), text) for id, _, text in sheet(name)]
    table(name, rows, ("id", "label", "text"))


def manifest(folder):
    return json.loads(Path(folder, "manifest.json").read_text())
