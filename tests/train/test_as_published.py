"""An extra check on public data, which the project does not ship."""

import json
import sys
from pathlib import Path

import pytest

from misinfo_train.cli import main

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "as-published"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not present")

BY_NUMBER = "--text-column 3 --label-column 2"
OPTIONS = {
    "Constraint_Val.csv": "",
    "buzzfeed.csv": "",
    "covid19_infodemic_english_data.tsv": "--label-column q1_label --positive yes",
    "covid_rumor_news.csv": f"{BY_NUMBER} --positive F",
    "liar_test.tsv": f"{BY_NUMBER} --positive false --positive pants-fire",
}


@pytest.mark.parametrize("name", OPTIONS)
def test_a_file_trains_as_its_authors_published_it(name, tiny_backbone, tmp_path, monkeypatch):
    places = ["--backbone", tiny_backbone, "--out", tmp_path / "model"]
    words = [
        "misinfo-train",
        "fewshot",
        DATA / name,
        "--shots",
        25,
        *OPTIONS[name].split(),
        *places,
    ]
    monkeypatch.setattr(sys, "argv", list(map(str, words)))
    with pytest.raises(SystemExit) as stop:
        main()

    assert stop.value.code == 0
    assert sum(json.loads((tmp_path / "model/manifest.json").read_text())["rows"].values()) == 25
