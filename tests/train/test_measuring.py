"""`evaluate` and `calibrate` as a user types them."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from misinfo_model import Classifier
from misinfo_report.survey import Subject, Survey
from misinfo_train.cli import main
from misinfo_train.evasion.disguises import CHARACTER_TRICKS
from tests.backbones import EXAMPLE
from tests.report.streams import read_csv, write_csv

NEW = [row for row in EXAMPLE if row["split"] == "test"]
IS_FAKE = np.array([row["label"] == "fake" for row in NEW])


def judgements(model):
    return Classifier.load(model, engine="torch", precision="fp32").score([r["text"] for r in NEW])


def flags(model):
    return np.array([judgement.flagged for judgement in judgements(model)])


@pytest.fixture
def cli(tiny_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("old").symlink_to(tiny_model)
    write_csv(Path("new.csv"), NEW)
    write_csv(Path("all.csv"), EXAMPLE)

    def run(line):
        words = [*shlex.split(line), "--engine", "torch", "--precision", "fp32"]
        monkeypatch.setattr(sys, "argv", ["misinfo-train", *words])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def reviewed(cli):
    """Files in which only the flags have a label: with the other rows, and without."""
    flagged = flags("old")
    rows = [row if f else row | {"label": ""} for row, f in zip(NEW, flagged, strict=True)]
    write_csv(Path("partly.csv"), rows)
    write_csv(Path("flags.csv"), [row for row in rows if row["label"]])
    return flagged


def test_evaluate_equals_scikit_learn_and_gates_a_release(cli):
    f1 = metrics.f1_score(IS_FAKE, flags("old"), average="macro")
    status, out, _ = cli(f"evaluate all.csv --model old --json --fail-under {f1 - 0.01}")
    (model,) = json.loads(out)["models"]
    assert (status, model["seen_in_training"]) == (0, 0)
    assert model["figures"]["macro_f1"]["value"] == pytest.approx(f1)
    status, _, err = cli(f"evaluate all.csv --model old --report r.html --fail-under {f1 + 0.01}")
    assert (status, Path("r.html").exists()) == (1, True)
    assert "macro-f1 of misinformation is" in err


def test_evaluate_reports_the_overlap_with_training_rows(cli):
    _, out, _ = cli("evaluate all.csv --model old --split all")
    assert f"{len(EXAMPLE) - len(NEW)} of these rows repeat a training text" in out


@pytest.mark.parametrize("file", ["partly.csv", "flags.csv"])
def test_reviewed_flags_give_no_recall_to_report_or_to_calibrate_for(cli, reviewed, file):
    figures = json.loads(cli(f"evaluate {file} --model old --json")[1])["models"][0]["figures"]
    assert figures["precision"]["value"] == pytest.approx(IS_FAKE[reviewed].mean())
    assert figures["recall"] is None
    status, _, err = cli(f"calibrate {file} --model old --out m --target-recall 0.8")
    assert (status, Path("m").exists()) == (2, False)
    assert "--audit-sample" in err


def test_reviewed_flags_can_raise_the_threshold_but_never_lower_it(cli, reviewed):
    _, out, _ = cli("calibrate flags.csv --model old --out m --target-precision 0.1")
    assert "scores stay as they were" in out
    assert not (flags("m") & ~reviewed).any()


def test_calibrate_writes_a_model_that_does_what_it_printed_and_can_be_compared(cli):
    before = Path("old/manifest.json").read_bytes()
    status, out, _ = cli("calibrate all.csv --model old --out m --target-recall 0.8")
    flagged = flags("m")  # loading checks the new golden scores
    assert status == 0
    assert "The labels support a recall of at least 80%" in out
    assert f"122 test rows that set it ({IS_FAKE.sum()} positive, {flagged.sum()} flagged)" in out
    assert 0.8 < flagged[IS_FAKE].mean() < 0.95
    scores = [judgement.scores["misinformation"] for judgement in judgements("m")]
    assert np.mean(scores) == pytest.approx(IS_FAKE.mean(), abs=0.01)
    assert "set for a recall of at least 80%" in Path("m/README.md").read_text()
    assert Path("old/manifest.json").read_bytes() == before

    report = json.loads(cli("evaluate new.csv --model old --model m --json")[1])
    assert [(m["name"], m["seen_in_training"]) for m in report["models"]] == [
        ("old", 0),
        ("m", 122),
    ]
    assert report["comparisons"][0]["only_second"] == (flagged & ~flags("old")).sum()


def test_a_budget_is_kept_at_the_stated_prevalence(cli):
    cli("calibrate new.csv --model old --out m --budget 200 --volume 1000 --prevalence 0.02")
    flagged = flags("m")
    assert 0.05 < 0.02 * flagged[IS_FAKE].mean() + 0.98 * flagged[~IS_FAKE].mean() <= 0.2
    assert json.loads(Path("m/manifest.json").read_text())["prevalence"] == 0.02


def test_calibrate_says_when_the_labels_are_too_few_and_so_does_the_card(cli):
    status, out, _ = cli("calibrate new.csv --model old --out m --target-recall 0.99")
    assert status == 0
    for text in (out, Path("m/README.md").read_text()):
        assert "too few to promise a recall of at least 99%" in text


@pytest.fixture
def audited(cli):
    """Writes audit.csv. Gives the numbers of its posts, and their weights."""
    survey = Survey([Subject(Classifier.load("old", engine="torch").tasks[0])], audit=60)
    for n, (row, judgement) in enumerate(zip(NEW, judgements("old"), strict=True)):
        survey.add(str(n), row["text"], [judgement])
    survey.audit.write(audit := Path("audit.csv"))
    rows = read_csv(audit)
    drawn = [int(row["id"].removeprefix("id:")) for row in rows]
    write_csv(audit, [r | {"label": NEW[n]["label"]} for r, n in zip(rows, drawn, strict=True)])
    return drawn, [float(row["weight"]) for row in rows]


def test_both_commands_use_an_audit_samples_weights(cli, audited):
    drawn, weights = audited
    (model,) = json.loads(cli("evaluate audit.csv --model old --json")[1])["models"]
    recall = metrics.recall_score(IS_FAKE[drawn], flags("old")[drawn], sample_weight=weights)
    assert model["figures"]["recall"]["value"] == pytest.approx(recall)
    assert model["flag_rate"] == pytest.approx(flags("old").mean())
    assert cli("calibrate audit.csv --model old --out m")[0] == 0
    prevalence = json.loads(Path("m/manifest.json").read_text())["prevalence"]
    assert prevalence == pytest.approx(np.average(IS_FAKE[drawn], weights=weights), abs=1e-5)
    assert prevalence != pytest.approx(IS_FAKE[drawn].mean(), abs=1e-5)


def test_no_way_of_saving_a_weighted_file_loses_its_weights(cli, audited, monkeypatch):
    def recall(file):
        report = json.loads(cli(f"evaluate {file} --model old --json")[1])
        assert (report["is_weighted"], report["labelled"]) == (True, 60)
        return report["models"][0]["figures"]["recall"]["value"]

    def without(*columns):
        return [{name: row[name] for name in row if name not in columns} for row in rows]

    rows = read_csv(Path("audit.csv"))
    write_csv(Path("capitals.csv"), [{name.title(): row[name] for name in row} for row in rows])
    write_csv(Path("bands.csv"), without("weight"))
    plain = [NEW[n] | {"weight": weight, "id": None} for n, weight in zip(*audited, strict=True)]
    Path("weights.json").write_text(json.dumps(plain))
    Path("audit.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with Path("audit.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        found = [*map(recall, ["capitals.csv", "bands.csv", "weights.json", "audit.jsonl", "-"])]
    assert found == pytest.approx([recall("audit.csv")] * 5)

    write_csv(Path("bandless.csv"), without("band"))
    status, _, err = cli("evaluate bandless.csv --model old")
    assert (status, "without its band column" in err) == (2, True)


def test_rows_of_other_splits_are_counted(cli):
    others = len(EXAMPLE) - len(NEW)
    assert f"{others} left out (not test rows)" in cli("evaluate all.csv --model old")[2]
    write_csv(Path("dev.csv"), [row | {"split": "dev"} for row in NEW[7:]] + NEW[:7])
    assert "7 left out (test rows)" in cli("calibrate dev.csv --model old --out m")[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("all.csv --out m --split train", "trained or calibrated on all these rows"),
        ("few.csv --out m", "too few to calibrate on"),
        ("new.csv --out old", "--overwrite"),
        ("new.csv --out m --budget 100", "--volume"),
        ("new.csv --out m --target-precision 90", "between 0 and 1"),
        ("new.csv --out m --target-precision 0.9 --target-recall 0.9", "one goal"),
    ],
)
def test_calibrate_refuses_a_mistake_in_one_line(cli, line, message):
    write_csv(Path("few.csv"), NEW[:8])
    status, out, err = cli(f"calibrate --model old {line}")
    assert (status, out, Path("m").exists()) == (2, "", False)
    assert message in err.splitlines()[-1]


def test_a_model_with_several_positive_labels_is_calibrated_on_their_sum(cli, train_tiny):
    rows = [row | {"label": f"{row['label']} {n % 2}"} for n, row in enumerate(EXAMPLE)]
    write_csv(Path("four.csv"), rows)
    model = train_tiny(data=Path("four.csv"), shots=60, positive=("fake 0", "fake 1"))
    _, out, _ = cli(f"calibrate four.csv --model {model} --out m --split test --flag-rate 0.3")
    found = judgements("m")
    assert f"{sum(judgement.flagged for judgement in found)} flagged" in out
    scores = [judgement.scores["misinformation"] for judgement in found]
    assert np.mean(scores) == pytest.approx(IS_FAKE.mean(), abs=0.02)
    assert cli(f"evaluate four.csv --model m --model {model} --report r.html")[0] == 0
    assert "different labels" in cli("evaluate four.csv --model m --model old")[2]


def test_evaluate_measures_evasion_and_fairness(cli):
    rows = [r | {"text": r["text"] + " Ask the women." * (n % 2)} for n, r in enumerate(NEW)]
    write_csv(Path("named.csv"), rows)
    line = "evaluate named.csv --model old --robustness --robustness-sample 10"
    (model,) = json.loads(cli(f"{line} --json --report r.html")[1])["models"]
    trials = {trial["disguise"]: trial for trial in model["robustness"]["trials"]}
    assert [trials[name]["survival"]["value"] for name in CHARACTER_TRICKS] == [1] * 5
    assert not any(trial["skipped"] for trial in trials.values())
    named = [r["text"] for r in rows if r["label"] == "real" and "women" in r["text"]]
    judged = Classifier.load("old", engine="torch", precision="fp32").score(named)
    (gender,) = (part["figures"] for part in model["slices"] if part["name"] == "gender")
    assert gender["false_positive_rate"]["value"] == np.mean([j.flagged for j in judged])
    assert any("women" in swaps["mean_scores"] for swaps in model["swaps"])
    assert "Flags that survive" in Path("r.html").read_text("utf-8")
    _, out, _ = cli(line)
    assert "300 words of filler" in out and "identity term swapped" in out
