"""`characterize` as a user types it."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from misinfo_model.features.compiler import current_table
from misinfo_model.text.folding import fold
from misinfo_train.cli import main
from tests.backbones import EXAMPLE
from tests.report.streams import write_csv

ROWS = [{"text": r["text"], "label": r["label"] + "ab"[n % 2]} for n, r in enumerate(EXAMPLE)]


@pytest.fixture
def characterize(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(rows, *options):
        write_csv(Path("rows.csv"), rows)
        monkeypatch.setattr(sys, "argv", ["misinfo-train", "characterize", "rows.csv", *options])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_its_figures_equal_plain_means_and_scipys_test(characterize):
    profile = json.loads(characterize(ROWS, "--json")[1])
    table, labels = current_table(), np.array([row["label"] for row in ROWS])
    found = table.extract(fold([row["text"] for row in ROWS])).T.astype(float)
    values = {feature.name: column for feature, column in zip(table.features, found, strict=True)}
    emotions = [feature.name for feature in table.features if feature.family == "emotion"]
    assert [part["label"] for part in profile["labels"]] == sorted(set(labels))
    for part in profile["labels"]:
        means = {name: column[labels == part["label"]].mean() for name, column in values.items()}
        assert part["measures"]["Gulpease"]["mean"] == pytest.approx(means["gulpease"])
        shares = sorted(means[name] / sum(map(means.get, emotions)) for name in emotions)[:-4:-1]
        assert [x["share"] for x in part["leaders"]["emotion"]] == pytest.approx(shares)
    tests = {
        f.name: stats.f_oneway(*(values[f.name][labels == x] for x in set(labels))).pvalue
        for f in table.features
        if f.family == "writeprint" and values[f.name].any()
    }
    writeprint = profile["families"]["writeprint"]
    assert writeprint["selected"] == sum(p <= 0.05 for p in tests.values())
    assert [x["feature"] for x in writeprint["best"]] == sorted(tests, key=tests.get)[:3]
    for best in writeprint["best"]:
        assert np.log(best["p"]) == pytest.approx(np.log(tests[best["feature"]]))


def test_it_names_a_planted_feature_and_its_label(characterize):
    rows = [r | {"text": r["text"] + " I am afraid." * (r["label"] == "realb")} for r in ROWS]
    status, out, _ = characterize(rows, "--top", "1", "--report", "r.html")
    (line,) = (line.split() for line in out.splitlines() if line.startswith("  emotion"))
    assert (status, line[4:6]) == (0, ["fear", "realb"])
    assert "words associated with fear" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("labels", ["aaaa", "aabb"])
def test_a_file_with_nothing_to_tell_apart_still_gets_its_report(characterize, labels):
    rows = [{"text": "7", "label": label} for label in labels]
    status, out, _ = characterize(rows, "--report", "r.html")
    assert (status, "3 rows repeat" in out) == (0, True)
    assert "None fires" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "advice"),
    [(["--split", "dev"], "--split all"), (["--report", "rows.csv"], ".html")],
)
def test_bad_options_get_one_line(characterize, options, advice):
    status, _, err = characterize(ROWS, *options)
    assert (status, advice in err, len(err.splitlines())) == (2, True, 1)
